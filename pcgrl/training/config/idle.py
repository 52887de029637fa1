"""Finds the settings that would have no effect on a run."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any

from pcgrl.core.errors import refuse_unused
from pcgrl.models.network_config import INPUTS
from pcgrl.system.settings import flattened
from pcgrl.system.user_parts import is_reference, load_class
from pcgrl.training.config.schema import OPTIMIZER_NEEDS, TrainConfig

_ALSO_OF_IMITATION = ("n_steps", "gamma", "idle_gamma", "gae_lambda", "max_grad_norm")


def idle_settings(config: TrainConfig) -> dict[str, str]:
    """Returns the dotted names of the settings that `config` has no use for, each with why."""
    return {name: why for names, why in _cases(config) for name in names}


def refuse_idle(config: TrainConfig, asked: Mapping[str, Any]) -> None:
    """Raises InputError if one of the settings that the user has `asked` for is idle."""
    given = flattened(asked)
    for name, why in idle_settings(config).items():
        refuse_unused({name: given.get(name)}, why)


def _cases(config: TrainConfig) -> Iterator[tuple[list[str], str]]:
    task, network = config.task(), config.network
    game, editing = task.problem.name, task.representation.name
    if not task.representation.has_cursor:
        yield ["network.view"], f"is the window round a cursor, and {editing} has none"
    if network.unseen and network.metrics.kind == "none" and not network.informed_value:
        yield ["network.unseen"], "hides metrics, and this network is given none"
    if not network.masks:
        yield ["network.edits_per_cell"], "is a mask, and needs network.masks=true"
    if network.sees == "analysis" and not task.problem.planes:
        yield ["network.sees"], f"asks for analysis, and {game} has no planes of it"
    if network.sees != "analysis" or not task.problem.explorer_planes:
        yield ["network.explorer_planes"], "needs network.sees=analysis, in a game that has them"
    for name in (name for name in INPUTS if name not in network.embedders):
        yield [f"network.{name}.width"], f"needs a network.{name}.kind other than none"
    if is_reference(network.middleware):
        from torch import nn

        module = load_class(network.middleware, nn.Module, "network.middleware")
        if "depth" not in inspect.signature(module).parameters:
            yield ["network.depth"], f"is no argument of {module.__name__}"
    for name, (key, value) in OPTIMIZER_NEEDS.items():
        if getattr(config.optimizer, key) != value:
            yield [f"optimizer.{name}"], f"needs optimizer.{key}={value}"
    if config.algorithm != "imitation":
        yield [f"imitation.{name}" for name, _ in config.imitation], "needs algorithm=imitation"
    elif config.imitation.share == 1:
        of_ppo = [f"ppo.{name}" for name, _ in config.ppo if name not in _ALSO_OF_IMITATION]
        yield of_ppo, "is for PPO, which imitation.share=1 leaves no time for"
    if editing in ("patch", "swap") or not any(tile.unique for tile in task.problem.tiles):
        yield ["imitation.moves"], "moves a player, key or exit, in a game that has one, by wide"
    if not config.can_be_symmetric:
        yield ["symmetric"], "is for a new network of the usual kind, with wide, narrow or turtle"
    if not config.ppo.ent_coef:
        yield ["ppo.ent_decay"], "lowers ppo.ent_coef, which is 0"
    can_vary = any(each.spread and each.name not in task.targets for each in task.metrics())
    if config.vary_targets and not can_vary:
        why = f"varies metrics that you give no target, and {game} has none that can vary"
        yield ["vary_targets"], why
