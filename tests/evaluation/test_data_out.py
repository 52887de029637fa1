"""Recorded episodes, and the metrics of many levels."""

import json

import gymnasium
import numpy as np
import pytest

import pcgrl
from tests import plain


class PerStep(pcgrl.Hooks):
    def after_edit(self, step):
        step.add_reward("time", -0.5)


def at_random(choices):
    return lambda seen: np.random.randint(choices, size=len(seen["map"]))


def test_the_arrays_are_what_an_env_gives_for_those_actions(tmp_path):
    path = tmp_path / "e.npz"
    pcgrl.record("zelda", episodes=5, out=path, observe=["metrics"])
    data, env = np.load(path, allow_pickle=False), gymnasium.make("zelda-wide-v0", budget=0.4)
    assert json.loads(str(data["about"]))["format_version"] == 1
    for number, start in enumerate(data["starts"]):
        seen, info = env.reset(options={"level": start})
        for step in np.flatnonzero(data["episode"] == number):
            assert np.array_equal(seen["map"], data["obs_map"][step])
            assert list(info["metrics"].values()) == data["obs_metrics"][step].tolist()
            seen, *result, info = env.step(data["actions"][step])
            assert result == [data[name][step] for name in ("rewards", "terminated", "truncated")]
            terms = dict(zip(data["term_names"], data["reward_terms"][step], strict=True))
            assert info["reward_terms"] == terms
        assert np.array_equal(seen["map"], data["levels"][number])
        assert plain.meets_default_goal("zelda", env.level.rows) == data["success"][number]
    assert (
        data["success"].mean()
        == pcgrl.evaluate("zelda", episodes=5, baselines=False)["success_rate"]
    )


def test_a_random_cursor_replays_exactly_and_a_changed_file_does_not(tmp_path):
    options = {"size": "5x5", "hooks": [PerStep()], "rewards": {"regions": 7}, "max_steps": 9}
    agent = pcgrl.Agent(at_random(3), "binary", "narrow", **options)
    made = pcgrl.record(agent, episodes=8, out=tmp_path / "e.npz")
    assert (made["reward_terms"][:, made["term_names"] == "time"] == -0.5).all()
    assert np.allclose(made["reward_terms"].sum(axis=1), made["rewards"])
    for hooks in ([PerStep()], []):
        levels = pcgrl.load_episodes(tmp_path / "e.npz").replay(hooks)
        assert np.array_equal([level.grid for level in levels], made["levels"])
    for name in ("streams", "rewards", "start_cursors", "actions"):
        arrays = dict(np.load(tmp_path / "e.npz"))
        arrays[name][0] += 50
        np.savez(tmp_path / "changed.npz", **arrays)
        with pytest.raises(pcgrl.InputError, match="do not replay"):
            pcgrl.load_episodes(tmp_path / "changed.npz").replay([PerStep()])


def test_starts_that_are_already_good_have_no_steps():
    agent = pcgrl.Agent(at_random(3), "maze", "narrow", size="3x3", observe=["mask"])
    episodes = pcgrl.record(agent, episodes=2, keep=["...", "##.", "..."])
    assert (episodes["lengths"].tolist(), episodes["obs_mask"].shape) == ([0, 0], (0, 3))
    assert all(level.goal_met for level in episodes.replay())


def test_other_files_are_refused(tmp_path):
    (tmp_path / "text.npz").write_text("hello")
    np.savez(tmp_path / "pickled.npz", about=np.array([{}], object))
    np.savez(tmp_path / "newer.npz", about='{"format_version": 9}')
    np.savez(tmp_path / "bare.npz", about='{"format_version": 1}')
    causes = {
        "text": "damaged",
        "pickled": "damaged",
        "newer": "newer",
        "bare": "damaged",
        "lost": "cannot read",
    }
    for name, cause in causes.items():
        with pytest.raises(pcgrl.InputError, match=f"{name}.npz.*{cause}|{cause}.*{name}"):
            pcgrl.load_episodes(tmp_path / f"{name}.npz")


def test_many_levels_are_measured_as_the_plain_rules_do():
    grids = np.random.default_rng(0).integers(2, size=(20, 5, 7))
    texts = [["".join(".#"[tile] for tile in row) for row in grid] for grid in grids]
    wanted = [plain.metrics("maze", rows) for rows in texts]
    assert pcgrl.measure("maze", grids).to_dict("records") == wanted
    mixed = [texts[0], ["..."], grids[1]]
    assert pcgrl.measure("maze", mixed)["path_length"].tolist() == [
        wanted[0]["path_length"],
        2,
        wanted[1]["path_length"],
    ]
    grids[3, 1, 2] = 9
    with pytest.raises(pcgrl.InputError, match=r"levels\[3\]: unknown tile 9 at 2,1"):
        pcgrl.measure("maze", grids)
