"""`sweep`: run the trials that have no result yet."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pcgrl.api import evaluate
from pcgrl.core import InputError
from pcgrl.core.errors import WorkerLostError, counted
from pcgrl.evaluation.seeds import RUNS, TRIALS
from pcgrl.models import runs
from pcgrl.sweeps.grid import FORMAT_VERSION, Trial, condition_name, config_of, read_sweep
from pcgrl.sweeps.rows import tabulate
from pcgrl.sweeps.summary import FIGURES, PLOT, SUMMARY, summarise
from pcgrl.sweeps.table import GENERALISATION, TABLES
from pcgrl.system.claims import Claim
from pcgrl.system.cluster import check_version, connected
from pcgrl.system.interrupts import stop_requests
from pcgrl.system.parsing import check_format_version, read_json_object
from pcgrl.system.processes import cores
from pcgrl.system.storage import PathLike, write_json
from pcgrl.training.trainer import train
from pcgrl.version import __version__

_RESULTS = "results"
_POLL_SECONDS = 0.1


def sweep(
    file: PathLike,
    *,
    out: PathLike | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    on_message: Callable[[str], None] = lambda _: None,
) -> pd.DataFrame:
    """Trains and evaluates each trial of a sweep file, and writes its tables.

    A trial that fails is counted, and is tried again by the next call.

    Args:
        file: The sweep's TOML file.
        out: Its folder. The default is `sweeps/NAME`.
        scheduler: The address of a Dask scheduler. The default is a cluster on this machine.
        workers: The workers of that local cluster. The default is one for each core.
        on_message: Is told as each trial ends.

    Returns:
        The summary: a row for each point of the grid. `read_table` adds the baselines.

    Raises:
        InputError: The file is wrong, or `out` is not a sweep's folder.
    """
    content, trials = read_sweep(Path(file))
    folder = Path("sweeps", Path(file).stem) if out is None else Path(out)
    if not (folder / _RESULTS).is_dir() and any(folder.glob("[!.]*")):
        raise InputError(f"{folder} is not a sweep's folder; give another --out")
    tables = [*TABLES, *(GENERALISATION + name for name in TABLES if trials[0].conditions)]
    claims = {name: Claim(folder / name, force=True) for name in (TRIALS, SUMMARY, PLOT, *tables)}
    results = {trial.name: _stored(folder, trial) for trial in trials}
    if waiting := [trial for trial in trials if results[trial.name] is None]:
        if scheduler is None and workers is None:
            workers = min(cores(), len(waiting))
        with connected(scheduler, workers) as client, runs.locked(folder):
            (folder / _RESULTS).mkdir(exist_ok=True)
            done = len(trials) - len(waiting)
            verb = "is" if done == 1 else "are"
            on_message(f"{counted(len(waiting), 'trial')} to run; {done} {verb} done.")
            for trial, result in _finished(client, waiting, folder.absolute() / RUNS):
                results[trial.name] = result
                if "error" in result:
                    on_message(f"{trial.name} failed: {result['error']}")
                else:
                    write_json(_result_path(folder, trial), result)
                    on_message(f"{trial.name}: {result['success_rate']:.1%}")
    finished = all(result and "error" not in result for result in results.values())

    def save(name: str, data: bytes) -> None:
        if [path.read_bytes() for path in claims[name].earlier if path.exists()] != [data]:
            claims[name].write(data, finished=finished)

    summary = summarise(trials, results, save)
    summary.attrs |= {"folder": folder, "tables": tables}
    if None in results.values():  # after Ctrl-C, begin no long work
        content = content.model_copy(update={"baselines": []})
    tabulate(content, trials, results, folder, save)
    return summary


def _result_path(folder: Path, trial: Trial) -> Path:
    return folder / _RESULTS / f"{trial.name}.json"


def _stored(folder: Path, trial: Trial) -> dict[str, Any] | None:
    if not (path := _result_path(folder, trial)).exists():
        return None
    result = read_json_object(path)
    check_format_version(result.get("format_version"), FORMAT_VERSION, path)
    numbers = (*(result.get(name, "") for name in FIGURES), result.get("tried_edits"))
    reports = result.get("conditions", {})
    is_whole = isinstance(reports, dict) and all(
        isinstance(each, dict) and isinstance(each.get(name, ""), int | float | None)
        for each in reports.values()
        for name in ("episodes", "levels_per_cpu_second", *FIGURES[:-1])
    )
    if not is_whole or not all(isinstance(each, int | float | None) for each in numbers):
        raise InputError(f"{path} is damaged; delete it to run that trial again")
    played = result.get("episodes"), bool(result.get("deterministic"))
    has_all = all(condition_name(each) in reports for each in trial.conditions)
    return result if has_all and played == (trial.episodes, trial.deterministic) else None


def _finished(
    client: Any, trials: list[Trial], home: Path
) -> Iterator[tuple[Trial, dict[str, Any]]]:
    """As they end, until Ctrl-C. Dask gives a dead worker's trial to another."""
    pending = {
        client.submit(_run_trial, trial, home / trial.name, __version__, pure=False): trial
        for trial in trials
    }
    with stop_requests(pending.clear):
        while pending:
            if client.status != "running":
                raise WorkerLostError("the Dask scheduler has gone; the same command goes on")
            for future, trial in [each for each in list(pending.items()) if each[0].done()]:
                pending.pop(future, None)
                try:
                    result = future.result()
                except Exception as error:
                    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
                    result = {"error": f"{kind}{error}"}
                yield trial, result
            time.sleep(_POLL_SECONDS)


def _run_trial(trial: Trial, folder: Path, version: str) -> dict[str, Any]:
    """On a worker. One that was cut short goes on from its last save."""
    check_version(version)
    run = train(
        trial.problem, settings=trial.settings, out=folder, resume=(folder / runs.CONFIG).exists()
    )
    game = trial.problem if trial.problem.endswith(".py") else None
    measure = partial(
        evaluate,
        run,
        episodes=trial.episodes,
        game=game,
        baselines=False,
        parts=config_of(trial).parts,
        deterministic=trial.deterministic,
    )
    source = {"source": f"{RUNS}/{folder.name}"}  # so that the sweep's folder can move
    others = {condition_name(each): measure(**each) | source for each in trial.conditions}
    return measure() | {
        **source,
        "conditions": others,
        "format_version": FORMAT_VERSION,
        "steps": run.steps,
        "tried_edits": run.tried_edits,
        "seconds": run.seconds,
    }
