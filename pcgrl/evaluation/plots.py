"""Learning curves from run folders."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from pcgrl.core import InputError
from pcgrl.core.errors import one_of, printable, refuse_unused
from pcgrl.evaluation.numbers import as_csv, figure_numbers
from pcgrl.models import runs
from pcgrl.system.claims import Claim
from pcgrl.system.storage import PathLike, unpacked

AXES = {"steps": ("time/total_timesteps", "steps"), "time": ("time/time_elapsed", "seconds")}
_PANELS = {
    "rollout/success_rate": "Success in training (dots: held-out starts)",
    "rollout/ep_rew_mean": "Reward per episode",
    "rollout/ep_edits_mean": "Edits per episode",
    "time/fps": "Steps per second",
}
_HELD_OUT, _IMITATION_LOSS = "eval/success_rate", "train/imitation_loss"
_FORMATS = ("png", "svg", "pdf", "jpg", "csv")


def read_progress(run: PathLike) -> pd.DataFrame:
    """Returns the progress.csv of a run, which may still be going. Raises InputError for none."""
    runs.read_run_config(Path(run))
    return _read_table(Path(run) / runs.PROGRESS, 0, [column for column, _ in AXES.values()])


def teachers_work(tables: Sequence[pd.DataFrame]) -> str:
    """Returns what a legend adds for these runs' progress: the mean of the edits that were tried.

    They are not among the steps, so a curve against steps would hide them.
    """
    logs = [each.reindex(columns=[runs.TRIED_COLUMN, _IMITATION_LOSS]).max() for each in tables]
    if any(pd.isna(tried) and pd.notna(loss) for tried, loss in logs):
        return ", with a teacher whose tries were not counted"
    mean = pd.DataFrame(logs)[runs.TRIED_COLUMN].fillna(0).mean()
    return f", teacher tried {mean:,.0f} edits" * bool(mean)


def read_episodes(run: PathLike) -> pd.DataFrame:
    """Returns every training episode of a run, in the order that they ended.

    Raises InputError if the run has none, or a monitor file is damaged.
    """
    paths = sorted((Path(run) / runs.MONITOR).glob("*.monitor.csv"))
    tables = [table for path in paths if len(table := _read_table(path, 1, ["r", "l", "t"]))]
    if not tables:
        raise InputError(f"{run} has no episodes in {runs.MONITOR}/")
    return pd.concat(tables).sort_values("t", ignore_index=True)


def plot(
    *run_folders: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    x: str = "steps",
    force: bool = False,
) -> Figure:
    """Draws four learning curves of each run together, and returns the figure.

    Args:
        *run_folders: Runs, or lists of them.
        out: A PNG, PDF, SVG or JPEG file to save it in.
        x: "steps" or "time".
        force: Whether a finished result may replace what is at `out`.

    Raises:
        InputError: A folder is not a run, or `out` is taken.
    """
    column, axis_label = AXES[one_of("x axis", x, AXES)]
    folders = unpacked(run_folders)
    refuse_unused({"force": force and out is None}, "is for saving, so give `out`")
    if not folders:
        raise InputError("give at least one run folder to plot")
    claim = None if out is None else claim_picture(out, force)
    tables = [read_progress(run) for run in folders]

    labels = [
        printable(Path(run)) + teachers_work([table]) * (x == "steps")
        for run, table in zip(folders, tables, strict=True)
    ]
    figure = Figure(figsize=(11, 7.5), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True).ravel()
    for panel, (name, title) in zip(panels, _PANELS.items(), strict=True):
        for index, table in enumerate(tables):
            curves = table.reindex(columns=[column, name, _HELD_OUT])
            panel.plot(curves[column], curves[name], color=f"C{index}", label=labels[index])
            if panel is panels[0]:
                label = f"{labels[index]}, held out"
                panel.scatter(curves[column], curves[_HELD_OUT], 22, f"C{index}", label=label)
        if not any(name in table and table[name].notna().any() for table in tables):
            note = "nothing yet: it begins once every env has ended an episode"
            panel.text(0.5, 0.5, note, ha="center", color="grey", transform=panel.transAxes)
        panel.set(title=title, xlabel=axis_label)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.grid(alpha=0.3)
    panels[0].set_ylim(-0.02, 1.02)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    legend = figure.legend(panels[0].lines, labels, loc="outside lower center", ncols=2)
    for text in legend.get_texts():
        text.set_parse_math(False)  # a folder's name may hold dollar signs

    if claim:
        claim.write(picture_bytes(figure, claim.path.suffix, dpi=110))
    return figure


def claim_picture(out: PathLike, force: bool) -> Claim:
    """Claims `out`. Raises InputError if it names no format of pictures, or is taken."""
    one_of("picture format", Path(out).suffix[1:], _FORMATS)
    return Claim(out, force=force)


def save_figure(
    drawn: Figure | Axes, out: PathLike, *, force: bool = False, dpi: int = 200
) -> None:
    """Saves a figure, or the figure of some axes, as the PNG, PDF, SVG or JPEG file `out`.

    A PDF has TrueType fonts, and a .csv gets the `figure_numbers` of `drawn`. Raises InputError if
    `out` is taken, unless `force`.
    """
    claim_picture(out, force).write(picture_bytes(drawn, Path(out).suffix, dpi))


def picture_bytes(drawn: Figure | Axes, suffix: str, dpi: int = 200) -> bytes:
    """Returns the content of the file that `save_figure` writes for a name with this suffix."""
    if suffix.lower() == ".csv":
        return as_csv(figure_numbers(drawn))
    picture, figure = io.BytesIO(), drawn.figure.figure  # past any subfigure
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(picture, format=suffix[1:].lower(), dpi=dpi)
    return picture.getvalue()


def _read_table(path: Path, skip: int, needed: list[str]) -> pd.DataFrame:
    try:
        content = path.read_bytes()
        whole_lines = io.BytesIO(content[: content.rfind(b"\n") + 1])  # the last may be torn
        table = pd.read_csv(whole_lines, skiprows=skip, dtype=float)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except pd.errors.EmptyDataError:
        raise InputError(f"{path} has no figures yet") from None
    except ValueError as error:
        raise InputError(f"{path} is damaged: {str(error).strip()}") from None
    for column in needed:
        if column not in table:
            raise InputError(f"{path} is damaged: it has no column {column}")
    return table
