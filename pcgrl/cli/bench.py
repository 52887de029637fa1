"""`pcgrl bench`."""

import json
from typing import Annotated, Any

from typer import Argument, Option

from pcgrl.cli.console import announce_compiling, print_table, say
from pcgrl.cli.options import AsJson

_COLUMNS = {
    "steps_per_cpu_second": "batch",
    "single_steps_per_cpu_second": "one env",
    "peer_steps_per_cpu_second": "gym-pcgrl",
    "speedup": "batch / gym-pcgrl",
}


def bench(
    env_ids: Annotated[
        list[str] | None,
        Argument(metavar="[ENV]...", help="Ids, games or game files. Default: each narrow."),
    ] = None,
    peer_python: Annotated[
        str | None, Option(metavar="PATH", help="A Python that can import gym_pcgrl.")
    ] = None,
    envs: Annotated[int, Option(metavar="N", help="Size of the batch.")] = 512,
    time: Annotated[
        str | None, Option(metavar="T", help="For each timing: 1s, or 10s with --render.")
    ] = None,
    render: Annotated[
        str | None,
        Option(metavar="WHERE", help="Instead, time training with and without this viewer."),
    ] = None,
    stats: Annotated[
        bool, Option("--stats", help="Instead, time the batch with and without its stats.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Measure the engine's steps per CPU-second."""
    from pcgrl import benchmark

    announce_compiling()
    if render:
        _bench_viewer(render, time or "10s", as_json)
        return
    if stats:
        _show_stats_cost(
            benchmark.stats_cost(env_ids or (), envs=envs, seconds=time or "1s"), as_json
        )
        return
    report = benchmark.bench(
        env_ids or (), peer_python=peer_python, envs=envs, seconds=time or "1s"
    )
    if as_json:
        print(json.dumps(report))
        return
    say(f"Steps per CPU-second with random actions; a batch is {envs} envs.")
    keys = [key for key in _COLUMNS if any(result[key] for result in report["results"])]
    rows = [
        [result["env"], *(f"{result[key]:,.0f}" if result[key] else "-" for key in keys)]
        for result in report["results"]
    ]
    print_table([["env", *(_COLUMNS[key] for key in keys)], *rows])


def _show_stats_cost(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report))
        return
    rows = [
        [each["env"], f"{each['without']:,.0f}", f"{each['with']:,.0f}", f"{each['change']:+.1%}"]
        for each in report["results"]
    ]
    print_table([["env", "without stats", "with stats", "change"], *rows])


def _bench_viewer(front: str, time: str, as_json: bool) -> None:
    from pcgrl.training.benchmark import viewer_cost

    report = viewer_cost(front, time)
    if as_json:
        print(json.dumps(report))
        return
    print(
        f"Training steps/s: {report['without']:,.0f} alone, {report['with']:,.0f} with the "
        f"{report['viewer']} ({report['change']:+.1%})."
    )
