"""Our networks as policies for SB3's PPO and A2C."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, Self

import safetensors.torch
import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import Distribution, make_proba_distribution
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.utils import get_device
from torch import Tensor, nn

from pcgrl.core import InputError
from pcgrl.engine import Task
from pcgrl.models.description import Description
from pcgrl.models.network_config import NetworkConfig
from pcgrl.models.networks import make_network
from pcgrl.models.parts import Output
from pcgrl.models.tensors import network_of, portable
from pcgrl.system.storage import PathLike, write_atomically
from pcgrl.system.user_parts import Parts
from pcgrl.training.config.schema import OptimizerConfig
from pcgrl.training.optimizers import make_optimizer, with_l2
from pcgrl.training.sb3.vec_env import feature_spaces
from pcgrl.training.stopwatch import Stopwatch


class NetworkHolder(BasePolicy):
    """The base of EditorPolicy and RecurrentEditorPolicy, which holds one of our networks."""

    _is_recurrent = False

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        task: Task,
        network: NetworkConfig,
        optimizer: OptimizerConfig | None = None,
        bfloat16: bool = False,
        temperature: float = 1.0,
        use_sde: bool = False,
        optimizer_class: type[torch.optim.Optimizer] | None = None,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        """`optimizer` wins over SB3's `optimizer_class` and its kwargs, which A2C always passes."""
        # The constructors of SB3's own policies would build an MLP over the flattened map.
        BasePolicy.__init__(self, observation_space, action_space)
        if bool(network.memory_shape) != self._is_recurrent:
            raise InputError("network.middleware=lstm goes with RecurrentEditorPolicy, and only it")
        if use_sde:
            raise InputError("use_sde is for continuous actions, and edits are discrete")
        self._given = {
            "task": task, "network": network, "optimizer": optimizer, "bfloat16": bfloat16,
            "optimizer_class": optimizer_class, "optimizer_kwargs": optimizer_kwargs,
            "temperature": temperature,
        }  # fmt: skip
        self.task, self.low_precision, self.use_sde = task, bfloat16, False
        self._l2, self._temperature = optimizer.l2 if optimizer else 0.0, temperature
        self.network, self.stopwatch = make_network(task, network), Stopwatch()
        self.action_dist = make_proba_distribution(action_space)
        # In a list, or torch would take it for a second part of this module.
        self._learner: list[Callable[..., Output]] = [self.network]
        self._actor: list[nn.Module] = [self.network]
        if optimizer is None and (optimizer_class or optimizer_kwargs):
            options = {"lr": lr_schedule(1), **(optimizer_kwargs or {})}
            self.optimizer = (optimizer_class or torch.optim.Adam)(self.parameters(), **options)
        else:
            self.optimizer = make_optimizer(self.parameters(), optimizer or OptimizerConfig())
        self.optimizer_class, self.optimizer_kwargs = type(self.optimizer), optimizer_kwargs or {}

    def _get_constructor_parameters(self) -> dict[str, Any]:
        both = {"observation_space": self.observation_space, "action_space": self.action_space}
        return both | self._given | {"lr_schedule": self._dummy_schedule}

    def save(self, path: PathLike) -> None:
        """Writes the weights and their task to one safetensors file, where SB3 would pickle."""
        about = Description.of(self.task, self.network.config, steps=0, score=None).model_dump()
        tensors = portable(self.network.state_dict())
        write_atomically(Path(path), safetensors.torch.save(tensors, {"pcgrl": json.dumps(about)}))

    @classmethod
    def load(cls, path: PathLike, device: torch.device | str = "auto", parts: Parts = ()) -> Self:
        """Reads what `save` wrote. Raises InputError for any other file, and runs none of it."""
        try:
            with safetensors.safe_open(path, "pt") as file:
                about, names = dict(json.loads(file.metadata()["pcgrl"])), file.keys()
                tensors = {name: file.get_tensor(name) for name in names}
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            raise InputError(f"{path} is damaged, or is not a saved policy") from None
        stored = Description.read(about, path, parts)
        task = stored.task()
        network = network_of(task, stored.network, tensors, path)
        both = feature_spaces(task, stored.network.training_sight)
        policy = cls(*both, cls._dummy_schedule, task=task, network=stored.network)
        policy.network.load_state_dict(network.state_dict())
        return policy.to(get_device(device))

    def extract_features(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("this policy has no features extractor; call its `network`")

    def _distribution(self, output: Output) -> Distribution:
        return make_proba_distribution(self.action_space).proba_distribution(output.logits)

    @property
    def module(self) -> nn.Module:
        """What is called for the network's results: itself, unless `run_through` gave another."""
        return self._actor[0]

    def run_through(self, module: nn.Module) -> None:
        """Calls `module` in place of the network, for acting and for learning."""
        self._learner, self._actor = [module], [module]

    def learn_through(self, wrapper: Callable[..., Output]) -> None:
        """Calls `wrapper` in place of the network wherever gradients are wanted."""
        self._learner = [wrapper]

    def regularised(self, values: Tensor) -> Tensor:
        """Returns `values`, such that a loss made from them gains the term of `optimizer.l2`."""
        return with_l2(values, self.network, self._l2)

    def run(self, features: Any, memory: Tensor | None = None, sequences: bool = False) -> Output:
        """Returns the network's output, in the policy's precision."""
        network = self._learner[0] if torch.is_grad_enabled() else self.module
        with torch.autocast(features["map"].device.type, torch.bfloat16, self.low_precision):
            output: Output = network(features, memory, sequences)
        if self._temperature == 1:
            return output
        flatter = (self._by_draw(output) / self._temperature).log_softmax(dim=1)
        return output._replace(logits=flatter.view_as(output.logits))

    def _act(self, output: Output, deterministic: bool) -> tuple[Tensor, Tensor, Tensor]:
        logits = self._by_draw(output)
        if deterministic:
            actions = logits.argmax(dim=1, keepdim=True)
        else:
            # One random number for each row, where `multinomial` draws one for each action.
            cumulative = logits.softmax(dim=1).cumsum(dim=1)
            drawn = (1 - torch.rand_like(cumulative[:, -1:])) * cumulative[:, -1:]
            actions = torch.searchsorted(cumulative, drawn).clamp_(max=logits.shape[1] - 1)
        count = len(output.values)
        chosen = logits.gather(1, actions).view(count, -1).sum(dim=1)
        return (
            actions.view(count, *[-1] * bool(self.action_space.shape)),
            output.values[:, None],
            chosen,
        )

    def _evaluate(self, output: Output, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        logits, count = self._by_draw(output), len(output.values)
        # softmax and not exp, which takes a slow path on the masked entries
        entropy = -(logits.softmax(dim=1) * logits).view(count, -1).sum(dim=1)
        chosen = logits.gather(1, actions.long().reshape(-1, 1)).view(count, -1).sum(dim=1)
        return self.regularised(output.values)[:, None], chosen, entropy

    def _by_draw(self, output: Output) -> Tensor:
        return self.task.by_draw(output.logits)


class EditorPolicy(NetworkHolder, ActorCriticPolicy):
    """Our network as a policy for PPO or A2C. Pass the `policy_kwargs` of a FeatureVecEnv."""

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        with self.stopwatch.timing("inference"):
            return self._act(self.run(obs), deterministic)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self._evaluate(self.run(obs), actions)

    def predict_values(self, obs: Any) -> Tensor:
        with self.stopwatch.timing("inference"):
            return self.run(obs).values[:, None]

    def get_distribution(self, obs: Any) -> Distribution:
        return self._distribution(self.run(obs))

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        return self.forward(observation, deterministic)[0]
