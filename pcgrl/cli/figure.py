"""`pcgrl figure` draws a figure for a paper."""

from pathlib import Path
from typing import Annotated, Any, Unpack

from typer import Argument

from pcgrl.cli.console import announce_compiling
from pcgrl.cli.options import Deterministic, Force, flag, with_flags
from pcgrl.core import InputError
from pcgrl.core.errors import one_of
from pcgrl.core.request import SourceOptions

_RUNNING = ("episodes", "seed", "deterministic")
# kind -> (the flags that it needs, and those that it may have)
_KINDS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "curves": ((), ("x", "y")),
    "range": (("x", "y"), _RUNNING),
    "control": (("x", "values"), _RUNNING),
    "budget": (("values",), (*_RUNNING, "baselines")),
    "size": (("values",), (*_RUNNING, "baselines")),
    "time": ((), (*_RUNNING, "baselines")),
}


@with_flags
def figure(
    kind: Annotated[
        str,
        Argument(
            metavar="KIND",
            help="curves (learning, over seeds), range (two metrics of the good levels), control "
            "(asked against achieved), or budget, size or time (success against that).",
        ),
    ],
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Runs, other sources, or a sweep's folder.")
    ],
    out: list[Path] = flag(
        "--out FILE",
        "A .png, .pdf, .svg or .jpg, or a .csv for its numbers. It may be repeated.",
        ...,
    ),
    x: str | None = flag("--x NAME", "For curves, steps or time. Otherwise, a metric."),
    y: str | None = flag(
        "--y NAME", "For curves, success, held_out, reward or edits. For range, a metric."
    ),
    values: str | None = flag("--values A,B,...", "The targets, budgets or sizes to try."),
    baselines: str | None = flag(
        "--baselines A,B,...",
        "Of no_edits, random, search (the default) and greedy. Time also has guided, and "
        "draws guided, search and greedy.",
    ),
    episodes: int | None = flag("--episodes N", "Starts: 200 a point; 1000 for range and time."),
    seed: int | None = flag("--seed N", "Chooses the starts."),
    deterministic: Deterministic = None,
    force: Force = False,
    **options: Unpack[SourceOptions],
) -> None:
    """Draw a figure for a paper."""
    from pcgrl.evaluation import figures
    from pcgrl.evaluation.plots import claim_picture, picture_bytes
    from pcgrl.system.settings import listed

    kind = one_of("kind of figure", kind, _KINDS)
    flags = {
        "x": x, "y": y, "values": listed(values), "baselines": listed(baselines),
        "episodes": episodes, "seed": seed, "deterministic": deterministic,
    }  # fmt: skip
    given: dict[str, Any] = {name: value for name, value in flags.items() if value is not None}
    needed, allowed = _KINDS[kind]
    for name in (name for name in needed if name not in given):
        raise InputError(f"a figure of {kind} needs --{name}")
    for name in [*given, *(options if kind == "curves" else ())]:
        if name not in (*needed, *allowed):
            raise InputError(f"a figure of {kind} has no use for `{name}`")
    if kind == "time" and len(sources) > 1:
        raise InputError("a figure of time shows one source beside its baselines")
    claims = [claim_picture(path, force) for path in dict.fromkeys(out)]
    for claim in claims:
        claim.check_inputs(filter(None, [options.get("tileset")]))
    announce_compiling()
    given |= options
    if kind == "curves":
        axes = figures.plot_learning_curves(sources, **given)
    elif kind == "range":
        metrics = given.pop("x"), given.pop("y")
        axes = figures.plot_expressive_range(figures.good_levels(sources, **given), *metrics)
    elif kind == "control":
        axes = figures.plot_control(
            sources, given.pop("x"), _numbers(int, given.pop("values")), **given
        )
    elif kind == "time":
        axes = figures.plot_time(sources[0], **given)
    elif kind == "budget":
        axes = figures.plot_success(sources, budgets=_numbers(float, given.pop("values")), **given)
    else:
        axes = figures.plot_success(sources, sizes=given.pop("values"), **given)
    for claim in claims:
        print(claim.write(picture_bytes(axes, claim.path.suffix)))


def _numbers(kind: Any, values: list[str]) -> list[Any]:
    try:
        return [kind(each) for each in values]
    except ValueError:
        example = "20,30,40" if kind is int else "0.1,0.2,0.4"
        raise InputError(
            f"--values takes numbers such as {example}; got {','.join(values)!r}"
        ) from None
