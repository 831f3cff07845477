"""`start_recording` and `save_recording`, with a driver whose arm is moved."""

import numpy as np
from ros_harness import connected
from ros_problems import JOINTS, READY
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from stride_ros.formats.recordings.folder import read_recording


def test_motions_are_saved_each_in_a_new_file(tmp_path):
    (kept := tmp_path / "motion-001.csv").write_text("an earlier one")
    with connected(robot="panda", recording_folder=tmp_path, max_state_age=60.0) as client:

        def refusal(service):
            response = client.call(Trigger, service)
            return "" if response.success else response.message

        assert "call start_recording first" in refusal("save_recording")
        assert "no position of panda_joint1" in refusal("start_recording")
        publisher, state = client.publisher(JointState, "joint_states"), np.array(READY)

        def move_to(angle):
            """Publish until the node plans from there, and so has heard it."""
            state[0] = angle

            def heard():
                publisher.publish(JointState(name=JOINTS[::-1], position=state[::-1].tolist()))
                points = client.plan(named_state="ready").trajectory.points
                return points and points[0].positions[0] == angle

            client.until(heard)

        move_to(0.25)
        assert not refusal("start_recording")
        assert "did not move" in refusal("save_recording")
        assert not refusal("start_recording")
        for angle in np.linspace(0.25, 1.0, 31).tolist():
            move_to(angle)
        assert "motion-002.csv" in client.call(Trigger, "save_recording").message
    motion = read_recording(tmp_path / "motion-002.csv", JOINTS)
    assert motion[[0, -1], 0].tolist() == [0.25, 1.0]
    assert len(motion) > 2
    assert (np.diff(motion[:, 0]) >= 0).all()
    np.testing.assert_allclose(motion[:, 1:] - READY[1:], 0, atol=1e-6)
    assert kept.read_text() == "an earlier one"
