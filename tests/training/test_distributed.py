"""One training over two real processes, which find each other as under torchrun."""

import contextlib
import json
import signal
import socket

import pandas as pd
import pytest
from stable_baselines3.common.monitor import load_results
from torch.distributed import TCPStore

import pcgrl
from pcgrl import InputError
from pcgrl.training import load_model
from tests.conftest import start_python, wait_until
from tests.training.test_damaged_runs import assert_score_reproduces

# The command, and then a hash of this worker's own weights.
WORKER = """
import hashlib, pathlib, sys
from pcgrl.cli import main
from pcgrl.training import learning
from pcgrl.training.callbacks import checkpoints
checkpoints.SAVE_SECONDS, made, make = 0.5, [], learning.Learner._make_ppo
learning.Learner._make_ppo = lambda *arguments: made.append(make(*arguments)) or made[-1]
code = main(["train", *sys.argv[1:]])
threads = [each.read_text() for each in pathlib.Path("/proc/self/task").glob("*/comm")]
assert code or not any("gloo" in name for name in threads), "they may abort the exit"
weights = made[-1].policy.parameters_to_vector() if made else b""
print(hashlib.sha256(weights).hexdigest())
sys.exit(code)
"""
HOOK = """
import pcgrl
class Count(pcgrl.Hooks):
    def after_episode(self, step):
        step.report("ended", 1, "sum")
"""


@contextlib.contextmanager
def workers(*arguments, **options):
    """The test stands in for torchrun, whose own store would listen on every address."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    store = TCPStore(
        "127.0.0.1", port, is_master=True, wait_for_workers=False,
        master_listen_fd=listener.detach(),
    )  # fmt: skip
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    env = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(store.port), "WORLD_SIZE": "2"}
    env |= {"TORCHELASTIC_USE_AGENT_STORE": "True", "GLOO_SOCKET_IFNAME": loopback}
    with contextlib.ExitStack() as stack:
        team = []
        for rank in "01":
            process = start_python("-c", WORKER, *arguments, env=env | {"RANK": rank}, **options)
            team.append(stack.enter_context(process))
            stack.callback(process.kill)
        yield team


def finish(team):
    """Each worker's output. They must succeed, with the same weights."""
    outputs = [process.communicate(timeout=300) for process in team]
    assert [process.returncode for process in team] == [0, 0], outputs
    assert outputs[0][0].split()[-1] == outputs[1][0].split()[-1]
    return outputs


def saved_steps(run):
    with contextlib.suppress(OSError):
        return json.loads((run / "latest/model.json").read_text())["steps"]
    return 0


@pytest.mark.slow
def test_two_workers_learn_as_one_does(tmp_path):
    (tmp_path / "mine.py").write_text(HOOK)
    arguments = "zelda", "--steps", 81_920, "--set", "evaluations=1", "--out", "two"
    with workers(*arguments, "--set", "hooks=mine.py:Count", cwd=tmp_path) as team:
        (first, _), (second, said) = finish(team)
    assert (first.split()[0], len(second.split())) == ("two", 1)
    assert "Trained" not in said

    run = tmp_path / "two"
    episodes, progress = load_results(run / "monitor"), pd.read_csv(run / "progress.csv")
    assert set(episodes["rank"]) == set(range(128))
    assert len(episodes) == progress["time/episodes"].iloc[-1] == progress["stats/ended"].sum()
    assert 0.9 * 81_920 < episodes["l"].sum() <= load_model(run).steps == 81_920
    by_worker = [episodes[episodes["rank"] == rank]["r"].tolist() for rank in (0, 64)]
    assert by_worker[0] != by_worker[1]
    assert len(list(run.glob("events.*"))) == 1

    as_with_hooks = {"evaluations": 1, "algorithm": "ppo"}
    alone = pcgrl.train("zelda", steps=81_920, out=tmp_path / "one", settings=as_with_hooks)
    assert assert_score_reproduces(run) > alone.best_score - 0.15 > 0.3


@pytest.mark.slow
def test_two_workers_imitate_and_then_go_on_to_ppo(tmp_path):
    arguments = "zelda", "--steps", 30_000, "--set", "evaluations=1", "--out", "two"
    with workers(*arguments, "--set", "imitation.share=0.5", cwd=tmp_path) as team:
        finish(team)
    progress = pd.read_csv(tmp_path / "two/progress.csv")
    assert progress[["train/imitation_loss", "train/clip_fraction"]].notna().any().all()
    assert load_model(tmp_path / "two").score > 0.7
    # Of both workers: 64 for each step of the first half, and of up to two more rollouts.
    assert 64 * 15_000 <= progress["time/tried_edits"].iloc[-1] <= 64 * (15_000 + 2 * 2048)


@pytest.mark.slow
def test_a_killed_worker_ends_the_job_and_it_resumes(tmp_path):
    run = tmp_path / "run"
    small = "--envs", 8, "--set", "eval_episodes=4", "--out", run
    with workers("sokoban", "-r", "turtle", "--time", "1h", *small) as (first, second):
        wait_until(lambda: saved_steps(run) or first.poll() is not None, 300)
        second.kill()
        _, err = first.communicate(timeout=120)
    assert first.returncode == 1
    assert "worker 0 of 2 lost contact" in err
    assert "Traceback" not in err

    steps = saved_steps(run)
    with workers("sokoban", "-r", "turtle", "--resume", *small) as team:
        wait_until(lambda: saved_steps(run) > steps or team[0].poll() is not None, 300)
        team[1].send_signal(signal.SIGINT)
        assert "Interrupted and saved" in finish(team)[0][1]
    progress = pd.read_csv(run / "progress.csv")
    assert progress["time/total_timesteps"].is_monotonic_increasing
    assert len(load_results(run / "monitor")) == progress["time/episodes"].iloc[-1]

    more = saved_steps(run) + 1280  # and one process can finish what two began
    assert pcgrl.train("sokoban", "turtle", out=run, resume=True, steps=more).steps >= more


@pytest.mark.parametrize(
    ("rank", "size", "message"), [("0", "3", "cannot share envs=8"), ("2", "2", "do not name")]
)
def test_a_team_that_cannot_work_is_refused(monkeypatch, tmp_path, rank, size, message):
    env = {"RANK": rank, "WORLD_SIZE": size, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": "0"}
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message):
        pcgrl.train("maze", envs=8, steps=128, out=tmp_path)
