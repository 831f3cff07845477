"""What a node's process does on a signal."""

import signal

from ros_nodes import PATIENCE, needs, started

needs("control_msgs", "moveit_msgs")


def test_a_closed_terminal_ends_the_executor_as_ctrl_c_does():
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    try:
        with started({"robot": "panda"}, "executor_node") as node:
            node.await_log("Waiting: no position")
            node.process.send_signal(signal.SIGHUP)
            assert node.process.wait(PATIENCE) == 0
    finally:
        signal.signal(signal.SIGHUP, inherited)
