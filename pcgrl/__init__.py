"""Train game-level generators by reinforcement learning.

Importing the package registers `{problem}-{representation}-v0` with Gymnasium. Everything
heavier is loaded on first use.
"""

# ruff: noqa: E402
from pcgrl.system.interrupts import guard_command

guard_command()  # first, since the imports below take most of a command's first second

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

_HERE = Path(__file__).parent
if not (_HERE / "problems").is_dir():
    # Git wrote the links to problems/, representations/ and viewer/ as plain files.
    __path__.append(str(_HERE.parent))

from pcgrl.core import (
    Hooks,
    InputError,
    Level,
    Metric,
    PlayState,
    Problem,
    Range,
    Representation,
    Size,
    Starts,
    Step,
    Tile,
)
from pcgrl.core.request import Request
from pcgrl.core.rules import LOST, PLAYING, WON, Rules
from pcgrl.envs.registration import register_envs
from pcgrl.problems import get_problem
from pcgrl.version import __version__

if TYPE_CHECKING:
    from pcgrl.api import animate, evaluate, explore, generate, record
    from pcgrl.drawing.contact_sheets import contact_sheet
    from pcgrl.envs.registration import parallel_env
    from pcgrl.evaluation.checking import check
    from pcgrl.evaluation.episodes import load_episodes
    from pcgrl.evaluation.figures import (
        plot_control,
        plot_expressive_range,
        plot_learning_curves,
        plot_success,
        plot_time,
    )
    from pcgrl.evaluation.measuring import measure
    from pcgrl.evaluation.numbers import figure_numbers
    from pcgrl.evaluation.plots import plot, save_figure
    from pcgrl.exporting.formats import export
    from pcgrl.levels import read_levels, with_tileset, write_levels
    from pcgrl.levels.converting import convert
    from pcgrl.models.agent import Agent
    from pcgrl.models.model import load_model
    from pcgrl.problems.custom.conformance import conformance_faults
    from pcgrl.problems.custom.defined import define
    from pcgrl.problems.custom.python import extend
    from pcgrl.problems.game import Game
    from pcgrl.problems.puzzlescript.game import load_puzzlescript
    from pcgrl.sweeps.running import sweep
    from pcgrl.sweeps.table import read_table
    from pcgrl.system.claims import SavedBeside
    from pcgrl.training.trainer import train

__all__ = [
    "LOST",
    "PLAYING",
    "WON",
    "Agent",
    "Game",
    "Hooks",
    "InputError",
    "Level",
    "Metric",
    "PlayState",
    "Problem",
    "Range",
    "Representation",
    "Request",
    "Rules",
    "SavedBeside",
    "Size",
    "Starts",
    "Step",
    "Tile",
    "__version__",
    "animate",
    "check",
    "conformance_faults",
    "contact_sheet",
    "convert",
    "define",
    "evaluate",
    "explore",
    "export",
    "extend",
    "figure_numbers",
    "generate",
    "get_problem",
    "load_episodes",
    "load_model",
    "load_puzzlescript",
    "measure",
    "parallel_env",
    "plot",
    "plot_control",
    "plot_expressive_range",
    "plot_learning_curves",
    "plot_success",
    "plot_time",
    "read_levels",
    "read_table",
    "record",
    "save_figure",
    "sweep",
    "train",
    "with_tileset",
    "write_levels",
]

_LAZY = {
    "Game": "problems.game",
    "Agent": "models.agent",
    "SavedBeside": "system.claims",
    "load_episodes": "evaluation.episodes",
    "load_model": "models.model",
    "measure": "evaluation.measuring",
    "parallel_env": "envs.registration",
    "plot_control": "evaluation.figures",
    "plot_expressive_range": "evaluation.figures",
    "plot_learning_curves": "evaluation.figures",
    "plot_success": "evaluation.figures",
    "plot_time": "evaluation.figures",
    "read_table": "sweeps.table",
    "record": "api",
    "figure_numbers": "evaluation.numbers",
    "save_figure": "evaluation.plots",
    "animate": "api",
    "conformance_faults": "problems.custom.conformance",
    "with_tileset": "levels",
    "load_puzzlescript": "problems.puzzlescript.game",
    "define": "problems.custom.defined",
    "extend": "problems.custom.python",
    "check": "evaluation.checking",
    "contact_sheet": "drawing.contact_sheets",
    "convert": "levels.converting",
    "evaluate": "api",
    "explore": "api",
    "export": "exporting.formats",
    "generate": "api",
    "plot": "evaluation.plots",
    "read_levels": "levels",
    "sweep": "sweeps.running",
    "train": "training.trainer",
    "write_levels": "levels",
}


def _level_png(level: Level) -> bytes:
    from pcgrl.drawing.frames import draw_level, png_bytes

    return png_bytes(draw_level(level))


Level._to_png = _level_png
register_envs()


def __getattr__(name: str) -> Any:
    if name in ("api", "engine", "evaluation", "models", "training", "wrappers"):
        return import_module(f"pcgrl.{name}")
    if name == "starts":
        return import_module("pcgrl.problems.starts.catalogue")
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"pcgrl.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
