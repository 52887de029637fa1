"""PPO in one file, on the compiled batch. It learns to build mazes in about a minute.

python examples/ppo.py [STEPS]
"""

import sys

import gymnasium
import torch
from torch import nn

import pcgrl

STEPS = int(float(sys.argv[1])) if len(sys.argv) > 1 else 60_000
ENVS, ROLLOUT, MINIBATCH = 128, 16, 256
RATE, GAMMA, LAMBDA, CLIP, ENTROPY, REWARD_SCALE = 4e-3, 0.95, 0.6, 0.2, 0.01, 0.1
# With flat actions, an action is an index into `mask`: (y * width + x) * tiles + tile.
OPTIONS = {"budget": 0.4, "observe": ["mask", "analysis"], "flat_actions": True}


class Network(nn.Module):
    """Gives a logit for each tile on each cell, and the level's value."""

    def __init__(self, planes, tiles, width=16):
        super().__init__()
        self.first = nn.Conv2d(planes + 1, width, 3, padding=1)
        self.layers = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in range(2))
        self.actor = nn.Linear(width, tiles)
        self.critic = nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, cells, mask):
        cells = self.first(cells.permute(0, 3, 1, 2)).relu()
        for layer in self.layers:
            cells = cells + layer(cells).relu()
        cells = cells.permute(0, 2, 3, 1)
        logits = self.actor(cells).flatten(1).masked_fill(~mask, -1e9)
        return logits.log_softmax(dim=1), self.critic(cells.mean(dim=(1, 2)))[:, 0]


def inputs(observation):
    tiles, planes = (torch.as_tensor(observation[key]).float() for key in ("map", "analysis"))
    return torch.cat([tiles[..., None], planes], dim=3), torch.as_tensor(observation["mask"])


def sample(logits):
    cumulative = logits.softmax(dim=1).cumsum(dim=1)
    drawn = (1 - torch.rand(len(logits), 1)) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, drawn)


torch.manual_seed(0)
envs = gymnasium.make_vec("maze-wide-v0", num_envs=ENVS, autoreset_mode="SameStep", **OPTIONS)
observation, _ = envs.reset(seed=0)
network = Network(observation["analysis"].shape[3], envs.get_num_tiles())
network.to(memory_format=torch.channels_last)
optimizer = torch.optim.Adam(network.parameters(), RATE, eps=1e-5, fused=True)
updates = max(1, STEPS // (ENVS * ROLLOUT))

for update in range(updates):
    # Collect a rollout.
    steps, successes = [], []
    with torch.no_grad():
        for _ in range(ROLLOUT):
            cells, mask = inputs(observation)
            logits, value = network(cells, mask)
            action = sample(logits)
            observation, reward, terminated, truncated, info = envs.step(action[:, 0].numpy())
            ended = terminated | truncated  # with a mask, every step edits, so none is truncated
            if ended.any():
                successes += info["final_info"]["is_success"][ended].tolist()
            reward, going = torch.tensor(REWARD_SCALE * reward).float(), torch.tensor(~ended)
            steps.append(
                (cells, mask, action, logits.gather(1, action)[:, 0], value, reward, going)
            )
        next_value = network(*inputs(observation))[1]

    # Estimate the advantages (GAE).
    advantage, advantages = 0.0, []
    for *_, value, reward, going in reversed(steps):
        error = reward + GAMMA * going * next_value - value
        advantage, next_value = error + GAMMA * LAMBDA * going * advantage, value
        advantages.insert(0, advantage)
    cells, mask, action, old_log_p, value, *_ = map(torch.cat, zip(*steps, strict=True))
    advantage = torch.cat(advantages)
    returns = advantage + value

    # Learn from it, in one pass.
    optimizer.param_groups[0]["lr"] = RATE * (1 - update / updates)
    for some in torch.randperm(len(action)).split(MINIBATCH):
        logits, value = network(cells[some], mask[some])
        ratio = (logits.gather(1, action[some])[:, 0] - old_log_p[some]).exp()
        gain = (advantage[some] - advantage[some].mean()) / (advantage[some].std() + 1e-8)
        policy_loss = -torch.min(ratio * gain, ratio.clamp(1 - CLIP, 1 + CLIP) * gain).mean()
        entropy = -(logits.softmax(dim=1) * logits).sum(dim=1).mean()
        loss = policy_loss + 0.5 * (value - returns[some]).square().mean() - ENTROPY * entropy
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()
    if update % 5 == 4 and successes:
        print(f"{(update + 1) * ENVS * ROLLOUT:>9,} steps: {sum(successes) / len(successes):.0%}")


@torch.no_grad()
def policy(observation):
    return sample(network(*inputs(observation))[0])[:, 0]


agent = pcgrl.Agent(policy, "maze", "wide", **OPTIONS)
report = pcgrl.evaluate(agent, episodes=200, baselines=False)
print(f"success on fresh starts: {report['success_rate']:.1%}")
