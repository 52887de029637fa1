import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import pcgrl
from pcgrl.core import Size
from pcgrl.engine import Engine
from pcgrl.engine.features import observe
from pcgrl.engine.rollout import rollout
from pcgrl.evaluation.baselines import RandomPolicy
from pcgrl.training import Model, OnnxRunner
from tests.conftest import ROOT, run_python
from tests.models.test_networks import network


@pytest.fixture(scope="module")
def exported(maze_run, tmp_path_factory):
    return pcgrl.export(maze_run, tmp_path_factory.mktemp("onnx") / "maze.onnx")


@pytest.mark.parametrize(
    ("representation", "settings"),
    [
        ("wide", {}),
        ("wide", {"middleware": "lstm", "shared": False, "previous_action__kind": "dense"}),
        ("wide", {"middleware": "dense", "sees": "tiles"}),
        ("wide", {"sees": "tiles", "dilations": [1, 2], "informed_value": True}),
        ("turtle", {"middleware": "lstm", "value_gradient": 0.5, "policy_gradient": 2}),
        ("narrow", {"map__kind": "conv", "middleware": "resconv", "width": 8}),
        ("turtle", {"view": "level"}),
        ("narrow", {"view": "level"}),
        ("narrowmulti", {"previous_action__kind": "dense"}),
    ],
)
@pytest.mark.slow
def test_logits_match_the_originals(tmp_path, representation, settings):
    net, task = network(representation, **settings)
    with torch.no_grad():
        net.policy.weight.mul_(50)
    model = Model(task, net)
    model.save(tmp_path / "model")
    runner = OnnxRunner(pcgrl.export(tmp_path / "model", tmp_path / "a.onnx"))
    sizes = [task.size, Size(9, 9), Size(1, 20)] if net.config.fits_any_size(task) else [task.size]
    for count, size in zip((7, 1, 2), sizes, strict=False):
        engine = Engine(replace(task, size=size, max_steps=6), count, analysis=True)
        engine.seed(0)
        engine.reset()
        for rows in rollout(engine, RandomPolicy()):
            features, ids = observe(engine, rows, model.sight), engine.agent_ids(rows)
            expected = model.logits(features, ids)
            np.testing.assert_allclose(runner.logits(features, ids), expected, atol=1e-4, rtol=0)
    assert bool(runner.memories) == (settings.get("middleware") == "lstm")


def test_it_is_one_file_that_describes_its_inputs_and_holds_no_local_path(exported):
    assert list(exported.parent.iterdir()) == [exported]
    proto = onnx.load(exported)
    onnx.checker.check_model(proto)
    about = json.loads({each.key: each.value for each in proto.metadata_props}["pcgrl"])
    assert list(about["inputs"]) == [value.name for value in proto.graph.input]
    assert about["inputs"]["map"]["shape"] == ["agents", "height", "width", 12]
    assert about["inputs"]["map"]["holds"][:3] == ["empty", "solid", "locked"]
    for path in (ROOT, sys.prefix, ".py"):
        assert str(path).encode() not in exported.read_bytes()


def test_it_is_a_source_that_needs_no_torch(exported, maze_run):
    script = """
import json, sys
sys.modules["torch"] = None
import pcgrl
levels = pcgrl.generate(sys.argv[1], 3, seed=0, method="policy")
print(json.dumps([[level.rows for level in levels], pcgrl.evaluate(sys.argv[1], episodes=100)]))
"""
    rows, report = json.loads(run_python("-c", script, exported))
    assert rows == [level.rows for level in pcgrl.generate(maze_run, 3, seed=0, method="policy")]
    original = pcgrl.evaluate(maze_run, episodes=100)["success_rate"]
    assert report["success_rate"] == pytest.approx(original, abs=0.03)


def test_bad_files_and_names_are_refused(cli, exported, maze_run):
    def described(**changes):
        proto = onnx.load(exported)
        entry = proto.metadata_props[0]
        entry.value = json.dumps(json.loads(entry.value) | changes)
        return proto.SerializeToString()

    for data, message in [
        (exported.read_bytes()[:500], "is damaged"),
        (described(problem="ddave"), "does not fit"),
        (described(format_version=9), "newer pcgrl"),
    ]:
        Path("bad.onnx").write_bytes(data)
        result = cli("generate", "bad.onnx", "--out", "a.txt")
        assert (result.code, message in result.err) == (2, True)
    assert "--force" in cli("export", maze_run, "--out", "bad.onnx").err
    assert "end in .onnx" in cli("export", maze_run, "--out", "a.pt").err
    assert "holds no model" in cli("export", "absent", "--out", "a.onnx").err
