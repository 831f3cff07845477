"""`stride plan-many`, and how it goes on after a kill."""

import json
import signal
import subprocess
import sys

import numpy as np
import pytest
from trials import READY, planner, stride, tool_pose

from stride_ros import Trajectory
from stride_ros.errors import InvalidInput
from stride_ros.formats.request.batch_files import ResultsFile
from stride_ros.locations import DATA

ANGLES = 0.2, 0.4, 9.0, 0.6


def request(angle):
    state = {"joint_state": {"name": list(planner().robot.joint_names), "position": list(READY)}}
    goal = {"joint_constraints": [{"joint_name": "panda_joint1", "position": angle}]}
    return json.dumps({"start_state": state, "goal_constraints": [goal]})


@pytest.fixture
def run(tmp_path, capsys):
    (tmp_path / "scene.yaml").write_text("world: {collision_objects: []}")
    (tmp_path / "in.jsonl").write_text("\n".join(["# a comment", *map(request, ANGLES)]))
    files = tmp_path / "scene.yaml", tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl"
    return lambda *options: stride(capsys, "plan-many", *files, *options)


def test_each_request_gets_a_trajectory_or_its_cause(run, tmp_path):
    status, summary, _ = run()
    results = [*map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()[1:])]
    assert status == 0 and "3 of 4" in summary and [each["line"] for each in results] == [2, 3, 4, 5]
    assert results[2]["error"] == "GoalOutOfBounds"
    assert Trajectory.from_message(results[3]["trajectory"]).positions[-1, 0] == pytest.approx(0.6)


@pytest.mark.parametrize("share", [0.0, 0.001, 0.3, 0.6, 1.0])
def test_a_file_that_was_cut_anywhere_is_completed(run, tmp_path, share):
    run()
    whole = (out := tmp_path / "out.jsonl").read_bytes()
    out.write_bytes(kept := whole[: round(share * len(whole))])
    done = max(kept.count(b"\n") - 1, 0)
    assert f"3 of 4; {done} were done before" in run()[1] and out.read_bytes() == whole


KILLED_MIDWAY = """
import os, signal
from stride_ros.cli.main import main
from stride_ros.formats.request.batch_files import ResultsFile
from stride_ros.planning.bulk import forking

def add_and_die(self, results, add=ResultsFile.add):
    add(self, results)
    if len(self.digests) >= 10:
        os.kill(os.getpid(), signal.SIGKILL)

forking.BATCH_TIME = forking._PACING = forking._SENDING = forking._FORK = -1e9
ResultsFile.add = add_and_die
main()
"""


def test_a_killed_run_leaves_no_process_and_is_completed(run, tmp_path):
    (tmp_path / "in.jsonl").write_text("\n".join(request(n / 50) for n in range(1, 61)))
    run("--jobs", "1")
    whole = (out := tmp_path / "out.jsonl").read_text().splitlines()
    out.unlink()
    line = [sys.executable, "-c", KILLED_MIDWAY, "plan-many", "scene.yaml", "in.jsonl", "--out", out]
    # The output ends only once the forked helpers have gone too.
    killed = subprocess.run([*line, "--jobs", "3"], cwd=tmp_path, capture_output=True, timeout=600)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert "60 of 60; 10 were done before" in run()[1]
    assert sorted(out.read_text().splitlines()) == sorted(whole)


@pytest.mark.parametrize(
    "saved",
    [
        lambda line: line + "\r\n",
        lambda line: line + "\n \n",
        lambda line: json.dumps(json.loads(line), sort_keys=True, separators=(",", ":")) + "\n",
    ],
    ids=["Windows", "blank lines", "jq"],
)
def test_a_deleted_result_is_planned_again_however_the_rest_was_saved(run, tmp_path, saved):
    run()
    whole = (out := tmp_path / "out.jsonl").read_text().splitlines()
    out.write_bytes(kept := "".join(map(saved, whole[:-1])).encode())
    assert "was not planned with" in run("--seed", "1")[2]
    assert "3 were done before" in run()[1]
    assert out.read_bytes() == kept + whole[-1].encode() + b"\n"


def test_of_two_runs_on_one_file_only_one_goes_on(tmp_path):
    first, second = (ResultsFile(tmp_path / "out.jsonl", {}) for _ in range(2))
    first.add([(1, "a", '{"error": "NoPathFound"}')])
    with pytest.raises(InvalidInput, match="another run"):
        second.add([(1, "a", '{"error": "NoPathFound"}')])
    first.add([(2, "b", '{"error": "NoPathFound"}')])
    assert ResultsFile(tmp_path / "out.jsonl", {}).failed == 2


def test_results_of_other_inputs_are_neither_mixed_in_nor_lost(run, tmp_path):
    run()
    whole = (tmp_path / "out.jsonl").read_bytes()
    assert "was not planned with" in run("--seed", "1")[2]
    (tmp_path / "in.jsonl").write_text("\n".join(map(request, ANGLES)))
    assert "line 2 has changed" in run()[2] and (tmp_path / "out.jsonl").read_bytes() == whole


def test_an_edit_to_the_limits_is_another_input(run, tmp_path):
    text = (DATA / "config/panda_joint_limits.yaml").read_text()
    (limits := tmp_path / "limits.yaml").write_text(text)
    assert run("--limits", limits)[0] == run("--limits", limits)[0] == 0
    limits.write_text(text.replace("max_acceleration: 15", "max_acceleration: 5"))
    assert "was not planned with" in run("--limits", limits)[2]


def test_a_cloud_is_avoided_and_counts_as_an_input(run, tmp_path):
    np.save(
        tmp_path / "cloud.npy", np.random.default_rng(0).normal(tool_pose(READY).translation, 0.03, (500, 3))
    )
    assert "0 of 4" in run("--cloud", tmp_path / "cloud.npy")[1] and "was not planned with" in run()[2]


def test_a_file_of_something_else_is_not_overwritten(run, tmp_path):
    (tmp_path / "out.jsonl").write_text("notes")
    assert run()[0] == 1 and (tmp_path / "out.jsonl").read_text() == "notes"
