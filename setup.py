"""Metadata for pip and colcon. It is not in pyproject.toml, whose [project] table colcon cannot read."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
MANIFEST = ElementTree.parse(ROOT / "package.xml")

setup(
    name="stride_ros",
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    install_requires=(ROOT / "requirements/planning.txt").read_text().splitlines(),
    extras_require={"train": ["torch>=2.4"]},
    packages=find_packages(include=["stride_ros", "stride_ros.*"]),
    # The entries of data/ are links to the top-level folders; their contents are copied in.
    package_data={"stride_ros": ["py.typed", "data/*/**/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/stride_ros"]),
        ("share/stride_ros", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "stride = stride_ros.cli.main:main",
            "planner_node = stride_ros.nodes.planner_node:main",
        ]
    },
)
