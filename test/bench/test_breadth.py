"""`stride bench breadth`, from Python and as commands."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from trials import planner, stride

from stride_ros import Planner
from stride_ros.bench.breadth import suite
from stride_ros.bench.breadth.cases import FEATURES, features_matching
from stride_ros.bench.breadth.interfaces import command, library
from stride_ros.bench.breadth.tabletop import Tabletop

SMALLER = {"copies": 3, "plans in bulk": 3, "times": 2, "IK queries": 10, "bag of": 1, "page": 3}


def small(feature):
    size = next((size for text, size in SMALLER.items() if text in feature.name), feature.sizes[0])
    return replace(feature, sizes=[size])


def query(text):
    [feature] = map(small, features_matching(text))
    return feature.make(Tabletop(planner(), np.random.default_rng(0)), *feature.sizes)


def test_each_feature_has_the_outcome_that_it_expects():
    features = [small(feature) for feature in FEATURES if "cup" not in feature.name]
    rows = list(suite.run(features, suite.ARMS, [library], seconds=0))
    assert len(rows) == len(features) - 1  # The UR5 is not built in.
    assert [row for row in rows if row["as_expected"] != [2, 2]] == []
    assert len(suite.figure(rows).axes[0].get_yticklabels()) == len(rows)


def test_the_query_of_recorded_routes_takes_one():
    asked = query("recorded routes")
    assert Planner(planner().robot, asked.prior, warm_for=()).plan(asked.scene, asked.job.request).recording


def test_rows_are_chosen_by_their_names(capsys):
    options = "bench", "breadth", "--no-command", "--only", "to 0.01 rad", "--only"
    code, out, _ = stride(capsys, *options, "goals: 10")
    assert code == 0 and [line.split("  ")[0] for line in out.splitlines()[1:]] == [
        "pose goals: 10",
        "upright to 0.01 rad",
    ]
    assert "no row 'nothing'" in stride(capsys, *options, "nothing")[2]


def test_a_process_is_given_the_same_trial():
    assert command("panda", planner(), query("mesh of"))["command"][1]
    assert command("panda", planner(), query("link poses")) == {}


@pytest.mark.parametrize("text", ["50 grasps", "1,000 poses", "plans in bulk", "depth image of", "bag of"])
def test_the_other_commands_accept_their_files(monkeypatch, capsys, text):
    def in_this_process(line, **_):
        code, _, errors = stride(capsys, *line[3:])
        assert code == 0, errors
        return subprocess.CompletedProcess(line, code)

    asked = query(text)
    monkeypatch.setattr("stride_ros.bench.breadth.interfaces.subprocess.run", in_this_process)
    assert command("panda", planner(), asked)["command"][1]
