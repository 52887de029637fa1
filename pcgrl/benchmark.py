"""Steps per CPU-second under random actions, beside gym-pcgrl where it is installed."""

import json
import platform
import subprocess
import time
from collections.abc import Callable, Iterable
from statistics import median
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import VectorEnv

from pcgrl.core import InputError
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import one_of
from pcgrl.envs.interface import engine_of
from pcgrl.envs.registration import ENV_IDS
from pcgrl.problems import ALIASES, PROBLEMS, is_game_file
from pcgrl.storage import PathLike

FORMAT_VERSION = 1
_TURNS = 20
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
    """Time each env for `seconds` of CPU: as a batch, alone, and in the peer."""
    chosen = _chosen(env_ids)
    cpu_seconds = parse_duration(seconds)
    if peer_python is not None:
        _peer_rate(peer_python, "binary-narrow-v0", 0)  # fail before the long part
    results = []
    for env_id in chosen:
        batch, peer = (
            _rate(_batch_stepper(gymnasium.make_vec(**_spec(env_id), num_envs=envs)), cpu_seconds),
            None,
        )
        problem, representation = ENV_IDS.get(env_id, ("", ""))
        theirs = _PEER_PROBLEMS.get(ALIASES.get(problem, problem))
        if peer_python is not None and theirs:
            peer = _peer_rate(peer_python, f"{theirs}-{representation}-v0", cpu_seconds)
        results.append(
            {
                "env": env_id,
                "steps_per_cpu_second": batch,
                "single_steps_per_cpu_second": _single_rate(env_id, cpu_seconds),
                "peer_steps_per_cpu_second": peer,
                "speedup": batch / peer if peer else None,
            }
        )
    machine = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return {"format_version": FORMAT_VERSION, "machine": machine, "envs": envs, "results": results}


def stats_cost(
    env_ids: Iterable[str] = (), *, envs: int = 512, seconds: str | float = 1.0
) -> dict[str, Any]:
    """The batch with the games' own stats and without, timed in many short turns."""
    results, turn = [], parse_duration(seconds) / _TURNS
    for env_id in _chosen(env_ids):
        env = gymnasium.make_vec(**_spec(env_id), num_envs=envs)
        step, hooks = _batch_stepper(env), engine_of(env).hooks
        reporting = hooks.after_episode
        pairs: list[tuple[float, float]] = []
        for _ in range(_TURNS):
            rates = []
            # Off, on, on, off: levels get cheaper or dearer as their episodes go on.
            for is_on in (False, True, True, False):
                hooks.after_episode = reporting if is_on else []
                rates.append(_rate(step, turn / 2, warm_up=0 if pairs else _WARM_UP))
            pairs.append(((rates[1] + rates[2]) / 2, (rates[0] + rates[3]) / 2))
        with_stats, without = map(median, zip(*pairs, strict=True))
        change = median(first / second for first, second in pairs) - 1
        results.append({"env": env_id, "with": with_stats, "without": without, "change": change})
    return {"format_version": FORMAT_VERSION, "envs": envs, "results": results}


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


def _batch_stepper(env: VectorEnv[Any, Any, Any]) -> Callable[[], int]:
    env.reset(seed=0)
    resetting = 0

    def step() -> int:
        # A row spends the call after its episode on the reset: that is timed, but is no step.
        nonlocal resetting
        stepped = env.num_envs - resetting
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
        resetting = int(np.count_nonzero(terminated | truncated))
        return stepped

    return step


def _single_rate(env_id: str, seconds: float) -> float:
    env = gymnasium.make(**_spec(env_id))
    env.reset(seed=0)

    def step() -> int:
        _, _, terminated, truncated, _ = env.step(env.action_space.sample())
        if terminated or truncated:
            env.reset()
        return 1

    return _rate(step, seconds)


def _rate(step: Callable[[], int], seconds: float, warm_up: int = _WARM_UP) -> float:
    for _ in range(warm_up):
        step()
    steps, started = 0, time.process_time()
    while not steps or time.process_time() - started < seconds:
        steps += sum(step() for _ in range(10))
    return steps / (time.process_time() - started)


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
