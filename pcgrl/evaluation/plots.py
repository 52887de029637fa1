"""Learning curves from run folders."""

import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from pcgrl.core import InputError
from pcgrl.core.errors import one_of, printable
from pcgrl.models import runs
from pcgrl.system.storage import PathLike, check_writable, unpacked, write_atomically

_AXES = {"steps": ("time/total_timesteps", "steps"), "time": ("time/time_elapsed", "seconds")}
_PANELS = {
    "rollout/success_rate": "Success in training (dots: held-out starts)",
    "rollout/ep_rew_mean": "Reward per episode",
    "rollout/ep_edits_mean": "Edits per episode",
    "time/fps": "Steps per second",
}
_HELD_OUT = "eval/success_rate"
_FORMATS = ("png", "svg", "pdf", "jpg")


def read_progress(run: PathLike) -> pd.DataFrame:
    """A run's progress.csv. The run may still be going."""
    runs.read_run_config(Path(run))
    return _read_table(Path(run) / runs.PROGRESS, 0, [column for column, _ in _AXES.values()])


def read_episodes(run: PathLike) -> pd.DataFrame:
    """Every training episode of a run, from all ranks, in the order that they ended."""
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
    """The runs' learning curves together, against `steps` or `time`, also saved to `out`."""
    column, axis_label = _AXES[one_of("x axis", x, _AXES)]
    folders = unpacked(run_folders)
    if not folders:
        raise InputError("give at least one run folder to plot")
    if out is not None:
        picture_format = one_of("picture format", Path(out).suffix[1:], _FORMATS)
        check_writable(Path(out), force=force)
    tables = [read_progress(run) for run in folders]

    figure = Figure(figsize=(11, 7.5), layout="constrained")
    panels = figure.subplots(2, 2, sharex=True).ravel()
    for panel, (name, title) in zip(panels, _PANELS.items(), strict=True):
        for index, table in enumerate(tables):
            curves = table.reindex(columns=[column, name, _HELD_OUT])
            panel.plot(curves[column], curves[name], color=f"C{index}")
            if panel is panels[0]:
                panel.scatter(curves[column], curves[_HELD_OUT], 22, color=f"C{index}")
        if not any(name in table and table[name].notna().any() for table in tables):
            note = "nothing yet: it begins once every env has ended an episode"
            panel.text(0.5, 0.5, note, ha="center", color="grey", transform=panel.transAxes)
        panel.set(title=title, xlabel=axis_label)
        panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.grid(alpha=0.3)
    panels[0].set_ylim(-0.02, 1.02)
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    labels = [printable(Path(run)) for run in folders]
    legend = figure.legend(panels[0].lines, labels, loc="outside lower center", ncols=2)
    for text in legend.get_texts():
        text.set_parse_math(False)  # a folder's name may hold dollar signs

    if out is not None:
        picture = io.BytesIO()
        figure.savefig(picture, format=picture_format, dpi=110)
        Path(out).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(Path(out), picture.getvalue())
    return figure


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
