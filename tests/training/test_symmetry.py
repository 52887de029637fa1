"""A symmetric policy edits a turned or mirrored level in the same way."""

import numpy as np
import pytest
import torch

import pcgrl
from pcgrl.training import FeatureVecEnv, load_model
from pcgrl.training.config.overrides import build_config
from tests.conftest import EXAMPLES, TINY

TURNS = (
    lambda cells: cells[:, ::-1],
    lambda cells: cells[:, :, ::-1],
    lambda cells: cells.swapaxes(1, 2),
    lambda cells: np.rot90(cells, axes=(1, 2)),
)


def largest_difference(model):
    """Between its odds for some levels, turned; and its odds for the turned levels."""
    seen = FeatureVecEnv(model.task, 4, network=model.config).reset()
    cells = (*seen["map"].shape[:3], -1)

    def odds(turn):
        turned = {"map": turn(seen["map"]), "mask": turn(seen["mask"].reshape(cells))}
        turned["mask"] = turned["mask"].reshape(4, -1)
        features = {name: torch.as_tensor(part.copy()) for name, part in (seen | turned).items()}
        logits = model.network(features).logits.detach().numpy()
        return np.maximum(logits, -50).reshape(*turned["map"].shape[:3], -1)

    return max(abs(odds(turn) - turn(odds(lambda same: same))).max() for turn in TURNS)


@pytest.mark.parametrize("settings", [{}, {"algorithm": "ppo", "network.width": 12}])
def test_it_stays_symmetric_as_it_learns_and_resumes(tmp_path, settings):
    settings = TINY | {"size": "7x5", "symmetric": True} | settings
    pcgrl.train("maze", steps=256, out=tmp_path, settings=settings)
    before = load_model(tmp_path / "latest").network.state_dict()
    pcgrl.train("maze", steps=768, out=tmp_path, resume=True)
    model = load_model(tmp_path / "latest")
    assert largest_difference(model) < 2e-3
    layer = "trunks.0.middleware.layers.0.weight"
    weights = model.network.state_dict()[layer]
    assert not torch.allclose(weights, before[layer], atol=1e-4)
    assert not torch.allclose(weights, weights.flip(3), atol=1e-3)  # it can tell left from right


def test_without_it_a_policy_has_a_direction(tmp_path):
    pcgrl.train("maze", steps=256, out=tmp_path, settings=TINY | {"symmetric": False})
    assert largest_difference(load_model(tmp_path / "latest")) > 0.02


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"problem": "sokoban"}, True),
        ({"problem": "binary", "representation": "turtle"}, True),
        ({"problem": "platformer"}, False),
        ({"problem": "maze", "representation": "patch"}, False),
        ({"problem": "maze", "algorithm": "ppo"}, False),
    ],
)
def test_it_is_the_default_where_directions_are_alike(given, expected):
    assert build_config(given).symmetric == expected


def test_a_users_game_is_not_taken_for_symmetric(tmp_path):
    class Mine(type(pcgrl.get_problem("maze"))):
        name = "mine"

    for number, game in enumerate((Mine(), EXAMPLES / "crypt.toml")):
        run = pcgrl.train(game, steps=128, out=tmp_path / str(number), settings=TINY)
        assert '"symmetric": false' in (run.path / "config.json").read_text()


@pytest.mark.parametrize(
    "options", [{"representation": "patch"}, {"init_from": "maze"}, {"network.middleware": "dense"}]
)
def test_it_is_refused_where_it_cannot_act(tmp_path, options):
    with pytest.raises(pcgrl.InputError, match="symmetric would have no effect"):
        pcgrl.train("maze", steps=128, out=tmp_path, settings={"symmetric": True, **options})
