"""Training a guide: its lessons, its gradients, and its run folder."""

import json
import multiprocessing

import numpy as np
import pytest
import safetensors.numpy
import torch

import pcgrl
from pcgrl import InputError
from pcgrl.engine import Task
from pcgrl.evaluation.plots import read_episodes, read_progress
from pcgrl.models.guide import general_guide, load_guide
from pcgrl.models.guide_network import guidance_of
from pcgrl.problems import get_problem
from pcgrl.problems.guiding import guide as g
from pcgrl.problems.guiding.choosing import offer, wanted
from pcgrl.problems.guiding.inputs import PLANES, TRAITS
from pcgrl.training.guiding.__main__ import main
from pcgrl.training.guiding.config import is_guided
from pcgrl.training.guiding.family import drawn_game
from pcgrl.training.guiding.learner import GuideLearner, first_weights
from pcgrl.training.guiding.lessons import lesson_in
from pcgrl.training.guiding.practice import practise
from pcgrl.training.guiding.trunk import by_torch
from pcgrl.training.process_group import ProcessGroup
from tests.conftest import EXAMPLES, ROOT, files_under

TOMB = EXAMPLES / "tomb.py"
DEVICE = "cuda" if torch.cuda.is_available() else "cpu:0"  # which also takes torch's layers


def test_a_lesson_prices_each_look_by_what_its_start_went_on_to_cost():
    trace = g.new_trace((1, 2), 2, 4)
    trace.begins[:4] = 1, 0, 1, 1
    trace.tries[:5] = [  # look, changes, gain, cost, outcome
        (0, 1, -3, 10, g.WORSE), (0, 2, 0.41, 20, g.KEPT), (1, 1, 0, 30, g.GOOD),
        (2, 1, 0, 15, g.KEPT), (3, 1, 0, 25, g.WORSE),
    ]  # fmt: skip
    trace.counts[:3] = 4, 5, 6
    trace.hopes[:4] = 0.1, 0.6, 0, 0.9
    lesson = lesson_in(trace, 2)
    assert lesson.hopes == pytest.approx([1 - 0.6, 1 - 0.3, -0.15, -0.25])
    assert lesson.labels[:, 0] == pytest.approx([0, 0.4, 1, 0, 0])
    priced = lesson.priced()
    assert priced.labels[:, 0] == pytest.approx([0, 0.3 * 0.4 + 0.5, 0.3 + 0.4, 0, 0])
    assert lesson.first_tries.tolist() == [0, 2, 3, 4, 5]
    assert lesson.first_changes.tolist() == [0, 1, 3, 4, 5, 6]
    # The last start was cut short, and is no episode.
    assert lesson.episodes == pytest.approx(np.array([(1, 0.4, 3, 2), (0, -0.15, 1, 1)]))


def test_drawn_games_differ_and_have_no_held_out_mechanic():
    texts = [json.dumps(drawn_game(seed).record()) for seed in range(90)]
    assert not any("wall_jump" in text for text in texts)
    for word in ("held_by", "toggled_by", "slippery", "teleport", "dash", "air_jumps"):
        assert 0 < sum(word in text for text in texts) < 60


@pytest.mark.parametrize(
    ("game", "given", "expected"),
    [
        (TOMB, {}, True),
        (TOMB, {"time": 5, "threads": 1, "size": "14x10"}, True),
        (TOMB, {"representation": "wide"}, False),
        (TOMB, {"ppo": {"gamma": 0.9}}, False),
        (TOMB, {"algorithm": "ppo"}, False),
        (EXAMPLES / "ice.py", {}, False),
        (EXAMPLES / "ice.py", {"algorithm": "guided"}, True),
        (EXAMPLES / "vault.toml", {}, False),
        ("zelda", {}, False),
    ],
)
def test_a_guide_is_trained_where_the_goal_takes_search(game, given, expected):
    assert is_guided(get_problem(game), given, None) == expected


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("maze", {"settings": {"algorithm": "guided"}}, "maze has none"),
        (TOMB, {"settings": {"algorithm": "guided", "ppo.gamma": 0.9}}, "ppo is for a policy"),
        (TOMB, {"settings": {"guide.replai": 2}}, "guide.replay"),
        (TOMB, {"device": "cuda:99"}, "not available"),
    ],
)
def test_a_setting_that_cannot_act_is_refused(tmp_path, game, options, message):
    with pytest.raises(InputError, match=message):
        pcgrl.train(game, out=tmp_path / "run", **options)
    assert not files_under(tmp_path)


def test_a_guide_of_the_first_format_ignores_the_traits_that_came_later():
    folder = ROOT / "tests" / "fixtures" / "first-guide"
    old, new = safetensors.numpy.load_file(*folder.glob("weights-*")), load_guide(folder).weights
    stem, tiles = "trunks.0.embedders.map.weight", new["tiles.weight"].reshape(16, 2, TRAITS)
    assert (new[stem][:, : PLANES + 14] == old[stem]).all()
    assert (tiles[..., :14].reshape(16, -1) == old["tiles.weight"]).all()
    assert not (new[stem][:, PLANES + 14 :].any())
    assert not (tiles[..., 14:].any())


@pytest.mark.slow
def test_torch_and_our_kernels_find_the_same_gradients_in_levels_of_two_sizes(monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    guide, random = general_guide(), np.random.default_rng(0)
    tasks = (Task.create(TOMB, starts="generate", size=size) for size in ("14x10", "11x12"))
    lessons = (practise(task, guide.guidance, 0, lambda _: False, 0.1)[0] for task in tasks)
    batch = [lesson.some(random, 8) for lesson in lessons]
    ours, other = GuideLearner(guide.weights), GuideLearner(guide.weights, device=DEVICE)
    assert ours.trunk is not by_torch is other.trunk
    assert ours.backward(batch) == pytest.approx(other.backward(batch), rel=1e-4)
    for name, weights in ours.tensors.items():
        theirs = other.tensors[name].grad.cpu()
        assert 0 <= (weights.grad - theirs).norm() < 0.01 * theirs.norm()


@pytest.mark.slow
def test_processes_collect_lessons_for_the_general_guide(monkeypatch, tmp_path):
    monkeypatch.setattr("pcgrl.training.guiding.course._TEST_GAMES", 1)
    monkeypatch.setattr("pcgrl.training.guiding.collecting._ROUNDS_AHEAD", 0)
    main(str(tmp_path), "steps=1", "threads=2", f"device={DEVICE}")
    guide = load_guide(tmp_path / "latest")
    assert guide.steps > 100
    assert guide.weights["outcome.weight"].any()
    assert not multiprocessing.active_children()


def ranked_well(learner, lesson, monkeypatch):
    """Checks that the tries which it likes best gained far more, and returns what it foretold."""
    told, real = [], learner._outcomes
    monkeypatch.setattr(learner, "_outcomes", lambda *given: told.append(real(*given)) or told[0])
    learner.backward([lesson.all()])
    foretold = told[0].detach().numpy()
    worst, _, best = np.array_split(lesson.labels[foretold[:, 0].argsort(), 0], 3)
    assert best.mean() > 3 * worst.mean()
    return foretold


@pytest.mark.slow
def test_the_general_guide_foretells_gains_in_a_game_that_it_never_saw(monkeypatch):
    task, untrained = Task.create(TOMB, starts="generate"), first_weights(0)
    lesson, _ = practise(task, guidance_of(untrained), 0, lambda _: False, 2)
    ranked_well(GuideLearner(general_guide().weights), lesson, monkeypatch)


@pytest.mark.slow
def test_a_new_guide_learns_to_foretell_gains_and_its_kernels_agree(monkeypatch):
    task = Task.create(TOMB, starts="generate", size="14x10")
    learner, random = GuideLearner(first_weights(0)), np.random.default_rng(0)
    untrained = guidance_of(first_weights(0))
    *lessons, held_out = (practise(task, untrained, seed, lambda _: False)[0] for seed in range(11))
    for step in range(300):
        learner.backward([lessons[step % 10].some(random, 64)])
        learner.step(0.015 * (1 - step / 300), ProcessGroup())
    foretold = ranked_well(learner, held_out, monkeypatch)

    guide = g.new_guide(guidance_of(learner.weights), (10, 14), len(task.problem.tiles), 0)
    seen, traits = held_out.maps[0], held_out.traits[0]
    guide.planes[:], guide.traits[:] = seen[..., :PLANES].reshape(-1, PLANES), traits
    guide.numbers[:], guide.marks[g.IS_DUE] = held_out.numbers[0], 1
    grid = (seen[..., None, PLANES:] == traits).all(axis=3).argmax(axis=2).astype(np.uint8)
    wanted(guide, grid)
    cells, olds, news = held_out.changes[: held_out.first_changes[1]].T
    trial = grid.copy()
    grid.flat[cells], trial.flat[cells] = olds, news
    score = offer(guide.head, guide.pool, guide.marks, guide.habits, grid, trial)
    expected = (foretold[0] - learner.weights["outcome.bias"]) @ [1, 0, -1]
    assert score == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_a_run_is_logged_resumed_and_used(cli, tmp_path):
    game, run = str(EXAMPLES / "tomb.toml"), tmp_path / "run"
    options = "--size", "14x10", "--threads", "1", "--set", "evaluations=1", "--steps", "1500"
    assert "of search's solver work" in cli("train", game, *options, "--out", "run").err
    first, episodes = load_guide(run / "latest"), len(read_episodes(run))
    cli("train", game, "--config", "run/config.json", "--out", "again")
    again, general = load_guide(tmp_path / "again" / "latest").weights, general_guide().weights
    assert all((first.weights[name] == again[name]).all() for name in again)
    assert any((first.weights[name] != general[name]).any() for name in general)

    assert "is complete" in cli("train", "run", "--resume").err
    assert "cannot resume" in cli("train", "run", "--resume", "--seed", "3").err
    cli("train", "run", "--resume", "--steps", str(first.steps + 1), "--device", DEVICE)
    steps = load_guide(run / "latest").steps
    assert steps > first.steps >= 1500
    moved = json.loads((run / "config.json").read_text()) | {"device": "cuda:99"}
    (run / "config.json").write_text(json.dumps(moved))
    cli("train", "run", "--resume", "--steps", str(steps + 1))
    assert load_guide(run / "latest").steps > steps
    assert len(read_episodes(run)) > episodes
    assert read_progress(run)["time/total_timesteps"].is_monotonic_increasing
    cli("plot", "run", "--out", "curves.png")

    (level,) = pcgrl.generate(run, 1, seed=0)
    assert (level.details["method"], str(level.size), level.goal_met) == ("guided", "14x10", True)
    report = json.loads(cli("evaluate", "run", "--episodes", "3", "--json").out)
    assert report["guided"]["levels"] == report["search"]["levels"] == 3
    assert "solver calls per level" in cli("evaluate", "run", "--episodes", "1").out
    assert "is a guide" in cli("generate", "run", "--method", "policy", "--out", "a.txt").err

    (weights,) = (run / "best").glob("weights-*")
    weights.write_bytes(weights.read_bytes()[:-4])
    assert "is damaged" in cli("generate", "run", "--out", "a.txt").err
