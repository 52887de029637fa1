"""The settings of a run. `presets` holds the defaults that differ between pairings."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from pcgrl.core import InputError, Size
from pcgrl.core.duration import parse_duration
from pcgrl.core.errors import MAX_SEED
from pcgrl.models.compiled_network import can_compile
from pcgrl.models.network_config import NetworkConfig
from pcgrl.models.task_config import MAX_STEPS, TaskConfig
from pcgrl.system.settings import Settings, listed
from pcgrl.system.user_parts import is_reference

IMITATED = ("wide", "patch", "swap")  # the representations whose actions the teacher tries
# setting -> the choice without which it does nothing
OPTIMIZER_NEEDS = {
    "decay_rate": ("schedule", "staircase"),
    "decay_steps": ("schedule", "staircase"),
    "weight_decay": ("kind", "adamw"),
    "muon_rate": ("kind", "muon"),
    "muon_decay": ("kind", "muon"),
}


class OptimizerConfig(Settings):
    """The `optimizer.` settings."""

    kind: Literal["adam", "adamw", "rmsprop", "muon"] = "adam"
    learning_rate: float = Field(3e-3, gt=0, le=1)
    muon_rate: float = Field(5.0, gt=0, le=1000)  # times the learning rate, for convolutions
    muon_decay: float = Field(0.0, ge=0, le=1)  # of those weights, as in AdamW
    # linear: to zero at the run's end. staircase: times decay_rate after every decay_steps.
    schedule: Literal["constant", "linear", "staircase"] = "linear"
    decay_rate: float = Field(0.5, gt=0, le=1)
    decay_steps: int = Field(500_000, ge=1)
    weight_decay: float = Field(0.01, ge=0)  # AdamW's
    l2: float = Field(0.0, ge=0)  # the loss gains this times the sum of the squared weights

    @model_validator(mode="after")
    def _has_no_idle_setting(self) -> Self:
        for name, (key, value) in OPTIMIZER_NEEDS.items():
            is_set = getattr(self, name) != type(self).model_fields[name].default
            if is_set and getattr(self, key) != value:
                raise InputError(f"optimizer.{name} needs optimizer.{key}={value}")
        return self


class PPOConfig(Settings):
    """The `ppo.` settings, which are named as in SB3, but for `idle_gamma` and `ent_decay`."""

    n_steps: int = Field(16, ge=2, le=4096)
    batch_size: int = Field(256, ge=2)
    n_epochs: int = Field(1, ge=1, le=100)
    gamma: float = Field(0.95, ge=0, le=1)
    idle_gamma: float | None = Field(None, ge=0, le=1)  # after a step with no edit. None: gamma
    gae_lambda: float = Field(0.6, ge=0, le=1)
    clip_range: float = Field(0.2, gt=0)
    clip_range_vf: float | None = Field(None, gt=0)
    ent_coef: float = Field(0.02, ge=0)
    ent_decay: float = Field(0.1, gt=0, le=1)  # ent_coef falls, geometrically, to this share of it
    # Normalised advantages make a rare bad edit look so bad that a policy stops editing for good.
    # Left as they are, entropy is in units of reward, and can be lowered as the policy improves.
    normalize_advantage: bool = False
    vf_coef: float = Field(0.5, ge=0)
    max_grad_norm: float = Field(0.5, gt=0)


class ImitationConfig(Settings):
    """The `imitation.` settings, for the start of a run whose `algorithm` is imitation."""

    share: float = Field(0.25, gt=0, le=1)  # of the run
    tries: int = Field(64, ge=2, le=4096)  # edits that are looked ahead at in each level
    # Where no edit gains, so many cells are tried for each landmark, whose move takes two edits
    moves: int = Field(0, ge=0, le=4096)
    temperature: float = Field(0.25, gt=0)  # of the labels, in units of reward
    batch_size: int = Field(128, ge=1)


def _sizes(given: object) -> list[str]:
    sizes = listed(given)
    return [str(Size.parse(each)) for each in (sizes if isinstance(sizes, list) else [sizes])]


class TrainConfig(TaskConfig):
    """All the settings of a run."""

    preset: Literal["default", "gym-pcgrl"] = "default"  # whose defaults the other settings take
    algorithm: Literal["imitation", "ppo"] = "ppo"  # imitation: of a look-ahead, and then PPO
    time: Annotated[float, BeforeValidator(parse_duration)] | None = None  # seconds
    steps: int | None = Field(None, ge=1, le=MAX_STEPS)
    clock: Literal["wall", "cpu"] = "wall"  # cpu: `time` is that of all the process's threads
    seed: int = Field(0, ge=0, le=MAX_SEED)
    envs: int = Field(128, ge=1, le=4096)
    threads: int | None = Field(None, ge=1, le=1024)  # None: one for each core, up to four
    device: str = "cpu"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    # The shares of training episodes that get a random target, and random locked shapes
    vary_targets: float = Field(0.25, ge=0, le=1)
    vary_locks: float = Field(0.15, ge=0, le=1)
    # Every second rollout is at one of these sizes
    vary_sizes: Annotated[list[str], BeforeValidator(_sizes), Field(max_length=16)] = []
    reward_scale: float = Field(0.1, gt=0)
    edit_cost: float = Field(0.0, ge=0)  # taken from the reward that the learner sees
    goal_reward: float = Field(0.0, ge=0)  # added to that reward when the goal is met
    # Divides the logits in training, so that the saved policy is surer than the one that explored
    temperature: float = Field(1.0, ge=1, le=10)
    symmetric: bool = False  # whether it must edit a turned or mirrored level in the same way
    steps_per_cell: float = Field(4.0, gt=0, le=1e6)  # training cuts an episode after this many
    wide_share: float = Field(0.0, ge=0, lt=1)  # of the run, in which a cursor trains as wide
    eval_episodes: int = Field(256, ge=1, le=100_000)
    evaluations: int = Field(10, ge=1, le=10_000)  # spread evenly over the run
    network: NetworkConfig = NetworkConfig()
    optimizer: OptimizerConfig = OptimizerConfig()
    ppo: PPOConfig = PPOConfig()
    imitation: ImitationConfig = ImitationConfig()
    keep: list[str] = []  # rows of the cells that every start has locked, with ~ for the others
    hooks: list[str] = []  # as file.py:Class or module:Class
    init_from: str | None = None  # the model that it was fine-tuned from

    @property
    def rollout_steps(self) -> int:
        """The steps between two updates."""
        return self.envs * self.agents * self.ppo.n_steps

    @property
    def parts(self) -> list[str]:
        """The `FILE.py:Class` of the user's own representation and middleware, if any."""
        return list(filter(is_reference, (self.representation, self.network.middleware)))

    @property
    def can_be_symmetric(self) -> bool:
        """Whether the network begins afresh, is the usual one, and scores edits of single cells."""
        is_plain = not self.init_from and self.representation in ("wide", "narrow", "turtle")
        return is_plain and can_compile(self.task(), self.network)

    @staticmethod
    def hook_names(given: object) -> list[str]:
        """Returns the `hooks` setting as a list. Raises InputError if it is not one of names."""
        names = listed(given)
        if not isinstance(names, list) or not all(isinstance(each, str) for each in names):
            raise InputError(f"hooks must be a list of names such as file.py:Class; got {given!r}")
        return [name.strip() for name in names if name.strip()]

    @model_validator(mode="after")
    def _has_one_length(self) -> Self:
        if (self.time is None) == (self.steps is None):
            raise InputError("give either time or steps, not both")
        return self

    @model_validator(mode="after")
    def _has_no_idle_setting(self) -> Self:
        if self.wide_share and (self.network.view != "level" or self.representation == "wide"):
            raise InputError("wide_share needs narrow or turtle, with network.view=level")
        usual = dict(ImitationConfig())
        changed = [f"imitation.{name}" for name, value in self.imitation if value != usual[name]]
        if self.algorithm == "ppo" and changed:
            raise InputError(f"algorithm=ppo has no use for {', '.join(changed)}: leave that out")
        if self.algorithm == "imitation":
            if self.network.middleware == "lstm":
                raise InputError("algorithm=imitation cannot go with network.middleware=lstm")
            if self.representation not in IMITATED and self.imitation.share > self.wide_share:
                raise InputError(
                    "algorithm=imitation needs wide, patch or swap; or narrow or turtle, with "
                    "network.view=level and a wide_share of imitation.share or more"
                )
        if self.wide_share and self.agents > 1:
            raise InputError("wide_share needs agents=1")
        if self.vary_sizes and (self.keep or self.network.middleware == "lstm"):
            raise InputError("vary_sizes cannot go with keep or network.middleware=lstm")
        if self.ppo.idle_gamma is not None and self.network.middleware == "lstm":
            raise InputError("ppo.idle_gamma cannot go with network.middleware=lstm")
        return self
