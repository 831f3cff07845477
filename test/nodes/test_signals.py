"""What a node's process does on a signal."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from ros_nodes import PATIENCE, needs, started

needs("control_msgs", "moveit_msgs")

THREADS = """
from pathlib import Path
from stride_ros.nodes import running
running.exit_after = lambda *_: None
main()
print("Threads:", *(path.read_text() for path in Path("/proc/self/task").glob("*/comm")))
"""


def test_a_closed_terminal_ends_the_executor_as_ctrl_c_does():
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    try:
        with started({"robot": "panda"}, "executor_node") as node:
            node.await_log("Waiting: no position")
            node.process.send_signal(signal.SIGHUP)
            assert node.process.wait(PATIENCE) == 0
    finally:
        signal.signal(signal.SIGHUP, inherited)


@pytest.mark.parametrize("package", ["planner", "sim_arm"])
def test_a_node_leaves_nothing_of_dds_to_the_exit_handlers(package, tmp_path):
    script = tmp_path / "node"
    script.write_text(f"#!{sys.executable}\nfrom stride_ros.nodes.{package}.node import main\n{THREADS}")
    script.chmod(0o755)
    with started({"robot": "panda"}, script) as node:
        node.await_log("Ready")
        assert any(
            "dds.ev" in path.read_text() for path in Path(f"/proc/{node.process.pid}/task").glob("*/comm")
        )
        node.process.send_signal(signal.SIGINT)
        assert node.process.wait(PATIENCE) == 0
        assert "dds.ev" not in node.log.split("Threads:")[1]


def test_a_teardown_that_hangs_with_the_gil_ends_with_the_nodes_status():
    code = "from stride_ros.nodes.teardown import *; exit_after(1, 7); ctypes.PyDLL(None).pause()"
    assert subprocess.run([sys.executable, "-c", code], timeout=PATIENCE).returncode == 7
