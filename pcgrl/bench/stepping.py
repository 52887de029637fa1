"""Steps per CPU-second under random actions, beside gym-pcgrl where it is installed."""

import json
import platform
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean, median
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv

from pcgrl.core import InputError, Size
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import one_of
from pcgrl.envs.interface import engine_of
from pcgrl.envs.registration import ENV_IDS
from pcgrl.problems import ALIASES, PROBLEMS, is_game_file
from pcgrl.system.storage import PathLike

FORMAT_VERSION = 1
_TURNS, _ROUNDS = 20, 5
_SIZES = Size(14, 14), Size(64, 64)
_THREADED = 16  # times the batch: Python holds the GIL for as long, whatever its size
_WARM_UP = 20  # steps, so that compiling is not timed
_PEER_PROBLEMS = {name: name for name in ("binary", "ddave", "zelda", "sokoban")} | {
    ours: theirs for theirs, ours in ALIASES.items()
}
_PEER_GRACE_SECONDS = 120

# Run by the peer's interpreter, which has the old gym API and cannot import us.
_PEER_LOOP = """
import json, sys, time
import gym, gym_pcgrl
env, seconds = gym.make(sys.argv[1]), float(sys.argv[2])
env.seed(0)
env.reset()
steps, started = 0, time.process_time()
while not steps or time.process_time() - started < seconds:
    if env.step(env.action_space.sample())[2]:
        env.reset()
    steps += 1
print(json.dumps(steps / (time.process_time() - started)))
"""


def bench(
    env_ids: Iterable[str] = (),
    *,
    peer_python: PathLike | None = None,
    envs: int = 512,
    seconds: str | float = 1.0,
) -> dict[str, Any]:
    """Returns the speed of each env over `seconds` of CPU: as a batch, alone, and in the peer."""
    chosen = _chosen(env_ids)
    cpu_seconds = parse_duration(seconds)
    if peer_python is not None:
        _peer_rate(peer_python, "binary-narrow-v0", 0)  # fail before the long part
    results = []
    for env_id in chosen:
        problem, representation = ENV_IDS.get(env_id, ("", ""))
        theirs = peer_python and _PEER_PROBLEMS.get(ALIASES.get(problem, problem))
        ours = _batch_stepper(env_id, envs), _single_stepper(env_id)
        turn, rates = cpu_seconds / _ROUNDS, []
        # In turns, since a machine's speed drifts.
        for _ in range(_ROUNDS):
            rates.append([_rate(step, turn) for step in ours])
            if peer_python and theirs:
                rates[-1].append(_peer_rate(peer_python, f"{theirs}-{representation}-v0", turn))
        batch, single, *peer = map(fmean, zip(*rates, strict=True))
        results.append(
            {
                "env": env_id,
                "steps_per_cpu_second": batch,
                "single_steps_per_cpu_second": single,
                "peer_steps_per_cpu_second": peer[0] if peer else None,
                "speedup": batch / peer[0] if peer else None,
                "single_speedup": single / peer[0] if peer else None,
            }
        )
    machine = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return {"format_version": FORMAT_VERSION, "machine": machine, "envs": envs, "results": results}


def stats_cost(
    env_ids: Iterable[str] = (), *, envs: int = 512, seconds: str | float = 1.0
) -> dict[str, Any]:
    """Times the batch with the games' own stats and without, and returns the report."""
    results, turn = [], parse_duration(seconds) / _TURNS
    for env_id in _chosen(env_ids):
        env = gymnasium.make_vec(**_spec(env_id), num_envs=envs)
        step, hooks = _stepper(env), engine_of(env).hooks
        reporting = hooks.after_episode
        pairs: list[tuple[float, float]] = []
        for _ in range(_TURNS):
            rates = []
            # Off, on, on, off: levels get cheaper or dearer as their episodes go on.
            for is_on in (False, True, True, False):
                hooks.after_episode = reporting if is_on else []
                rates.append(_rate(step, turn / 2))
            pairs.append(((rates[1] + rates[2]) / 2, (rates[0] + rates[3]) / 2))
        with_stats, without = map(median, zip(*pairs, strict=True))
        change = median(first / second for first, second in pairs) - 1
        results.append({"env": env_id, "with": with_stats, "without": without, "change": change})
    return {"format_version": FORMAT_VERSION, "envs": envs, "results": results}


def scaling(
    env_ids: Iterable[str] = (), *, envs: int = 512, seconds: str | float = 1.0
) -> dict[str, Any]:
    """Returns a report of a step's cost at two sizes, and of the gain from a second thread."""
    results, turn = [], parse_duration(seconds) / _ROUNDS
    for env_id in _chosen(env_ids):
        sized = [_batch_stepper(env_id, envs, size=size) for size in _SIZES]
        own, other = (_batch_stepper(env_id, _THREADED * envs) for _ in range(2))
        shared = _batch_stepper(env_id, _THREADED * envs, threads=2)
        rates = [
            [
                *(_rate(step, turn) for step in sized),
                *(_side_by_side(steps, turn) for steps in ([own], [own, other], [shared])),
            ]
            for _ in range(_ROUNDS)
        ]
        small, large, one, two, split = map(fmean, zip(*rates, strict=True))
        results.append(
            {
                "env": env_id,
                "cost_growth": small / large,
                "area_growth": _SIZES[1].cells / _SIZES[0].cells,
                "two_batches_gain": two / one,
                "shared_batch_gain": split / one,
            }
        )
    return {"format_version": FORMAT_VERSION, "envs": envs, "results": results}


def _side_by_side(steppers: Sequence[Callable[[], int]], seconds: float) -> float:
    """Steps a second of wall time, with a thread for each."""
    with ThreadPoolExecutor(len(steppers)) as threads:
        return sum(threads.map(lambda step: _rate(step, seconds, time.perf_counter), steppers))


def _chosen(env_ids: Iterable[str]) -> list[str]:
    """A problem's name stands for all its envs."""
    chosen = []
    for given in list(env_ids) or [f"{problem}-narrow-v0" for problem in PROBLEMS]:
        name = given if is_game_file(given) else one_of("env", given, [*ENV_IDS, *PROBLEMS])
        chosen += [each for each in ENV_IDS if name in (each, ENV_IDS[each][0])] or [name]
    return chosen


def _spec(name: str) -> dict[str, Any]:
    """For `gymnasium.make`. A game file is timed with narrow."""
    return {"id": name} if name in ENV_IDS else {"id": "maze-narrow-v0", "problem": name}


def _batch_stepper(env_id: str, envs: int, **options: Any) -> Callable[[], int]:
    return _stepper(gymnasium.make_vec(**_spec(env_id), num_envs=envs, **options))


def _stepper(env: VectorEnv[Any, Any, Any]) -> Callable[[], int]:
    engine = engine_of(env)
    env.reset(seed=0)
    resetting = 0

    def step() -> int:
        # A row spends the call after its episode on the reset: that is timed, but is no step.
        nonlocal resetting
        stepped = env.num_envs - resetting
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
        resetting = int(np.count_nonzero(terminated | truncated))
        return stepped

    engine.truncated[0] = True  # a reset of some rows, so that nothing is left to compile
    for _ in range(_WARM_UP):
        step()
    return step


def _single_stepper(env_id: str) -> Callable[[], int]:
    env = gymnasium.make(**_spec(env_id))
    env.reset(seed=0)

    def step() -> int:
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
        if terminated or truncated:
            env.reset()
        return 1

    for _ in range(_WARM_UP):
        step()
    return step


def _rate(
    step: Callable[[], int], seconds: float, clock: Callable[[], float] = time.process_time
) -> float:
    steps, started = 0, clock()
    while not steps or clock() - started < seconds:
        for _ in range(10):
            steps += step()
    return steps / (clock() - started)


def _peer_rate(python: PathLike, env_id: str, seconds: float) -> float:
    try:
        done = subprocess.run(
            [python, "-c", _PEER_LOOP, env_id, str(seconds)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=10 * seconds + _PEER_GRACE_SECONDS,
            check=False,
        )
    except OSError as error:
        raise InputError(f"cannot run {python}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"{python} did not finish timing gym-pcgrl") from None
    try:
        return float(json.loads(done.stdout.splitlines()[-1]))
    except (IndexError, ValueError, TypeError):
        cause = (done.stderr.strip().splitlines() or ["it printed no result"])[-1]
        raise InputError(f"{python} cannot run gym-pcgrl: {cause}") from None
