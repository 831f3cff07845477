"""`stride follow`."""

import json

import numpy as np
import pytest
from trials import READY, planner, stride, tool_pose

from stride_ros import Trajectory


@pytest.fixture
def files(tmp_path):
    def write(step, **fields):
        state = {"joint_state": {"name": list(planner().robot.joint_names), "position": READY}}
        steps = {"header": {"frame_id": "panda_hand_tcp"}, "waypoints": [{"position": step}] * 2}
        (tmp_path / "path.json").write_text(json.dumps({"start_state": state, **steps, **fields}))
        (tmp_path / "scene.yaml").write_text("world: {collision_objects: []}")
        return "follow", tmp_path / "scene.yaml", tmp_path / "path.json", "--out", tmp_path / "out.json"

    return write


@pytest.mark.parametrize(("options", "speed"), [((), 0.05), (("--speed", "0.1"), 0.1)])
def test_a_path_is_followed_at_the_files_speed_or_the_options(capsys, files, options, speed):
    arguments = files([0, 0, 0.05], speed=0.05, free_roll=True)
    assert stride(capsys, *arguments, *options)[0] == 0
    motion = Trajectory.load(arguments[-1])
    shift = tool_pose(motion.positions[-1]).translation - tool_pose(READY).translation
    np.testing.assert_allclose(shift, (0, 0, -0.1), atol=1e-4)
    assert motion.duration == pytest.approx(0.1 / speed, abs=0.1)


def test_a_blocked_path_is_written_only_on_request(capsys, files):
    arguments = files([0.5, 0, 0])
    status, _, error = stride(capsys, *arguments)
    assert (status, "edge of its reach" in error, arguments[-1].exists()) == (1, True, False)
    status, summary, _ = stride(capsys, *arguments, "--partial")
    assert (status, "before waypoint 0" in summary, arguments[-1].exists()) == (0, True, True)


def test_a_misspelt_field_is_refused(capsys, files):
    status, _, error = stride(capsys, *files([0, 0, 0.05], sped=0.05))
    assert (status, "sped" in error, "path.json" in error) == (1, True, True)
