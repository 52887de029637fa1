"""Spaces, brackets and accents, in every file and folder that a command is given."""

import shutil
from pathlib import Path

import pytest

import pcgrl
from pcgrl.evaluation.plots import read_episodes
from tests.conftest import EXAMPLES, TINY

ODD = "été [1] (a&b) 100%"
QUICK = TINY | {"budget": 0.1, "steps_per_cell": 0.1}
SETTINGS = [word for name, value in QUICK.items() for word in ("--set", f"{name}={value}")]


@pytest.fixture
def run(cli):
    def run(*arguments):
        result = cli(*arguments)
        assert result.code == 0, result.err
        return result.out

    return run


def test_a_run(run):
    folder = Path(ODD, ODD)
    assert run("train", "zelda", "--steps", 128, "--out", folder, *SETTINGS) == f"{folder}\n"
    episodes = len(read_episodes(folder))
    run("train", "zelda", "--steps", 256, "--out", folder, "--resume")
    assert len(read_episodes(folder)) > episodes > 0
    run("plot", folder, "--out", f"{ODD}.png")
    run("evaluate", folder, "--episodes", 2, "--no-baselines", "--levels", f"{ODD}.jsonl")
    run("train", "zelda", "--config", folder / "config.json", "--init-from", folder, "--out", "b")
    run("train", "zelda", "--steps", 64, "--out", folder, "--force", *SETTINGS)
    assert len(list(folder.glob("events.*"))) == len(list(folder.glob("best/weights*"))) == 1


@pytest.mark.parametrize("suffix", ["txt", "jsonl", "csv", "npy", "tmx", "tmj"])
def test_games_and_levels(run, suffix):
    Path(ODD).mkdir()
    game = shutil.copy(EXAMPLES / "crypt.toml", f"{ODD}/{ODD}.toml")
    one, many = f"{ODD}/{ODD}.{suffix}", f"{ODD}/all {ODD}"
    run("generate", game, "--out", one, "--seed", 0)
    run("generate", game, "-n", 2, "--out", many, "--format", suffix, "--like", one, "--seed", 0)
    assert len(run("check", game, one, many, "--json").splitlines()) == 3
    run("generate", game, "--from", one, "--out", f"{many}/again {ODD}.{suffix}")
    assert len(pcgrl.read_levels(game, many)) == 3
