"""Each network and optimiser option takes effect."""

import itertools

import pandas as pd
import pytest
import torch

import pcgrl
from pcgrl import InputError
from pcgrl.engine import Engine, Task
from pcgrl.engine.features import feature_meanings, observe
from pcgrl.engine.rollout import rollout
from pcgrl.evaluation.baselines import RandomPolicy
from pcgrl.models.networks import Network
from pcgrl.training import Model, load_model
from pcgrl.training.config.overrides import build_config
from pcgrl.training.config.schema import OptimizerConfig
from pcgrl.training.optimizers import with_l2
from tests.conftest import TINY


def network(representation="wide", **settings):
    """`map__kind` stands for network.map.kind."""
    dotted = {f"network.{name.replace('__', '.')}": value for name, value in settings.items()}
    config = build_config({"problem": "ddave", "representation": representation}, dotted)
    torch.manual_seed(0)
    return Network(config.task(), config.network), config.task()


def features_for(net, task):
    engine = Engine(task, 4, analysis=True)
    engine.seed(0)
    engine.reset()
    next(rollout(engine, RandomPolicy()))
    return {
        k: torch.tensor(v) for k, v in observe(engine, engine.all_rows, net.config.sight).items()
    }


def run(net, features):
    shape = net.config.memory_shape
    return net(features, torch.full((4, *shape), 0.1) if shape else None)


def gradient(module, loss):
    parts = torch.autograd.grad(loss, list(module.parameters()), materialize_grads=True)
    return torch.cat([part.flatten() for part in parts])


def weights(run_folder):
    return torch.cat(
        [p.flatten() for p in load_model(run_folder.path / "latest").network.parameters()]
    )


COMBINATIONS = [
    (representation, kind, merger, middleware)
    for representation, kind, merger, middleware in itertools.product(
        ("wide", "turtle"),
        ("conv", "dense", "raw"),
        ("concat", "sum"),
        ("dense", "resconv", "lstm"),
    )
    if (middleware != "resconv" or kind == "conv") and (kind, merger) != ("raw", "sum")
]


@pytest.mark.parametrize(("representation", "kind", "merger", "middleware"), COMBINATIONS)
def test_every_input_and_parameter_counts(representation, kind, merger, middleware):
    net, task = network(
        representation, map__kind=kind, merger=merger, middleware=middleware,
        previous_action__kind="dense",
        cursor__kind="dense" if representation == "turtle" else "none",
    )  # fmt: skip
    features = features_for(net, task)
    output = run(net, features)
    assert (output.logits.exp() * features["mask"]).sum(dim=1).tolist() == pytest.approx([1] * 4)
    for name in net.config.sight.inputs:
        assert not run(net, features | {name: features[name].roll(1, 0)}).logits.equal(
            output.logits
        )
    ((output.logits * features["mask"]).sum() + output.values.sum()).backward()
    assert [name for name, part in net.named_parameters() if not part.grad.any()] == []
    text = "\n".join(net.describe())
    assert all(word in text for word in (kind, merger, middleware))
    assert text.endswith(f"{sum(part.numel() for part in net.parameters()):,}")


def test_sizes_follow_the_settings():
    net, _ = network(
        "narrow", map__kind="dense", map__width=9, metrics__kind="none", width=7, depth=3, view=3
    )
    shapes = [tuple(part.shape) for part in net.parameters() if part.ndim > 1]
    assert sorted(shapes) == sorted([(9, 3 * 3 * 16), (7, 9), (7, 7), (7, 7), (8, 7), (1, 7)])


def test_a_sum_and_a_concatenation_merge_as_named():
    for merger, merge in (("sum", torch.add), ("concat", lambda *both: torch.cat(both, 1))):
        net, task = network("narrow", map__kind="dense", metrics__kind="dense", merger=merger)
        features, trunk, seen = features_for(net, task), net.trunks[0], []
        trunk.middleware.layers[0].register_forward_pre_hook(
            lambda _, x, seen=seen: seen.append(x[0])
        )
        net(features)
        parts = (
            trunk.embedders["map"](features["map"] / 64),
            trunk.embedders["metrics"](features["metrics"]),
        )
        assert seen[0].equal(merge(*parts))


def test_separate_networks_share_no_gradient():
    net, task = network(shared=False)
    features = features_for(net, task)
    assert not gradient(net.trunks[0], net(features).values.sum()).any()
    assert gradient(net.trunks[1], net(features).values.sum()).any()
    assert not gradient(net.trunks[1], net(features).logits.amax(dim=1).sum()).any()


@pytest.mark.parametrize("representation", ["wide", "narrow"])
@pytest.mark.parametrize("head", ["policy", "value"])
def test_a_factor_scales_only_its_heads_gradient_into_the_trunk(representation, head):
    plain, task = network(representation)
    scaled, _ = network(representation, **{f"{head}_gradient": 0.25})
    features = features_for(plain, task)
    losses = {
        "policy": lambda out: out.logits.amax(dim=1).sum(),
        "value": lambda out: out.values.sum(),
    }
    for name, loss in losses.items():
        for part, factor in (("trunks", 0.25 if name == head else 1), (name, 1)):
            before, after = (gradient(getattr(n, part), loss(n(features))) for n in (plain, scaled))
            torch.testing.assert_close(after, factor * before)


def test_l2_gives_the_gradient_of_its_term():
    net, task = network()
    features = features_for(net, task)
    squares = sum(part.square().sum() for part in net.parameters() if part.ndim > 1)
    expected = gradient(net, 0.5 * net(features).values.sum() + 0.3 * squares)
    torch.testing.assert_close(
        gradient(net, 0.5 * with_l2(net(features).values, net, 0.3).sum()), expected
    )


def trained(folder, settings, steps=1024):
    return pcgrl.train(
        "maze", "narrow", steps=steps, out=folder, settings=TINY | settings, force=True
    )


@pytest.mark.parametrize("middleware", ["dense", "lstm"])
def test_l2_and_weight_decay_reach_a_real_training(tmp_path, middleware):
    base = {"network.middleware": middleware, "network.width": 16}
    plain = weights(trained(tmp_path, base)).norm()
    assert weights(trained(tmp_path, base | {"optimizer.l2": 1})).norm() < 0.97 * plain
    decayed = {"optimizer.kind": "adamw", "optimizer.weight_decay": 20}
    assert weights(trained(tmp_path, base | decayed)).norm() < 0.9 * plain


def test_unseen_metrics_are_left_out_of_the_input():
    settings = {"problem": "platformer", "network.unseen": "jumps, spikes"}
    config = build_config(settings)
    engine = Engine(config.task(), 8, analysis=True)
    engine.reset()
    sight = config.network.sight
    whole, fewer = (observe(engine, engine.all_rows, s) for s in (sight._replace(unseen=()), sight))
    names = feature_meanings(config.task(), sight._replace(unseen=()))["metrics"]
    kept = [not name.startswith(("jumps ", "spikes ")) for name in names]
    assert kept.count(False) == 6
    assert (whole["metrics"][:, kept] == fewer["metrics"]).all()
    with pytest.raises(InputError, match="jumps"):
        build_config(settings | {"network.unseen": "jump"})


def test_each_optimiser_and_precision_learns_differently(tmp_path):
    choices = [
        {"optimizer.kind": kind, "precision": "float32"} for kind in ("adam", "adamw", "rmsprop")
    ]
    results = [weights(trained(tmp_path, each)) for each in [*choices, {"precision": "bfloat16"}]]
    assert not any(a.equal(b) for a, b in itertools.combinations(results, 2))


@pytest.mark.parametrize(
    ("settings", "rates"),
    [
        ({"schedule": "constant"}, [8, 8, 8, 8]),
        ({"schedule": "linear"}, [8, 6, 4, 2]),
        ({"schedule": "staircase", "decay_steps": 200, "decay_rate": 0.25}, [8, 8, 2, 2]),
    ],
)
def test_schedules_reach_the_optimiser(tmp_path, monkeypatch, settings, rates):
    monkeypatch.setattr("pcgrl.training.callbacks.reporting.REPORT_SECONDS", 0)
    used, step = [], torch.optim.Adam.step
    monkeypatch.setattr(
        torch.optim.Adam, "step", lambda self: used.append(self.param_groups[0]["lr"]) or step(self)
    )
    trained(tmp_path, {"optimizer": settings | {"learning_rate": 0.008}}, steps=512)
    logged = pd.read_csv(tmp_path / "progress.csv")["train/learning_rate"].dropna().tolist()
    assert used == pytest.approx([rate / 1000 for rate in rates]) == logged


@pytest.mark.parametrize(
    ("representation", "settings", "message"),
    [
        ("narrow", {"middleware": "resconv"}, "resconv needs network.map.kind=conv"),
        (
            "wide",
            {"merger": "sum", "metrics__width": 8},
            "merger=sum needs .* network.metrics is 8",
        ),
        ("wide", {"merger": "sum", "metrics__kind": "raw"}, "network.metrics is raw"),
        ("wide", {"metrics__kind": "conv"}, "network.metrics.kind cannot be conv"),
        ("wide", {"cursor__kind": "dense"}, "wide has no cursor"),
        ("wide", {"map__kind": "none"}, "must see the level"),
        ("wide", {"sees": "tiles", "metrics__kind": "dense"}, "sees=tiles needs"),
        ("wide", {"shared": False, "value_gradient": 0.5}, "need network.shared"),
        ("wide", {"policy_gradient": 0, "value_gradient": 0}, "cannot both be 0"),
        ("narrow", {"view": 4}, "must be odd"),
        ("narrow", {"view": "all"}, "network.view is an odd number up to 63, or level"),
        ("narrow", {"view": "level", "middleware": "dense"}, "level needs network.middleware"),
        ("turtle", {"view": "level", "cursor__kind": "raw"}, "level needs network.cursor"),
        ("turtlecast", {"view": "level"}, "network.view=level needs"),
        ("narrow", {"map__width": 4}, "no meaning with kind=raw"),
        ("wide", {"middleware": "gru"}, "unknown network.middleware"),
        ("wide", {"map__knd": "conv"}, "did you mean 'network.map.kind'"),
    ],
)
def test_impossible_combinations_are_refused_by_name(representation, settings, message):
    with pytest.raises(InputError, match=message):
        network(representation, **settings)


@pytest.mark.parametrize("settings", [{"weight_decay": 0.1}, {"decay_steps": 5}])
def test_an_optimiser_setting_that_would_do_nothing_is_refused(settings):
    with pytest.raises(InputError, match="needs optimizer"):
        OptimizerConfig.parse(settings)


@pytest.mark.parametrize(
    ("sees", "channels", "metrics"),
    [("tiles", 8, False), ("metrics", 8, True), ("analysis", 16, True)],
)
def test_what_the_policy_sees(sees, channels, metrics):
    net, task = network(sees=sees)
    features = features_for(net, task)
    assert (features["map"].shape[-1], "metrics" in features) == (channels, metrics)


@pytest.mark.parametrize("representation", ["narrow", "turtle", "wide"])
def test_a_tiles_only_policy_needs_no_solver(representation):
    net, task = network(representation, sees="tiles")
    model, measured, unmeasured = Model(task, net), Engine(task, 3), Engine(task, 3)
    measured.reset()
    unmeasured.grids[:], unmeasured.cursors[:] = measured.grids, measured.cursors
    unmeasured.locks[:] = measured.locks
    assert not model.needs_analysis
    first, second = (model.action_weights(each, each.all_rows) for each in (measured, unmeasured))
    assert (first == second).all()


def test_previous_action_is_blank_at_first_and_then_the_last_one():
    net, _ = network(previous_action__kind="dense")
    engine = Engine(Task.create("ddave", size="10x4"), analysis=True)
    engine.reset()
    assert not observe(engine, engine.all_rows, net.config.sight)["previous_action"].any()
    engine.step([[5, 1, 2]])
    seen = observe(engine, engine.all_rows, net.config.sight)["previous_action"]
    assert seen.tolist() == [[0.5, 0.25, 0, 0, 1, 0, 0, 0, 0]]


def test_train_prints_the_structure_and_a_dense_model_keeps_to_its_size(cli):
    result = cli("train", "maze", "--steps", 1, "--envs", 2, "--size", "5x5", "--out", "run",
                 "--set", "network.middleware=dense", "--set", "eval_episodes=1")  # fmt: skip
    count = sum(part.numel() for part in load_model("run").network.parameters())
    assert f"{count:,}" in result.err
    assert "fits only size 5x5" in cli("generate", "run", "--size", "6x6", "--out", "a.txt").err
