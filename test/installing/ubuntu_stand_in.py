"""A stand-in for an Ubuntu machine with ROS 2 and libfranka, made of what `make ubuntu` downloads."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

import cmake

from stride_ros.locations import cache_folder

ROOT = Path(__file__).parents[2]
DOWNLOADS = ROOT / "build/ubuntu"
SITE = "lib/python{}.{}/site-packages".format(*sys.version_info)
_GENERATED = "control_msgs", "moveit_msgs", "object_recognition_msgs", "octomap_msgs", "tf2_msgs"


def documented_commands():
    """The manual's lines from sourcing ROS to sourcing the workspace, which every page must give alike."""
    pages = "\n".join(page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")))
    [commands] = set(re.findall(r"^source /opt/ros/[^`]*?^source install/setup\.bash", pages, re.MULTILINE))
    return commands


def _link(folder, paths):
    folder.mkdir(parents=True, exist_ok=True)
    for path in paths:
        (folder / path.name).symlink_to(path)


class Ubuntu:
    """`checkout` is a copy of the repository, and `run` gives a script to a new shell in it."""

    def __init__(self, home):
        self.home, self.checkout, self.ros = home, home / "stride", home / "opt_ros"
        built = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "install", "log")
        shutil.copytree(ROOT, self.checkout, symlinks=True, ignore=built)
        self._lay_out_ros()
        (home / "bin").mkdir()
        (home / "bin/python3").symlink_to(Path(sys.executable).resolve())
        # A virtual environment sees the user's packages exactly when it sees the system's.
        _link(home / ".local" / SITE, (DOWNLOADS / "apt").iterdir())
        self.environment = {
            "HOME": str(home),
            "PATH": f"{home}/bin:{cmake.CMAKE_BIN_DIR}:/usr/bin:/bin",
            "XDG_CACHE_HOME": str(cache_folder().parent),
            "OMP_NUM_THREADS": "1",
            "PIP_NO_INDEX": "1",
            "PIP_COMPILE": "0",
            "PIP_FIND_LINKS": str(DOWNLOADS / "wheels"),
            "PIP_CONSTRAINT": str(Path(__file__).with_name("jammy_venv.txt")),
        }

    def _lay_out_ros(self):
        """The ROS wheels without their Python dependencies, and the old pinocchio in the same folders."""
        venv, old = Path(sys.prefix), DOWNLOADS / "pinocchio/cmeel.prefix"
        wheels = [wheel for wheel in distributions(path=[str(venv / SITE)]) if wheel.name.startswith("ros")]
        names = {file.parts[0] for wheel in wheels for file in wheel.files or ()}
        packages = [venv / SITE / name for name in names if name.isidentifier() and "bootstrap" not in name]
        packages += [Path(spec.origin).parent for spec in map(find_spec, _GENERATED) if spec]
        _link(self.ros, [venv / "include", venv / "share"])
        _link(self.ros / "lib", (path for path in venv.glob("lib/*") if not path.name.startswith("python")))
        _link(self.ros / SITE, [*packages, *(old / SITE).iterdir()])
        _link(self.ros / "lib/native", [*old.glob("lib/*.so*"), *old.glob("lib64/*.so*")])
        # Later releases for ROS have these names, which are also those of the wheels that Stride uses.
        for name in "coal", "pinocchio_default", "pinocchio_collision", "pinocchio_parsers":
            (self.ros / f"lib/native/lib{name}.so").symlink_to(old / "lib/libpinocchio.so")
        (self.ros / SITE / "coal").symlink_to(old / SITE / "hppfcl")
        variables = {
            "AMENT_PREFIX_PATH": self.ros,
            "CMAKE_PREFIX_PATH": self.ros,
            "PYTHONPATH": self.ros / SITE,
            "LD_LIBRARY_PATH": f"{self.ros}/lib/native:{os.environ['LD_LIBRARY_PATH']}",
        }
        lines = [f"export {name}={shlex.quote(str(value))}\n" for name, value in variables.items()]
        (self.ros / "setup.bash").write_text("".join(lines))

    def run(self, script):
        """What the script prints to stdout and stderr. It must succeed."""
        script = re.sub(r"/opt/ros/\w+", str(self.ros), script)
        done = subprocess.run(
            ["bash", "-ec", script], cwd=self.checkout, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout, done.stderr
