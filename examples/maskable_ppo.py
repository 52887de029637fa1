"""sb3-contrib's MaskablePPO on small mazes. It needs the contrib extra.

python examples/maskable_ppo.py [STEPS]
"""

import sys

from sb3_contrib import MaskablePPO

import pcgrl
from pcgrl.training import LevelVecEnv

STEPS = int(float(sys.argv[1])) if len(sys.argv) > 1 else 60_000
# With flat actions, the mask rules out single edits. Without, it is one of x, y and tile apart.
OPTIONS = {"size": "6x6", "budget": 0.4, "observe": ["analysis"], "flat_actions": True}

env = LevelVecEnv("maze", "wide", num_envs=64, **OPTIONS)
model = MaskablePPO(
    "MultiInputPolicy", env, 2e-3, n_steps=32, batch_size=256, n_epochs=2, gamma=0.9, seed=0
)
model.learn(STEPS)

agent = pcgrl.Agent(model, "maze", "wide", **OPTIONS)  # which passes the masks to `predict`
report = pcgrl.evaluate(agent)
print(f"success on fresh starts: {report['success_rate']:.1%}")
print(f"with random edits: {report['baselines']['random']['success_rate']:.1%}")
