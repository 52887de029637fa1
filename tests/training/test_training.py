import json
import shutil
import signal
import time
from pathlib import Path

import pandas as pd
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import ConvertCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.monitor import load_results
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import pcgrl
from pcgrl import InputError
from pcgrl.engine import Engine, Task
from pcgrl.engine.rollout import rollout
from pcgrl.evaluation.plots import read_episodes
from pcgrl.evaluation.scorecard import evaluate_baseline, evaluate_policy
from pcgrl.system.claims import SavedBeside
from pcgrl.training import CheckpointCallback, EditorPolicy, FeatureVecEnv, Model, load_model
from pcgrl.training.config.overrides import build_config
from tests.conftest import EXAMPLES, TINY, files_under, start_python, wait_until


def test_a_short_training_beats_random_edits(maze_run):
    report = pcgrl.evaluate(maze_run, episodes=200)
    assert report["success_rate"] > report["baselines"]["random"]["success_rate"] + 0.5
    assert report["route_diversity"] > 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "representation", "steps"),
    [
        ("maze", "narrowmulti", 900_000),
        ("maze", "wide", 12_000),
        ("binary", "narrow", 30_000),
        ("binary", "turtle", 30_000),
        ("platformer", "wide", 30_000),
        ("ddave", "wide", 40_000),
        ("zelda", "narrowcast", 700_000),
        ("zelda", "turtlecast", 1_200_000),
        ("sokoban", "wide", 100_000),
        ("sokoban", "turtle", 100_000),
        ("dungeon", "wide", 30_000),
        ("sidescroller", "narrow", 200_000),
        (EXAMPLES / "crypt.toml", "wide", 16_000),
    ],
    ids=lambda each: getattr(each, "name", each),
)
def test_each_game_and_representation_learns_with_its_defaults(
    problem, representation, steps, tmp_path, monkeypatch
):
    monkeypatch.setattr(CheckpointCallback, "held_out_success", lambda *_: 0.0)  # scored below
    settings = {"evaluations": 1}
    run = pcgrl.train(problem, representation, steps=steps, out=tmp_path, settings=settings)
    model = load_model(run)
    task, episodes = Task.create(problem, representation, budget=0.4), 100
    if problem == "sidescroller":  # one episode that idles would take a million steps
        task, episodes = model.task.cut_at(8), 20
    # Its idle steps are dear. To cut them short can only lower the policy's score.
    played = task.cut_at(8) if representation == "narrowmulti" else task
    report = evaluate_policy(played, model, episodes=episodes, baselines=False)
    random = evaluate_baseline(task, "random", episodes)
    assert report["success_rate"] > random["success_rate"] + 0.15


def test_the_run_folder(maze_run):
    config = json.loads((maze_run / "config.json").read_text())
    assert (config["format_version"], config["budget"], config["size"]) == (1, 0.4, "14x14")
    assert len(list((maze_run / "monitor").iterdir())) == config["envs"]
    progress = pd.read_csv(maze_run / "progress.csv")
    episodes = load_results(str(maze_run / "monitor"))
    assert len(episodes) == len(read_episodes(maze_run)) == progress["time/episodes"].iloc[-1]
    assert episodes["l"].sum() <= progress["time/total_timesteps"].iloc[-1]
    rates = progress["train/learning_rate"].dropna()
    assert rates.is_monotonic_decreasing
    assert 0 < rates.iloc[-1] < rates.iloc[0] / 5
    logged = EventAccumulator(str(maze_run)).Reload().Scalars("eval/success_rate")
    scores = progress["eval/success_rate"].dropna().tolist()
    assert [event.value for event in logged] == pytest.approx(scores)
    assert load_model(maze_run).score == max(scores)
    assert load_model(maze_run / "latest").steps >= 50_000
    for name in ("best", "latest"):
        assert {path.suffix for path in (maze_run / name).iterdir()} == {".json", ".safetensors"}


def test_best_goes_by_held_out_success_in_a_users_own_script(tmp_path):
    scores = iter([0.2, 0.9, 0.4, 0.1])

    class Scripted(CheckpointCallback):
        def held_out_success(self, model):
            return next(scores)

    env = FeatureVecEnv(Task.create("maze", size="6x6"), 8)
    ppo = PPO(EditorPolicy, env, policy_kwargs=env.policy_kwargs, n_steps=8, n_epochs=1)
    ppo.set_logger(configure(str(tmp_path), []))
    ppo.learn(256, Scripted(tmp_path, evaluations=4))
    best, latest = load_model(tmp_path / "best"), load_model(tmp_path / "latest")
    assert (best.steps, best.score, latest.steps, latest.score) == (128, 0.9, 256, 0.1)


@pytest.mark.parametrize("representation", ["narrow", "turtle", "wide"])
def test_a_seed_and_a_step_count_repeat_a_run(tmp_path, representation):
    def weights(name, seed):
        run = pcgrl.train(
            "ddave", representation, steps=256, seed=seed, out=tmp_path / name, settings=TINY
        )
        return torch.cat([tensor.flatten() for tensor in load_model(run).network.parameters()])

    assert weights("a", 1).equal(weights("b", 1))
    assert not weights("c", 2).equal(weights("d", 1))


@pytest.mark.slow
def test_ctrl_c_saves_and_exits_cleanly(tmp_path):
    run = tmp_path / "run"
    with start_python("-m", "pcgrl", "train", "maze", "--time", "9m", "--out", run) as process:
        log = run / "progress.csv"
        wait_until(lambda: (log.exists() and log.stat().st_size) or process.poll() is not None)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=120)
    assert (process.returncode, out.strip()) == (0, str(run))
    assert "Interrupted and saved" in err
    assert "Traceback" not in err
    assert load_model(run / "best").steps == load_model(run / "latest").steps > 0


def test_a_timed_run_reports_progress_and_ends(tmp_path):
    seen = []
    run = pcgrl.train("maze", time="2s", out=tmp_path, settings=TINY, on_progress=seen.append)
    assert not run.interrupted
    assert seen[-1].steps == run.steps > 0
    assert seen[-1].fraction == 1


@pytest.mark.parametrize("failing_rename", [1, 2])
def test_a_failed_save_leaves_the_earlier_model(maze_run, tmp_path, monkeypatch, failing_rename):
    model, renames, rename = load_model(maze_run), [], Path.replace
    model.save(tmp_path / "model")

    def failing(source, target):
        renames.append(target)
        if len(renames) == failing_rename:
            raise OSError(28, "No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with torch.no_grad():
        next(model.network.parameters()).add_(1)
    with pytest.raises(OSError, match="No space"):
        Model(model.task, model.network, steps=1).save(tmp_path / "model")
    assert load_model(tmp_path / "model").steps == model.steps


def edit_description(**changes):
    def damage(folder):
        path = folder / "model.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return damage


def edit_weights(change):
    def damage(folder):
        (path,) = folder.glob("*.safetensors")
        path.write_bytes(change(path.read_bytes()))

    return damage


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (edit_weights(lambda data: data[:100]), "checksum"),
        (edit_weights(lambda data: data[:-1] + bytes([data[-1] ^ 1])), "checksum"),
        (lambda folder: next(folder.glob("*.safetensors")).unlink(), "No such file"),
        (lambda folder: (folder / "model.json").write_text("{"), "not valid JSON"),
        (lambda folder: (folder / "model.json").write_text("[]"), "one JSON object"),
        (lambda folder: (folder / "model.json").unlink(), "holds no model"),
        (edit_description(format_version=99), "version 99, from a newer pcgrl"),
        (edit_description(rules_version=0), "version 0 of maze's rules"),
        (edit_description(problem="os.system"), "unknown problem"),
        (edit_description(problem="ddave"), "do not fit"),
        (edit_description(network={"width": 10**9}), "network.width"),
        (edit_description(weights_sha256="../../x"), "weights_sha256"),
    ],
)
def test_a_damaged_model_is_refused(maze_run, cli, tmp_path, damage, message):
    damage(Path(shutil.copytree(maze_run / "best", tmp_path / "model")))
    before = files_under(tmp_path)
    result = cli("generate", "model", "--out", "a.txt")
    assert (result.code, len(result.err.splitlines())) == (2, 1)
    assert message in result.err
    assert files_under(tmp_path) == before


def test_later_settings_win(tmp_path):
    text = 'representation = "narrow"\r\ntime = "1m"\r\nseed = 4\r\n'
    text += "[ppo]\r\ngamma = 0.5\r\nn_epochs = 2\r\n"
    (tmp_path / "a.toml").write_bytes(text.encode("utf-8-sig"))
    config = build_config(
        tmp_path / "a.toml", {"ppo.gamma": "0.7"}, {"problem": "maze", "steps": 5}
    )
    assert (config.seed, config.ppo.gamma, config.ppo.n_epochs) == (4, 0.7, 2)
    assert (config.time, config.steps) == (None, 5)
    assert config.network.width == 128  # narrow's preset


def test_a_runs_config_can_be_used_again(maze_run):
    recorded = json.loads((maze_run / "config.json").read_text())
    assert build_config(maze_run / "config.json").model_dump().items() <= recorded.items()


def test_force_replaces_a_run_by_a_complete_one_and_nothing_else(tmp_path, monkeypatch):
    pcgrl.train("maze", steps=1, out=tmp_path / "run", settings=TINY)
    run, mine = tmp_path / "run", ("notes.txt", "best/model.onnx", "checkpoints/model.json")
    (run / "checkpoints").mkdir()
    for name in mine:
        (run / name).write_text("mine")
    before = files_under(tmp_path)
    with pytest.raises(InputError, match="already exists"):
        pcgrl.train("maze", steps=1, out=tmp_path / "run")
    with pytest.raises(InputError, match="not a run"):
        pcgrl.train("maze", steps=1, out=tmp_path, force=True)
    assert files_under(tmp_path) == before

    def train(on_progress, **length):
        return pcgrl.train(
            "ddave", out=run, settings=TINY, force=True, on_progress=on_progress, **length
        )

    def is_as_it_was():
        return all(path.read_bytes() == data for path, data in before.items() if data)

    monkeypatch.setattr("pcgrl.training.callbacks.reporting.REPORT_SECONDS", 0)
    signals = [signal.SIGTERM]
    with pytest.warns(SavedBeside, match="not complete"):
        stopped = train(lambda _: signals and signal.raise_signal(signals.pop()), steps=10**6)
    assert stopped.path == tmp_path / "run-new"
    assert load_model(stopped).task.problem.name == "ddave"
    assert is_as_it_was()

    seen = []  # what a kill would have left
    assert train(lambda _: seen.append(is_as_it_was()), steps=1).path == run
    assert set(seen) == {True}
    assert {load_model(run / each).task.problem.name for each in ("best", "latest")} == {"ddave"}
    assert [(run / name).read_text() for name in mine] == ["mine"] * len(mine)
    assert len([*run.glob("events.*"), *run.glob("best/weights-*")]) == 2
    assert sorted(tmp_path.iterdir()) == [run, stopped.path]


def test_an_own_script_replaces_earlier_models_only_at_its_end(tmp_path):
    def learn(budget):
        env = FeatureVecEnv(Task.create("maze", size="5x5", budget=budget), num_envs=2)
        ppo = PPO(EditorPolicy, env, n_steps=2, batch_size=4, policy_kwargs=env.policy_kwargs)
        budgets = []
        watcher = ConvertCallback(lambda *_: budgets.append(load_model(run).task.budget) or True)
        ppo.learn(4, [CheckpointCallback(run, episodes=1), watcher])
        return set(budgets), load_model(run / "best").task.budget

    run = tmp_path / "run"
    assert learn(0.2) == ({0.2}, 0.2)
    assert learn(0.4) == ({0.2}, 0.4)
    assert list(tmp_path.iterdir()) == [run]


def test_without_masks_a_policy_takes_actions_that_change_nothing(tmp_path):
    idle = {}
    for masks in (True, False):
        settings = TINY | {"network.masks": masks}
        run = pcgrl.train(
            "binary", size="5x5", steps=1, out=tmp_path / f"{masks}", settings=settings
        )
        engine = Engine(Task.create("binary", size="5x5"), 20, analysis=True)
        engine.reset()
        list(rollout(engine, pcgrl.load_model(run)))
        idle[masks] = (engine.steps - engine.edits).sum()
    assert idle[True] == 0 < idle[False]
    with pytest.raises(pcgrl.InputError, match="masks=true"):
        pcgrl.train("sokoban", "narrow", settings={"network.masks": 0, "network.view": "level"})


def test_a_run_on_the_cpu_clock_is_not_charged_for_waiting(tmp_path):
    settings, started = TINY | {"clock": "cpu"}, time.monotonic()
    run = pcgrl.train(
        "binary", time=0.2, out=tmp_path, settings=settings, on_progress=lambda _: time.sleep(1)
    )
    assert 0.15 < run.seconds < time.monotonic() - started - 1
