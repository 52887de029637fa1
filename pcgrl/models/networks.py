"""A network: one trunk or two, with a policy head and a value head."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from pcgrl.engine import Task
from pcgrl.engine.features import feature_shapes
from pcgrl.models.cursor_head import CursorHead
from pcgrl.models.network_config import MASKED_LOGIT, PUBLISHED, VALUE_UNITS, NetworkConfig
from pcgrl.models.parts import Output, Signal, Trunk, describe_parts
from pcgrl.models.published_network import PublishedNetwork
from pcgrl.system.user_parts import is_reference, without_folder


class Network(nn.Module):
    """The torch module that `config` describes, with the inputs and actions of `task`."""

    def __init__(self, task: Task, config: NetworkConfig) -> None:
        super().__init__()
        config.check_against(task)
        self.config, self._window = config, config.sight.window(task)
        self._per_cell = config.is_spatial and config.scores_per_cell(task) > 0
        by_cell = task.has_a_part_for_each_cell
        self._draws = (-1, max(task.action_sizes)) if by_cell else (task.draws, -1)
        self._picks_cells = self._per_cell and task.representation.picks_cells
        self._shapes = shapes = feature_shapes(task, config.sight)
        trunks = [Trunk(shapes, config) for _ in range(1 if config.shared else 2)]
        self.trunks = nn.ModuleList(trunks)
        summary, actions = trunks[0].middleware.outputs, shapes["mask"][0]
        self._for_value = config.numbers_for_value(task)
        self.value: nn.Module = nn.Linear(summary, 1)
        if config.is_spatial:
            # The middleware's summary is only a mean, so the value gets a layer of its own.
            hidden = nn.Linear(summary + self._for_value, VALUE_UNITS)
            self.value = nn.Sequential(hidden, nn.ReLU(), nn.Linear(VALUE_UNITS, 1))
            if self._window:
                summary += config.width
            elif self._per_cell:
                summary, actions = config.width, config.scores_per_cell(task)
            else:
                summary = config.width * task.size.cells
        self.policy = nn.Linear(summary, actions)
        with torch.no_grad():  # start near the representation's own odds
            self.policy.weight.mul_(0.1)
            self.policy.bias.copy_(torch.as_tensor(task.first_logits[:actions]))
        aims = config.sight.sees_whole_level(task)
        self.aim = CursorHead(task.representation.steers_cursor) if aims else None

    def forward(
        self, features: Mapping[str, Tensor], memory: Tensor | None = None, sequences: bool = False
    ) -> Output:
        """Runs the network. A recurrent one needs `memory[agent]`, of `config.memory_shape`."""
        results = [
            trunk(features, None if memory is None else memory[:, index], sequences)
            for index, trunk in enumerate(self.trunks)
        ]
        for_policy = _with_gradient_factor(results[0][0], self.config.policy_gradient)
        for_value = _with_gradient_factor(results[-1][0], self.config.value_gradient)
        after = None if memory is None else torch.stack([after for _, after in results], dim=1)
        return self.output(self._logits(for_policy).float(), for_value.vector, features, after)

    def output(
        self,
        logits: Tensor,
        summary: Tensor | None,
        features: Mapping[str, Tensor],
        memory: Tensor | None = None,
    ) -> Output:
        """Returns the masked odds of the policy head's `logits`, and the value of `summary`."""
        if self.aim and "cursor_cell" in features:  # given wide's features, it plays wide
            logits = self.aim(logits, features["placeable"], features["cursor_cell"])
        if self._picks_cells:  # the scores of one draw come together
            logits = logits.permute(0, 3, 1, 2)
        if self._for_value and summary is not None:  # outside training, the value goes unused
            unknown = summary.new_zeros(summary.shape[0], self._for_value)
            summary = torch.cat([summary, features.get("metrics", unknown)], dim=1)
        logits = torch.where(features["mask"].bool(), logits.flatten(1), MASKED_LOGIT)
        return Output(
            torch.unflatten(logits, 1, self._draws).log_softmax(dim=2).flatten(1),
            self.value(summary).float().flatten(),
            memory,
        )

    def describe(self) -> list[str]:
        """Returns a line for each part, with its number of parameters."""
        config, rows = self.config, []
        for trunk, serves in zip(self.trunks, ("policy ", "value "), strict=False):
            serves = "" if config.shared else serves
            for name, part in config.embedders.items():
                shape = "x".join(map(str, self._shapes[name]))
                width = "" if part.kind == "raw" else f" {part.width or config.width}"
                module = trunk.get_submodule(f"embedders.{name}")
                rows.append((f"{serves}{name} ({shape})", part.kind + width, module))
            layers = f"{without_folder(config.middleware)} {config.width} x {config.depth}"
            rows.append((f"{serves}merger", config.merger, nn.Identity()))
            rows.append((f"{serves}middleware", layers, trunk.get_submodule("middleware")))
        rows.append(("policy head", "for each cell" if self._per_cell else "dense", self.policy))
        if self.aim:
            rows.append(("cursor head", "for the cursor", self.aim))
        rows += [("value head", "dense", self.value), ("parameters", "", self)]
        return describe_parts(rows)

    def _logits(self, signal: Signal) -> Tensor:
        cells, inputs = signal
        if cells is not None and self._window and inputs is not None:
            middle = self._window // 2
            inputs = torch.cat([cells[:, middle, middle], inputs], dim=1)
        elif cells is not None:
            inputs = cells if self._per_cell else cells.flatten(1)
        logits: Tensor = self.policy(inputs)
        return logits


def _with_gradient_factor(signal: Signal, factor: float) -> Signal:
    """The same numbers going forward, and `factor` times the gradient going back."""
    if factor == 1:
        return signal
    return Signal(*(x if x is None else x.detach() + factor * (x - x.detach()) for x in signal))


AnyNetwork = Network | PublishedNetwork


def make_network(task: Task, config: NetworkConfig) -> AnyNetwork:
    """Returns the untrained network that `config` describes."""
    return (PublishedNetwork if config.middleware == PUBLISHED else Network)(task, config)


def blank_network(task: Task, config: NetworkConfig) -> AnyNetwork:
    """Returns that network for its shapes alone, so that wrong settings allocate nothing."""
    # A user's module may make tensors that no state dict would fill in later.
    with torch.device("cpu" if is_reference(config.middleware) else "meta"):
        return make_network(task, config)
