"""Trains maze players on random levels and on curricula, and tests them on mazes that none saw.

    python examples/curriculum.py [STEPS] [SEED...]

`plr` replays the levels on which the player's regret looks highest, and learns only from those
(robust Prioritized Level Replay). `accel` starts from empty rooms, and also edits what it replays.
Every method gets the same number of steps, counting those that only score a level.
"""

import sys

import gymnasium
import numpy as np
import torch
from torch import nn

import pcgrl

GAME = pcgrl.define(
    name="walk",
    size="11x11",
    tiles={
        "floor": {"char": "."},
        "wall": {"char": "#", "blocks": True},
        "player": {"char": "@", "count": 1},
        "exit": {"char": "E", "count": 1},
    },
    metrics={"way": {"kind": "route", "through": ["player", "exit"]}},
)
FLOOR, WALL, PLAYER, EXIT = range(4)
HELD_OUT = {
    "rooms": """@....#..... .....#..... ........... .....#..... .....#..... ##.#####.##
                .....#..... .....#..... ........... .....#..... .....#....E""",
    "cells": """@..#...#... ........... ...#...#... #.#####.### ...#...#... ...#.......
                ...#...#... #.###.###.# ...#...#... .......#..E ...#...#...""",
    "snake": """@.......... ##########. ........... .########## ........... ##########.
                ........... .########## ........... ##########. E..........""",
    "spiral": """@.......... ##########. .........#. .#######.#. .#.....#.#. .#.#E..#.#.
                 .#.#####.#. .#.......#. .#########. ........... ###########""",
    "comb": """.#.#.#.#E#. .#.#.#.#.#. .#.#.#.#.#. .#.#.#.#.#. .#.#.#.#.#. @..........
               .#.#.#.#.#. .#.#.#.#.#. .#.#.#.#.#. .#.#.#.#.#. .#.#.#.#.#.""",
    "maze": """@..#....... ##.#.###.#. ...#...#.#. .#####.#.## .....#.#... ####.#.###.
               ...#...#... .#.#####.## .#.....#... .#####.###. .........#E""",
}
ENVS, LENGTH, WINDOW, MAX_STEPS = 120, 100, 5, 250
KEPT, REPLAY, MOST_WALLS, EDITS = 500, 0.8, 50, 5


def random_level(rng, most_walls):
    cells, order = np.full(121, FLOOR), rng.permutation(121)
    cells[order[2 : 2 + rng.integers(most_walls + 1)]] = WALL
    cells[order[:2]] = PLAYER, EXIT
    return pcgrl.Level(GAME, cells.reshape(11, 11))


def edited(rng, level):
    """Adds or removes a few walls, and now and then moves the exit."""
    cells = level.grid.flatten()
    free = rng.choice(np.flatnonzero(cells <= WALL), EDITS + 1, replace=False)
    cells[free[1:]] ^= WALL
    if rng.random() < 0.2:
        cells[cells == EXIT], cells[free[0]] = FLOOR, EXIT
    return pcgrl.Level(GAME, cells.reshape(11, 11))


class Buffer:
    """The levels with the highest scores. They are drawn by rank, and by how long they waited."""

    def __init__(self):
        self.entries, self.clock = {}, 0  # level -> (score, best return, when it was last played)

    def note(self, levels, returns, values):
        """A score stands for regret: the best return ever, less what the player expects (MaxMC)."""
        self.clock += 1
        for level, best, value in zip(levels, returns.tolist(), values.tolist(), strict=True):
            best = max(best, self.entries.get(level, (0, 0))[1])
            self.entries[level] = best - max(0, value), best, self.clock
        self.entries = dict(sorted(self.entries.items(), key=lambda each: -each[1][0])[:KEPT])

    def draw(self, rng):
        levels = list(self.entries)
        by_rank = np.arange(1, len(levels) + 1) ** -0.5
        by_wait = 1.0 + self.clock - np.array([when for *_, when in self.entries.values()])
        chances = 0.7 * by_rank / by_rank.sum() + 0.3 * by_wait / by_wait.sum()
        return [levels[index] for index in rng.choice(len(levels), ENVS, p=chances)]


def play(envs, network, levels, length):
    """Plays each level again and again. The player sees its window and its own last move."""
    seen, _ = envs.reset(options={"level": levels})
    last, steps = torch.zeros(ENVS, 4), []
    for _ in range(length + 1):
        inputs = torch.cat([torch.from_numpy(seen["map"]).flatten(1), last], 1)
        with torch.no_grad():
            logits, values = network(inputs).split(4, 1)
        actions = torch.multinomial(logits.softmax(1), 1)
        seen, rewards, terminated, truncated, _ = envs.step(actions.numpy().ravel())
        if (ended := terminated | truncated).any():
            seen, _ = envs.reset(options={"level": levels, "reset_mask": ended})
        going = torch.from_numpy(~ended)
        last = torch.eye(4)[actions[:, 0]] * going[:, None]
        chosen = logits.log_softmax(1).gather(1, actions)[:, 0]
        steps.append((inputs, actions, chosen, values[:, 0], torch.tensor(rewards).float(), going))
    return [torch.stack(part) for part in zip(*steps, strict=True)]


def advantages_of(values, rewards, going):
    found = torch.zeros_like(values)
    for t in reversed(range(len(values) - 1)):
        later = 0.99 * going[t] * (values[t + 1] + 0.95 * found[t + 1])
        found[t] = rewards[t] + later - values[t]
    return found[:-1]


def learn(network, optimizer, steps, advantages):
    """One update of PPO."""
    inputs, actions, chosen, values = (part[:-1].flatten(0, 1) for part in steps[:4])
    returns, gains = values + advantages.flatten(), advantages.flatten()
    gains = (gains - gains.mean()) / (gains.std() + 1e-8)
    for _ in range(2):
        for rows in torch.randperm(len(inputs)).chunk(8):
            logits, value = network(inputs[rows]).split(4, 1)
            logs = logits.log_softmax(1)
            ratio = (logs.gather(1, actions[rows])[:, 0] - chosen[rows]).exp()
            gain = torch.min(ratio * gains[rows], ratio.clamp(0.8, 1.2) * gains[rows])
            entropy = -(logs.exp() * logs).sum(1)
            optimizer.zero_grad()
            (0.5 * (value[:, 0] - returns[rows]) ** 2 - gain - 0.03 * entropy).mean().backward()
            nn.utils.clip_grad_norm_(network.parameters(), 0.5)
            optimizer.step()


def train(envs, method, steps, seed):
    torch.manual_seed(seed)
    rng, inputs = np.random.default_rng(seed), WINDOW**2 * len(envs.planes) + 4
    network = nn.Sequential(
        nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 4 + 1)
    )
    optimizer, buffer, replayed = torch.optim.Adam(network.parameters(), 2e-3), Buffer(), []
    for _ in range(max(1, steps // (ENVS * LENGTH))):
        replays = method != "random" and bool(buffer.entries) and rng.random() < REPLAY
        if replays:
            levels = replayed = buffer.draw(rng)
        elif method == "accel" and replayed:
            levels = [edited(rng, level) for level in replayed]
        else:
            levels = [
                random_level(rng, 0 if method == "accel" else MOST_WALLS) for _ in range(ENVS)
            ]
        played = play(envs, network, levels, LENGTH)
        if method != "random":
            buffer.note(levels, played[4].amax(0), played[3].mean(0))
        if replays or method == "random":
            learn(network, optimizer, played, advantages_of(*played[3:]))
    return network


def win_rates(envs, network):
    """Returns the share of 60 episodes that are won, in each held-out maze."""
    levels = [pcgrl.Level.from_rows(GAME, rows) for rows in HELD_OUT.values()]
    levels *= ENVS // len(levels)
    rewards = torch.cat([play(envs, network, levels, MAX_STEPS - 1)[4] for _ in range(3)], 1)
    return (rewards > 0).any(0).view(-1, len(HELD_OUT)).float().mean(0).tolist()


def main(steps=1_000_000, *seeds):
    torch.set_num_threads(1)
    options = {"window": WINDOW, "max_steps": MAX_STEPS, "autoreset_mode": "disabled"}
    envs = gymnasium.make_vec("maze-play-v0", ENVS, problem=GAME, **options)
    print(f"{'method':8}seed", *(f"{name:>7}" for name in (*HELD_OUT, "mean")))
    for seed in seeds or (0, 1, 2):
        for method in ("random", "plr", "accel"):
            rates = win_rates(envs, train(envs, method, steps, seed))
            shown = (f"{rate:7.0%}" for rate in (*rates, np.mean(rates)))
            print(f"{method:8}{seed:4}", *shown, flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
