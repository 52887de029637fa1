"""`pcgrl bench` measures speed, and prints tables of it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from pcgrl.cli.console import FELL_SHORT, ProgressBar, announce_compiling, cell, print_table, say
from pcgrl.cli.options import AsJson, flag
from pcgrl.core import InputError
from pcgrl.core.errors import refuse_unused

Report = dict[str, Any]
Columns = Mapping[str, tuple[str, str]]  # key -> (heading, format)

_BATCH, _RUNS, _ABLATION_RUNS = 512, "runs/table", "runs/ablation"
_ENGINE = {
    "env": ("env", ""),
    "steps_per_cpu_second": ("batch", ",.0f"),
    "single_steps_per_cpu_second": ("one env", ",.0f"),
    "peer_steps_per_cpu_second": ("gym-pcgrl", ",.0f"),
    "speedup": ("batch / gym-pcgrl", ",.0f"),
    "single_speedup": ("one / gym-pcgrl", ",.1f"),
}
_STATS = {
    "env": ("env", ""),
    "without": ("without stats", ",.0f"),
    "with": ("with stats", ",.0f"),
    "change": ("change", "+.1%"),
}
_SCALING = {
    "env": ("env", ""),
    "cost_growth": ("64x64 / 14x14: cost", ".1f"),
    "area_growth": ("area", ".1f"),
    "two_batches_gain": ("2 threads / 1: a batch each", ".2f"),
    "shared_batch_gain": ("one batch", ".2f"),
}
_TRAINER = {
    "pairing": ("pairing", ""),
    "steps_per_second": ("steps/s", ",.0f"),
    **{part: (part, ".1%") for part in ("env", "inference", "update", "evaluation", "bookkeeping")},
    "update_gflops": ("update GFLOP/s", ".0f"),
    "matmul_gflops": ("matmul", ".0f"),
}
_GENERATION = {
    "source": ("source", ""),
    **{method: (method, ",.0f") for method in ("policy", "search", "auto")},
    "auto_share": ("auto / the faster", ".2f"),
}
_LEARNING = {
    "cell": ("cell", ""),
    "steps": ("steps", ","),
    "tried_edits": ("teacher's tries", ","),
    "success_rate": ("success", ".1%"),
    "mean_edits": ("edits", ".1f"),
    "cpu_ms_per_level": ("CPU ms a level", ",.2f"),
    "greedy": ("greedy", ".1%"),
    "greedy_cpu_ms": ("its ms", ",.2f"),
    "search": ("search", ".1%"),
    "search_cpu_ms": ("its ms", ",.2f"),
    "route_diversity": ("route div.", ".2f"),
    "landmark_share": ("landmark", ".1%"),
}


def bench(
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[ENV]...",
            help="The env ids, games or game files to measure. The default is every game. "
            "--generation takes generators here, and --learning rows such as zelda-wide.",
        ),
    ] = None,
    peer_python: str | None = flag(
        "--peer-python PATH", "Compare with gym-pcgrl, which this Python must have."
    ),
    envs: int | None = flag("--envs N", f"How many envs make one batch. The default is {_BATCH}."),
    time: str | None = flag(
        "--time DURATION",
        "How long each measurement takes. The default is 1s; 10s with --generation or "
        "--render; 1m with --trainer; and 10m with --learning.",
    ),
    render: str | None = flag(
        "--render WHERE", "Instead, time training with and without a viewer: window or terminal."
    ),
    stats: bool = flag("--stats", "Instead, measure what collecting stats costs.", False),
    scaling: bool = flag("--scaling", "Instead, compare sizes of level, and thread counts.", False),
    trainer: bool = flag("--trainer", "Instead, show where training's time goes.", False),
    generation: bool = flag("--generation", "Instead, time the methods of generate.", False),
    learning: bool = flag("--learning", "Instead, train and score the published tasks.", False),
    ablation: bool = flag(
        "--ablation", "With --learning: what masks, the teacher, symmetry and analysis add.", False
    ),
    threads: int | None = flag("--threads N", "How many CPU threads --trainer and --learning use."),
    out: Path | None = flag(
        "--out FOLDER", f"Where --learning keeps its runs: {_RUNS}, or {_ABLATION_RUNS}."
    ),
    as_json: AsJson = False,
    seeds: int | None = flag("--seeds N", "With how many seeds --learning trains each row."),
) -> None:
    """Measure the speed of the envs, of training or of making levels."""
    from pcgrl.bench import stepping as benchmark

    if sum(map(bool, (peer_python, render, stats, scaling, trainer, generation, learning))) > 1:
        raise InputError(
            "give one of --peer-python, --render, --stats, --scaling, --trainer, --generation "
            "and --learning"
        )
    if not (trainer or learning):
        refuse_unused({"--threads": threads}, "is for --trainer and --learning")
    if not learning:
        refuse_unused({"--out": out, "--seeds": seeds, "--ablation": ablation}, "is for --learning")
    if render or trainer or generation or learning:
        refuse_unused({"--envs": envs}, "is only for measuring the envs")
    if render and names:
        refuse_unused({names[0]: True}, "is not the fixed training that --render measures")
    announce_compiling()
    chosen, envs = names or [], _BATCH if envs is None else envs
    if render:
        _bench_viewer(render, time or "10s", as_json)
    elif stats:
        _show(benchmark.stats_cost(chosen, envs=envs, seconds=time or "1s"), _STATS, as_json)
    elif scaling:
        report = benchmark.scaling(chosen or ["binary-narrow-v0"], envs=envs, seconds=time or "1s")
        _show(report, _SCALING, as_json)
    elif trainer:
        from pcgrl.bench.training import trainer_shares

        _show(trainer_shares(chosen, time or "1m", threads), _TRAINER, as_json)
    elif generation:
        from pcgrl.bench.generating import method_speeds

        report = method_speeds(chosen, time or "10s")
        _show(report, _GENERATION, as_json, "Good levels per CPU-second.")
    elif learning:
        out = out or Path(_ABLATION_RUNS if ablation else _RUNS)
        _bench_learning(chosen, out, time or "10m", threads, as_json, seeds, ablation)
    else:
        report = benchmark.bench(chosen, peer_python=peer_python, envs=envs, seconds=time or "1s")
        about = f"Steps per CPU-second with random actions; a batch is {envs} envs."
        _show(report, _ENGINE, as_json, about)


def _show(report: Report, columns: Columns, as_json: bool, about: str = "") -> None:
    if as_json:
        print(json.dumps(report))
        return
    if about:
        say(about)
    results = report["results"]
    keys = [key for key in columns if any(each.get(key) is not None for each in results)]
    rows = [[cell(each.get(key), columns[key][1]) for key in keys] for each in results]
    print_table([[columns[key][0] for key in keys], *rows])


def _bench_learning(
    names: list[str],
    out: Path,
    time: str,
    threads: int | None,
    as_json: bool,
    seeds: int | None,
    ablation: bool,
) -> None:
    from pcgrl.bench.learning import ABLATION, CELLS, FORMAT_VERSION, chosen_cells, learning_table
    from pcgrl.evaluation.scorecard import BASELINES_NOTE, IGNORE_REPRESENTATION

    cells, results = chosen_cells(names, seeds, ABLATION if ablation else CELLS), []
    with ProgressBar() as bar:
        for result in learning_table(
            cells,
            out,
            time,
            threads,
            lambda each, now: bar.update(now.fraction, each.name),
            is_ablation=ablation,
        ):
            figures = result.pop("evaluation")
            for name in IGNORE_REPRESENTATION:
                baseline = figures["baselines"].get(name, {})
                result[name] = baseline.get("success_rate")
                result[f"{name}_cpu_ms"] = baseline.get("cpu_ms_per_level")
            results.append(figures | result)
    report = {"format_version": FORMAT_VERSION, "results": results}
    _show(report, _LEARNING, as_json, "" if ablation else BASELINES_NOTE)
    if len(results) < len(cells):
        say(f"Stopped after {len(results)} of {len(cells)} cells; the same command goes on.")
        raise Exit(FELL_SHORT)


def _bench_viewer(front: str, time: str, as_json: bool) -> None:
    from pcgrl.bench.training import viewer_cost

    report = viewer_cost(front, time)
    if as_json:
        print(json.dumps(report))
        return
    print(
        f"Training steps/s: {report['without']:,.0f} alone, {report['with']:,.0f} with the "
        f"{report['viewer']} ({report['change']:+.1%})."
    )
