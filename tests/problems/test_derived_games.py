"""A subclass, an extension and a renamed copy keep what their game has."""

from dataclasses import replace

import numpy as np
import pytest

import pcgrl
from pcgrl import InputError, Metric, Problem, Range, Tile
from pcgrl.core.problem import variant
from pcgrl.engine import Task
from pcgrl.envs.legacy import make_task
from pcgrl.generation.accept.fairness import must_be_fair
from pcgrl.kernels.streams import seeded_streams
from pcgrl.training.config.presets import preset
from tests import plain


def subclass(game, **members):
    return type("Mine", (type(pcgrl.get_problem(game)),), {"name": "mine", **members})()


def extension(game):
    return pcgrl.extend(game, "mine", {Metric("corner"): lambda grid: int(grid[0, 0])})


def renamed(game):
    return pcgrl.get_problem(game).changed(name="mine")


derived = pytest.mark.parametrize("derive", [subclass, extension, renamed])


@derived
def test_it_trains_with_its_games_settings(derive):
    settings = preset(Task.create(derive("sokoban"), "narrow"))
    assert (settings["goal_reward"], settings["network.view"]) == (30, "level")
    assert preset(Task.create(derive("sidescroller"), "turtle"))["edit_cost"] == 0.03


@derived
def test_it_reads_the_collections_of_its_game(derive, tmp_path):
    for game, text, rows in [
        ("zelda", "wwwww\nwA+gw\nw123w\n", ["#####", "#@kD#", "#bxs#"]),
        ("sidescroller", "-?S-o\n-E-<>\nXXXXX\n", [".?B.c", ".e.TT", "#####"]),
        ("sokoban", "6#\n#@ $.#\n6#\n", ["######", "#@-$.#", "######"]),
    ]:
        (tmp_path / "a.txt").write_text(text)
        assert pcgrl.read_levels(derive(game), tmp_path / "a.txt")[0].rows == rows


def test_one_with_another_tile_is_read_in_its_own_characters(tmp_path):
    game = subclass("sokoban", tiles=(*pcgrl.get_problem("sokoban").tiles, Tile("ice", "i")))
    (tmp_path / "a.txt").write_text("@i$.\n")
    assert pcgrl.read_levels(game, tmp_path / "a.txt")[0].rows == ["@i$."]
    with pytest.raises(InputError, match="holds sokoban levels"):
        pcgrl.write_levels(pcgrl.read_levels(game, tmp_path / "a.txt"), tmp_path / "a.xsb")


@derived
def test_it_is_made_fair_and_takes_gym_pcgrls_options(derive):
    assert must_be_fair(derive("dungeon"), None, is_repair=False)
    task = make_task(derive("zelda"), "wide", {"target_path": 23})
    assert task.problem.goal(task.size)["path_length"] == Range(23)


@derived
def test_its_large_levels_come_from_the_builder(derive):
    [level] = pcgrl.generate(derive("maze"), size="40x30", seed=0, method="search")
    assert "builder" in level.details["method"]
    assert plain.metrics("maze", level.rows)["path_length"] >= 122


def test_a_subclass_with_starts_of_its_own_is_not_built_over():
    game = subclass("maze", starts=pcgrl.starts.Walls())
    [level] = pcgrl.generate(game, size="22x22", targets={"path_length": "30.."}, seed=0)
    assert "builder" not in level.details["method"]


def test_a_builders_step_draws_as_any_starts_do():
    game = variant(pcgrl.get_problem("maze"), asked={"path_length": Range(40, 60)})
    grids = np.zeros((3, 12, 12), np.uint8)
    locks = np.zeros(grids.shape, bool)
    locks[2, 5] = True
    game.builder.steps[-1].draw(game, grids, locks, seeded_streams(0, 0, 3), np.array([1, 2]))
    assert not grids[0].any()
    assert 40 <= plain.metrics("maze", game.write_rows(grids[1]))["path_length"] <= 60
    assert grids[2].any()
    assert not grids[2, 5].any()


def test_a_game_that_has_only_the_name_of_a_built_in_one_gets_nothing_of_it():
    game = subclass("maze", name="sokoban")
    of_maze = preset(Task.create("maze", "wide"))
    del of_maze["symmetric"]  # which no subclass takes, since its goal may have a direction
    assert preset(Task.create(game, "wide")) == of_maze


def test_an_extension_has_every_member_of_its_base_that_its_metrics_do_not_change():
    own = {"name", "metrics", "metric_names", "metrics_at", "goal", "parse_targets", "measure"}
    own |= {"measure_level", "explain", "record", "changed", "file", "is_built_in", "designer"}
    own |= {"hidden_metrics", "tuning", "begin", "move", "solve"}  # these three call the base
    own |= {"explorer_planes", "fractional_metrics", "new_values", "named_values"}  # of others
    marks = {name: object() for name in dir(Problem) if name[0] != "_" and name not in own}
    game = extension("zelda")
    game.base = game.base.changed(**marks)
    assert {name: getattr(game, name) for name in marks} == marks
    changed = extension("zelda").changed(state_cap=7, side_view=True)
    assert (changed.base.state_cap, changed.base.side_view) == (7, True)
    assert not pcgrl.get_problem("zelda").side_view


def test_a_small_block_of_attempts_does_not_make_the_rules_slow():
    maze = pcgrl.get_problem("maze")
    few = maze.changed(tuning=replace(maze.tuning, attempts_at_once=4))
    assert "imitation.tries" not in preset(Task.create(few, "wide"))
    assert preset(Task.create(extension("maze"), "wide"))["imitation.tries"] == 16
