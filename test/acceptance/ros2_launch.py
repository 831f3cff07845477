"""`ros2 launch` as a process, in a process group of its own as under a terminal."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from ros_nodes import PATIENCE, NodeProcess, needs

needs("ros2launch")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Launch(NodeProcess):
    @property
    def pids(self):
        """Each node's process id, by its executable's name."""
        return {name: int(pid) for name, pid in re.findall(r"(\w+)-\d+\]: process started.*?(\d+)", self.log)}

    @property
    def has_ended(self):
        """Whether the launch and all its nodes are gone."""
        return self.process.poll() is not None and not any(map(is_running, self.pids.values()))

    def signal_group(self, number):
        """Signal the launch and its nodes, as a terminal does."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)


@contextmanager
def ros2_launch(file, env=None, **arguments):
    command = ["ros2", "launch", "stride_ros", file, *(f"{k}:={v}" for k, v in arguments.items())]
    with TemporaryFile() as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        env = (env or os.environ) | {"PYTHONUNBUFFERED": "1"}
        launch = Launch(subprocess.Popen(command, env=env, start_new_session=True, **streams), output, "")
        try:
            yield launch
        finally:
            launch.signal_group(signal.SIGINT)
            try:
                launch.process.wait(PATIENCE)
            finally:
                launch.signal_group(signal.SIGKILL)
                print(launch.log)
