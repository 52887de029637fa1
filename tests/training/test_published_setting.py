"""The gym-pcgrl preset, against a plain statement of the published rewards."""

import json

import gymnasium
import numpy as np
import pytest
import torch

import pcgrl
from pcgrl import wrappers
from pcgrl.engine.features import observe
from pcgrl.models.networks import make_network
from pcgrl.training.config.overrides import build_config
from tests import plain
from tests.plain_rules import cells_of, distances, regions


def off(value, low, high):
    return max(low - value, value - high, 0)


def zelda(rows):
    """The score, and whether the episode ends."""
    players, keys, doors, enemies = (
        list(cells_of(rows, chars)) for chars in ("@", "k", "D", "bsx")
    )
    parts, nearest, path = len(regions(cells_of(rows, ".@kbsx"))), 0, 0
    if len(players) == parts == 1:
        near = distances(cells_of(rows, ".@bsx"), players[0])
        nearest = min((near.get(each, 77) for each in enemies), default=0)
        if len(keys) == len(doors) == 1:
            onward = distances(cells_of(rows, ".@kDbsx"), keys[0])
            path = distances(cells_of(rows, ".@kbsx"), keys[0])[players[0]]
            path += onward.get(doors[0], -1)
    faults = 3 * sum(abs(len(each) - 1) for each in (players, keys, doors)) + 5 * abs(parts - 1)
    return path - faults - off(len(enemies), 2, 5) - 2 * off(
        nearest, 4, 999
    ), nearest >= 4 and path >= 16


def sokoban(rows):
    m = plain.metrics("sokoban", rows)
    length = m["solution_length"] * (m["regions"] == 1)
    counts = off(m["crates"], 1, 3) + off(m["targets"], 1, 3) + abs(m["crates"] - m["targets"])
    return length - 3 * abs(m["players"] - 1) - 5 * abs(m["regions"] - 1) - 2 * counts, length >= 18


def binary(rows, start):
    m = plain.metrics("maze", rows)
    is_longer = m["path_length"] >= plain.metrics("maze", start)["path_length"] + 20
    return m["path_length"] - 5 * abs(m["regions"] - 1), m["regions"] == 1 and is_longer


@pytest.mark.parametrize("game", ["binary", "zelda", "sokoban"])
def test_rewards_and_ends_along_a_good_policys_edits(game):
    source = "maze" if game == "binary" else game
    episodes = pcgrl.record(source, episodes=6, budget=0.4, starts="noise")
    env, ends = gymnasium.make(f"{game}-wide-v0", preset="gym-pcgrl", budget=0.4), 0
    for number, start in enumerate(episodes["starts"]):
        env.reset(options={"level": start})
        first = env.level.rows
        judge = {"zelda": zelda, "sokoban": sokoban}.get(
            game, lambda rows, s=first: binary(rows, s)
        )
        score, _ = judge(first)
        for action in episodes["actions"][episodes["episode"] == number]:
            _, reward, _, _, info = env.step(action)
            before, (score, is_over) = score, judge(env.level.rows)
            assert (reward, info["is_success"]) == (score - before, is_over)
            ends += is_over
    assert ends


def test_a_walled_in_door_is_rewarded_as_published_but_is_no_success():
    rows = [
        "@..........",
        "##########.",
        "b..........",
        ".##########",
        "k#D########",
        *["#" * 11] * 2,
    ]
    env = gymnasium.make("zelda-wide-v0", preset="gym-pcgrl")
    _, info = env.reset(options={"level": rows})
    assert (info["metrics"]["rewarded_length"], info["is_success"]) == (24 - 1, False)
    assert env.step([1, 4, 0])[1:3] == (3, True)


@pytest.mark.parametrize(
    ("game", "representation", "parameters"),
    [
        # Counted by hand: convolutions, then the dense layer, then the two heads.
        ("binary", "narrow", 320 + 18_496 + 36_928 + (4 * 4 * 64 + 1) * 512 + 513 * (3 + 1)),
        ("sokoban", "turtle", 1_472 + 18_496 + 36_928 + (4 * 4 * 64 + 1) * 512 + 513 * (9 + 1)),
        ("zelda", "wide", 2_336 + 18_496 + 5 * 36_928 + 4_616 + 4_672 + 36_928 + 4_160 + 129),
    ],
)
def test_the_network_sees_what_the_published_wrappers_show(game, representation, parameters):
    config = build_config(
        {"problem": game, "representation": representation, "preset": "gym-pcgrl"}
    )
    network, name = make_network(config.task(), config.network), f"{game}-{representation}-v0"
    assert sum(each.numel() for each in network.parameters()) == parameters
    if representation == "wide":
        env = wrappers.ActionMapImagePCGRLWrapper(name)
    else:
        env = wrappers.CroppedImagePCGRLWrapper(name, {"binary": 28, "sokoban": 10}[game])
    image, engine = env.reset(seed=3)[0], env.unwrapped.engine
    seen = {
        k: torch.as_tensor(v)
        for k, v in observe(engine, engine.all_rows, config.network.sight).items()
    }
    assert np.array_equal(network.image(seen)[0], image)
    assert network(seen).logits.min() > -50  # no action is masked


def test_a_run_keeps_the_preset_through_resume_and_evaluate(cli):
    quick = "--envs", 2, "--set", "ppo.n_steps=8", "--set", "eval_episodes=2", "--out", "run"
    assert cli("train", "sokoban", "--preset", "gym-pcgrl", "--steps", 16, *quick).code == 0
    assert cli("train", "run", "--resume", "--steps", 32).code == 0
    assert cli("train", "sokoban", "--out", "run", "--resume", "--steps", 48).code == 0
    report = json.loads(
        cli("evaluate", "run", "--episodes", 2, "--deterministic", "--no-baselines", "--json").out
    )
    assert (report["preset"], report["budget"], report["deterministic"]) == ("gym-pcgrl", 0.2, True)
    wider = cli("train", "sokoban", "--preset", "gym-pcgrl", "--set", "network.width=8")
    assert (wider.code, "network.width" in wider.err) == (2, True)
