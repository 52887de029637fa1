"""`check`, the reward, the monitor, `evaluate` and `generate` agree on which levels are good."""

import math
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pcgrl
from pcgrl import InputError, Level, Metric, PlayState, Range, Size, Tile, get_problem
from pcgrl.engine import Engine, Task
from pcgrl.engine.rollout import rollout
from pcgrl.evaluation.baselines import RandomPolicy
from pcgrl.evaluation.plots import read_episodes
from pcgrl.problems import PROBLEMS
from pcgrl.training import load_model
from tests.conftest import EXAMPLES, TINY

TILES = """
[tiles]
floor = { char = ".", start = 0.6 }
wall  = { char = "#", start = 0.4, blocks = true }
hero  = { char = "@", count = 1 }
exit  = { char = "E", count = 1 }
coin  = { char = "$", start = 0.05 }
lava  = { char = "^", deadly = true }
"""
ROUTE = 'route = {{ kind = "route", through = ["hero", "exit"]{} }}\n'


@pytest.fixture
def game(tmp_path):
    def write(metrics, top="", tiles=TILES):
        path = tmp_path / "mine.toml"
        path.write_text(f'size = "6x5"\n{top}\n{tiles}\n[metrics]\n{metrics}')
        return path

    return write


class Corridor(pcgrl.Game):
    """None of its metrics shows whether it can be won."""

    name, default_size, moves = "corridor", Size(5, 1), {"r": "right"}
    tiles = (Tile("floor", ".", start=0.6), Tile("wall", "#", start=0.4, solid=True))
    metrics = (Metric("balance", Range(-5, 5), scales_with="area"),)

    def measure_grid(self, grid):
        return {"balance": int(grid.sum()) - 3}

    def begin(self, grid):
        return PlayState(0, 0)

    def move(self, grid, state, move):
        if grid[0, state.x + 1]:
            return state
        return PlayState(state.x + 1, 0, "won" if state.x + 2 == grid.shape[1] else "playing")


def assert_engine_agrees(problem, **options):
    """After each random edit, with a level that is measured and solved by itself."""
    engine = Engine(Task.create(problem, budget=0.3, starts="generate", **options), 24)
    engine.seed(1)
    engine.reset()
    seen = set()
    for rows in rollout(engine, RandomPolicy()):
        for row in rows:
            level = Level(engine.task.problem, engine.grids[row], engine.task.targets)
            assert engine.goal_met[row] == level.goal_met == engine.level(row).goal_met
            assert engine.terms[row, -1] == 10 * level.goal_met
            assert engine.rewards[row] == pytest.approx(engine.terms[row].sum())
            seen.add((bool(level.missed), level.goal_met))
    return seen


@pytest.mark.parametrize(
    "rest", [', target = "..45"', ', target = "0..45"', ', target = ".."', ", in_goal = false"]
)
def test_a_level_with_no_win_is_no_success_whatever_the_routes_range(game, rest):
    assert {met for _, met in assert_engine_agrees(game(ROUTE.format(rest)))} == {True, False}


def test_a_game_with_no_metric_for_its_win_still_needs_one():
    assert {(False, False), (False, True)} <= assert_engine_agrees(Corridor())


@pytest.mark.parametrize("problem", sorted(set(PROBLEMS) - {"sidescroller"}))
@pytest.mark.parametrize("wanted", ["..", "0..", "..30"])
def test_opening_every_range_leaves_the_need_for_a_win(problem, wanted):
    rules = get_problem(problem)
    targets = dict.fromkeys(rules.metric_names, (None, None)) | {rules.win_metric: wanted}
    engine = Engine(Task.create(rules, targets=targets, size="4x3", starts="noise"), 200)
    engine.seed(0)
    engine.reset()
    for row in engine.all_rows:
        level = engine.level(row)
        assert engine.goal_met[row] == level.goal_met == bool(level.solution)
    assert not engine.goal_met.all()


def test_a_gym_pcgrl_goal_of_zero_still_needs_a_win():
    env = gymnasium.make("sokoban-wide-v0", width=4, height=1, min_solution=0)
    env.reset(options={"level": ["@.$-"]})
    assert not env.step([3, 0, 1])[4]["is_success"]


def test_the_monitor_counts_no_unplayable_level(game, tmp_path):
    mine = game(ROUTE.format(', target = "..45"'))
    episodes = read_episodes(pcgrl.train(mine, steps=512, out=tmp_path / "r", settings=TINY).path)
    assert set(episodes["success"]) == {0, 1}
    assert (episodes["success"] <= (episodes["route"] > 0)).all()


def test_a_distance_with_no_way_is_not_a_short_one(game):
    near = 'near = { kind = "nearest", from = "hero", to = "coin", target = "..3" }'
    rules = get_problem(game(ROUTE.format("") + near))
    assert Level.from_rows(rules, ["E@$..."] + ["######"] * 4).goal_met
    assert Level.from_rows(rules, ["E@#$.."] + ["######"] * 4).missed == ["near"]


def test_a_route_that_visits_a_tile_twice_running_steps_off_it(game):
    rules = get_problem(game('route = { kind = "route", through = ["hero", "exit", "exit"] }'))
    level = Level.from_rows(rules, "@.E")
    assert level.metrics["route"] == len(level.solution) == 4


def test_an_episodes_last_level_is_searched_as_far_as_check_searches():
    rows = ["@----", "-$$--", "-----", "---..", "-----"]
    env = gymnasium.make("sokoban-wide-v0", solver_power=5, min_solution=5, budget=0.04)
    assert env.reset(options={"level": rows})[1]["metrics"]["solution_length"] == 0
    _, _, ended, _, info = env.step([4, 0, 1])
    assert (ended, info["is_success"], env.level.goal_met) == (True, True, True)
    assert info["metrics"] == env.level.metrics


@pytest.mark.parametrize("seed", [0, 1, 2**64 - 1])
def test_no_env_draws_the_starts_that_evaluate_holds_out(tmp_path, seed):
    out = tmp_path / "held.jsonl"
    pcgrl.evaluate("binary", episodes=40, seed=seed, budget=0.01, levels=out, baselines=False)
    held = [level.details["start"] for level in pcgrl.read_levels("binary", out)]
    held = {"".join(rows) for rows in held if 40 < "".join(rows).count("#") < 150}
    batch = gymnasium.make_vec("binary-wide-v0", 64)
    grids = np.concatenate([batch.reset(seed=seed)[0]["map"], batch.reset()[0]["map"]])
    assert held
    assert not held & {"".join(get_problem("binary").write_rows(grid)) for grid in grids}


def test_rewards_replace_the_terms_that_only_help_our_own_weights():
    def reward(**weights):
        env = gymnasium.make("binary-wide-v0", width=9, height=1, budget=1, rewards=weights)
        env.reset(options={"level": ["....#...#"]})
        return env.step([7, 0, 1])[1]

    assert reward() == pytest.approx(0.7)
    assert reward(regions=5, path_length=1) == 0
    assert reward(regions=5, stray_cells=2) == 2


def extended(base):
    return pcgrl.extend(base, "more", {Metric("corner", Range(0, 9)): lambda grid: grid[0, 0]})


@pytest.mark.parametrize("starts", [{}, {"starts": "noise"}])
def test_gym_pcgrls_options_act_on_an_extended_game(starts):
    options = {"probs": {"bat": 1e9}, "target_path": 7, "rewards": {"path-length": 4}} | starts
    env = gymnasium.make("zelda-wide-v0", problem=extended("zelda"), **options)
    assert (env.reset(seed=0)[0]["map"] == 5).all()
    assert env.level.goal["path_length"] == Range(7)
    assert env.engine.weights[6] == 4
    assert gymnasium.make("sokoban-wide-v0", problem=extended("sokoban"), solver_power=9).reset()
    assert get_problem("zelda").tiles[5].start == 0.02


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("maze", {"probs": {"solid": 1}, "starts": "task"}, "starts of noise"),
        ("sokoban", {"rewards": {"pushes": 1}}, "give pushes a range"),
        ("zelda", {"target_path": 5, "targets": {"path_length": 9}}, "not both"),
    ],
)
def test_an_option_that_could_not_act_is_refused(problem, options, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make(f"{problem}-wide-v0", **options)


def test_regions_are_known_by_their_kind_and_not_their_name(game):
    parted = [".~#~~~", "~~#~~~", "~~#~~~", "~~#~~~", "~~#~~."]
    counted = game(ROUTE.format("") + 'regions = { kind = "count", tiles = "coin", target = 0 }')
    assert pcgrl.generate(counted, keep=parted, seed=0)[0].metrics["regions"] == 0
    with pytest.raises(InputError, match="part the level into 2"):
        pcgrl.generate(game(ROUTE.format("") + 'rooms = { kind = "regions" }'), keep=parted)


def test_a_kept_tile_that_kills_is_no_region(game):
    sealed = ["^#~~~~", "#~~~~~", "~~~~~~", "~~~~~~", "~~~~~."]
    mine = game(ROUTE.format("") + 'rooms = { kind = "regions" }')
    assert pcgrl.generate(mine, keep=sealed, seed=0)[0].metrics["rooms"] == 1


def test_the_options_of_one_call_do_not_reach_later_models(tmp_path):
    rules = Corridor()
    run = pcgrl.train(rules, steps=128, out=tmp_path / "run", settings=TINY).path
    pcgrl.generate(run, keep=["~.~~~"], seed=0)
    pcgrl.generate(run, tiles={"floor": 7, "wall": 8}, seed=0)
    gymnasium.make("maze-wide-v0", problem=rules, probs={"wall": 9}).adjust_param(budget=0.5)
    assert load_model(run).task.problem is rules


ENDS = st.none() | st.integers(-(10**14), 10**14)


@given(ENDS, ENDS)
def test_any_range_reads_back_from_its_text(low, high):
    if None not in (low, high) and low > high:
        low, high = high, low
    wanted = Range(low, high)
    assert Range.parse(str(wanted)) == Range.parse((low, high)) == wanted
    assert pickle.loads(pickle.dumps(wanted)) == wanted
    assert wanted.holds(0) == ((low is None or low <= 0) and (high is None or high >= 0))


@pytest.mark.parametrize("bad", ["", "-", "--5", "5..-5", (1.5, 2), (math.nan, 1), 10**400, True])
def test_what_is_no_range_is_refused(bad):
    with pytest.raises(InputError, match="range"):
        Range.parse(bad)


def test_negative_and_open_ranges_scale_and_are_stored(tmp_path):
    assert Corridor().goal(Size(10, 1)) == {"balance": Range(-10, 10)}
    report = pcgrl.evaluate(Corridor(), episodes=20, targets={"balance": "-3..-3"})
    assert report["near_rate"] == report["hit_rate"] > 0
    targets = {"regions": Range(None, None), "path_length": Range(-5, 5)}
    made = pcgrl.generate("maze", 5, size="5x5", targets=targets, out=tmp_path / "a.jsonl", seed=0)
    assert max(level.metrics["regions"] for level in made) > 1
    assert all(level.goal_met for level in pcgrl.read_levels("maze", tmp_path / "a.jsonl"))
    settings = TINY | {"targets": targets}
    run = pcgrl.train("maze", steps=128, out=tmp_path / "run", settings=settings)
    assert load_model(run.path).task.targets == targets


def plain_reachable(rules, rows):
    """Per cent of the coins on which some winning play stands, by the game's move alone."""
    grid = Level.from_rows(rules, rows).grid
    coins = {(x, y) for y, row in enumerate(rows) for x, char in enumerate(row) if char == "$"}

    def onward(first):
        seen, waiting = {first}, [first]
        for state in waiting:
            for move in rules.moves if state.outcome == "playing" else ():
                if (after := rules.move(grid, state, move)) not in seen:
                    seen.add(after)
                    waiting.append(after)
        return seen

    touched = {
        state[:2]
        for state in onward(rules.begin(grid))
        if state[:2] in coins and any(each.outcome == "won" for each in onward(state))
    }
    return 100 * len(touched) // len(coins) if coins else 100


LOOT = 'loot = { kind = "reachable", tiles = "coin" }'


@pytest.mark.parametrize(
    ("top", "rows", "per_cent"),
    [
        ("", ["@.$.E", "#####", "$#$##"], 33),
        ("", ["@.E.$"], 0),  # the play has ended by then
        ("", ["$^@$E"], 50),
        ("", ["@.#.E"], 100),
        ("", ["@$#.E"], 0),
        ('movement = "platformer"', ["@...E", "##.##", "##.##", "##.##", "##$##"], 0),
        ('movement = "platformer"', ["@...E", "##$##"], 100),
    ],
)
def test_reachable_on_drawn_levels(game, top, rows, per_cent):
    rules = get_problem(game(ROUTE.format("") + LOOT, top))
    assert Level.from_rows(rules, rows).metrics["loot"] == per_cent


@pytest.mark.parametrize("kind", ["walk", "platformer", "maze"])
def test_reachable_matches_a_plain_search(game, kind):
    tiles = TILES + 'key = { char = "k" }\ndoor = { char = "D", opened_by = "key" }'
    top = f'movement = "{kind}"' * (kind != "maze")
    rules = get_problem(game(ROUTE.format("") * (kind != "maze") + LOOT, top, tiles))
    rng, values = np.random.default_rng(0), set()
    for _ in range(60):
        cells = rng.choice(list("......##$$^kD"), 30)
        cells[rng.choice(30, 2, replace=False)] = ["@", "E"]
        rows = ["".join(row) for row in cells.reshape(5, 6)]
        values.add(value := Level.from_rows(rules, rows).metrics["loot"])
        assert value == plain_reachable(rules, rows), rows
    assert len(values) > 5


def test_the_starter_game_keeps_its_coins_in_reach(cli):
    cli("new", "mine.toml")
    for level in pcgrl.generate("mine.toml", 8, seed=0):
        assert plain_reachable(level.problem, level.rows) == 100


def test_check_keeps_the_targets_of_levels_whose_game_is_read_again(game):
    mine = game(ROUTE.format(', target = "9.."'))
    made = pcgrl.generate(mine, 3, targets={"route": "..4"}, seed=0)
    assert all(each.level.goal_met for each in pcgrl.check(mine, made))


GAMES = [*sorted(set(PROBLEMS) - {"sidescroller"}), EXAMPLES / "crypt.toml"]


@settings(max_examples=15)
@given(st.data())
def test_any_level_from_generate_passes_check_with_the_same_options(tmp_path_factory, data):
    problem = data.draw(st.sampled_from(GAMES))
    rules, out = get_problem(problem), Path(tmp_path_factory.mktemp("made"))
    width, height = (max(5, side - data.draw(st.integers(0, 3))) for side in rules.default_size)
    win = data.draw(st.sampled_from([None, "..40", "0..", "..", "9..45"]))
    targets = {rules.win_metric: win} if win else {}
    out /= "a." + data.draw(st.sampled_from(["jsonl", "txt", "csv", "npy"]))
    made = pcgrl.generate(
        problem, 3, size=(width, height), targets=targets, method="search", out=out,
        seed=data.draw(st.integers(0, 99)),
    )  # fmt: skip
    checked = [each.level for each in pcgrl.check(problem, out, targets=targets)]
    assert checked == made
    assert all(level.goal_met for level in checked)


@pytest.mark.parametrize(("game", "spelt"), [("zelda", "Zelda"), ("dungeon", "MDungeon")])
def test_a_level_keeps_its_targets_however_its_game_is_spelt(tmp_path, game, spelt):
    path = tmp_path / "a.jsonl"
    pcgrl.generate(game, targets={"enemies": 7}, method="search", size="9x9", seed=0, out=path)
    path.write_text(path.read_text().replace(f'"problem": "{game}"', f'"problem": "{spelt}"'))
    assert spelt in path.read_text()
    assert pcgrl.read_levels(game, path)[0].goal["enemies"] == Range(7, 7)


def test_check_takes_the_goal_of_a_run_and_of_its_options(cli):
    pcgrl.train("maze", steps=128, out="run", settings=TINY | {"targets": {"path_length": "2..3"}})
    Path("a.txt").write_text("...#\n####\n####\n####\n")
    assert "misses the goal" in cli("check", "maze", "a.txt").out
    assert "meets the goal" in cli("check", "run", "a.txt").out
    assert "meets the goal" in cli("check", "maze", "a.txt", "--target", "path_length=2").out
    assert "not 3" in cli("check", "run", "a.txt", "--target", "path_length=3").out
    alike = ("--target", "style_distance=0", "--like", "a.txt")
    assert "meets the goal" in cli("check", "run", "a.txt", *alike).out


def test_a_blank_row_between_tabs_is_a_row(tmp_path):
    (path := tmp_path / "a.csv").write_text("1\t\t1\n\t\t\n1\t\t1\n")
    with pytest.warns(UserWarning, match="line 2"):
        assert [level.rows for level in pcgrl.read_levels("maze", path)] == [["#.#", "...", "#.#"]]


def test_a_setting_of_thousands_of_parts_is_refused(cli):
    assert cli("train", "maze", "--set", "a." * 20_000 + "a=1").code == 2
