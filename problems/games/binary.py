"""The published maze task: from noise, make one region and lengthen the path by 20."""

from types import MappingProxyType

from pcgrl.core import Metric, Range
from pcgrl.core.tuning import Published, RangeEnd, Tuning
from pcgrl.problems.builders.maze import MAZES
from pcgrl.problems.games.maze import MazeRules
from pcgrl.problems.starts.noise import AnyDensity


class Binary(MazeRules):
    """The maze's rules, with gym-pcgrl's starts and goal."""

    name = "binary"
    summary = "published task: connect noise and lengthen its path"
    version = 2
    metrics_added = MappingProxyType({2: ("stray_cells",)})
    starts = AnyDensity()
    metrics = (
        Metric("regions", Range(1, 1), weight=3, parted_by=("solid",)),
        Metric(
            "path_length", Range(20), scales_with="length", from_start=True, spread=(20, 70), legs=1
        ),
        # Without it, nothing rewards filling in a region until its last cell.
        Metric("stray_cells", Range(0, 0), weight=0.7, in_goal=False),
    )
    builder = MAZES
    tuning = Tuning(
        mends="never",
        tries_per_look=100,  # a flood is all that a try takes
        training={
            "imitation": {"symmetric": True},
            "from_tiles": {"envs": 256, "imitation.batch_size": 32, "ppo.batch_size": 128},
            "narrow": {
                "edit_cost": 0.25, "steps_per_cell": 50, "network.view": 7, "ppo.gamma": 0.95,
                "ppo.idle_gamma": 0.996, "ppo.gae_lambda": 0.4, "ppo.ent_decay": 0.3,
            },
            "turtle": {  # slower at first, but it ends higher
                "ppo.normalize_advantage": True, "ppo.ent_coef": 0.06, "ppo.ent_decay": 1,
                "ppo.gamma": 0.99, "ppo.idle_gamma": None, "ppo.gae_lambda": 0.8,
                "ppo.batch_size": 1024,
            },
        },
        whole_level="with imitation",
        published=Published(
            {"target_path": RangeEnd("path_length", "low")},
            options=("random_probs",),
            helper_terms=("stray_cells",),
        ),
    )  # fmt: skip
