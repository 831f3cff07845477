"""Metadata for pip and colcon. It is not in pyproject.toml, whose [project] table colcon cannot read."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

ROOT = Path(__file__).resolve().parent  # colcon's --symlink-install runs a link to this file.
MANIFEST = ElementTree.parse(ROOT / "package.xml")


def files_in(parent: Path, *folders: str) -> list[Path]:
    """Every file in these folders, relative to `parent`. Ubuntu 22.04's setuptools cannot expand `**`."""
    found = (path for folder in folders for path in sorted((parent / folder).rglob("*")))
    return [path.relative_to(parent) for path in found if path.is_file() and path.suffix != ".pyc"]


# The entries of data/ are links to the top-level folders; their contents are copied in.
BUNDLED = files_in(ROOT / "stride_ros", "data/config", "data/examples", "data/models", "data/urdf")
# Launch files and package:// addresses look under share/.
SHARED = files_in(ROOT, "config", "examples", "launch", "urdf")

setup(
    name="stride_ros",
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    install_requires=(ROOT / "requirements/planning.txt").read_text().splitlines(),
    extras_require={
        "train": ["torch>=2.4"],
        "torch": ["torch>=2.4", "pytorch-kinematics>=0.7.5"],
        "babyai": ["torch>=2.4", "minigrid>=3.1"],
        "pusht": ["torch>=2.4", "gym-pusht>=0.1.8"],
        "cluster": ["distributed>=2024.5"],
    },
    packages=find_packages(include=["stride_ros", "stride_ros.*"]),
    package_data={"stride_ros": ["py.typed", *map(str, BUNDLED)]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/stride_ros"]),
        ("share/stride_ros", ["package.xml"]),
        ("share/stride_ros/hook", ["resource/executables_path.dsv"]),
        *((f"share/stride_ros/{path.parent}", [str(path)]) for path in SHARED),
    ],
    entry_points={
        "console_scripts": [
            "stride = stride_ros.cli.main:main",
            "planner_node = stride_ros.nodes.planner.node:main",
            "executor_node = stride_ros.nodes.executor.node:main",
            "canonicalizer_node = stride_ros.nodes.canonicalizer.node:main",
            "sim_camera_node = stride_ros.nodes.sim_camera:main",
            "marker_node = stride_ros.nodes.marker.node:main",
            "sim_arm_node = stride_ros.nodes.sim_arm.node:main",
        ]
    },
)
