"""What users script against. `python -m tests.interface` adds new names to the pinned ones."""

import inspect
import json
from importlib import import_module

import typer

import pcgrl
from pcgrl.cli import app
from pcgrl.envs.registration import ENV_IDS
from pcgrl.problems import PROBLEMS
from pcgrl.system.settings import flattened
from pcgrl.training.config.overrides import build_config
from tests.conftest import ROOT

RELEASED = ROOT / "tests/fixtures/interface.json"  # never changed
ADDED = ROOT / "tests/fixtures/interface_added.json"
PACKAGES = ("pcgrl", "pcgrl.engine", "pcgrl.levels", "pcgrl.training", "pcgrl.wrappers")
# Named in the manual, or returned by what is
OTHERS = {
    "pcgrl.api": ("Generated", "stream_levels"),
    "pcgrl.engine.features": ("observe",),
    "pcgrl.envs.single": ("LevelEnv",),
    "pcgrl.envs.vector": ("LevelVectorEnv",),
    "pcgrl.generators": ("card_of",),
    "pcgrl.plots": ("read_episodes", "read_progress"),
    "pcgrl.training.trainer": ("Run",),
}


def current():
    return {"python": dict(_python_names()), "words": _words()}


def parameters(function):
    """As in a `def`, with `name=` for one that has a default."""
    spelt = []
    for each in inspect.signature(function).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in spelt:
            spelt.append("*")
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind)
        spelt.append(stars or each.name + "=" * (each.default is not each.empty))
    return " ".join(spelt)


def still_callable(old, new):
    """Whether the parameters `new` take every call that `old` took."""
    old, new = old.split(), new.split()
    by_place = [[each.rstrip("=") for each in _before_star(names)] for names in (old, new)]
    kept = all(each in new or f"{each}=" in new for each in old)
    needed = all(each in old for each in new if each[-1] not in "=*")
    return kept and needed and by_place[1][: len(by_place[0])] == by_place[0]


def _before_star(names):
    return names[: next((i for i, each in enumerate(names) if "*" in each), len(names))]


def _python_names():
    modules = {name: import_module(name).__all__ for name in PACKAGES} | OTHERS
    for module, names in modules.items():
        for name in names:
            found = getattr(import_module(module), name)
            yield f"{module}.{name}", _signature(found)
            if inspect.isclass(found):
                ours = [each for each in found.__mro__ if each.__module__.startswith("pcgrl")]
                for member in sorted({key for each in ours for key in vars(each) if key[0] != "_"}):
                    yield f"{module}.{name}.{member}", _signature(getattr(found, member))


def _signature(found):
    try:
        return parameters(found) if callable(found) else ""
    except ValueError:  # an exception's
        return ""


def _words():
    words = {"envs": sorted(ENV_IDS)}
    words["settings"] = sorted(flattened(build_config({"problem": "maze"}).model_dump()))
    for name, command in typer.main.get_command(app).commands.items():
        flags = [each for given in command.params for each in (*given.opts, *given.secondary_opts)]
        words[f"pcgrl {name}"] = [flag for flag in flags if flag.startswith("-")]
    for name in PROBLEMS:
        problem = pcgrl.get_problem(name)
        words[f"{name} metrics"] = problem.metric_names
        words[f"{name} tiles"] = [f"{i}{t.char}{t.name}" for i, t in enumerate(problem.tiles)]
    return {name: " ".join(listed) for name, listed in words.items()}


def broken(pinned, now):
    """What was pinned, and no longer works."""
    python, words = now["python"], now["words"]
    for name, old in pinned["python"].items():
        if name not in python or not still_callable(old, python[name]):
            yield f"{name}({old})"
    for name, old in pinned["words"].items():
        yield from (f"{name}: {w}" for w in old.split() if w not in words.get(name, "").split())


def added(now):
    """What differs from the released interface."""
    released = json.loads(RELEASED.read_text())
    return {
        kind: {name: each for name, each in entries.items() if released[kind].get(name) != each}
        for kind, entries in now.items()
    }


if __name__ == "__main__":
    if lost := list(broken(json.loads(RELEASED.read_text()), current())):
        raise SystemExit(f"These must keep working: {lost}")
    ADDED.write_text(json.dumps(added(current()), indent=1) + "\n")
