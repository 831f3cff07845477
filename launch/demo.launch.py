"""A simulated arm in an example workcell, with RViz. It cannot reach a real arm."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from stride_actions import launch_description
from stride_arguments import DEMO
from stride_nodes import demo


def generate_launch_description():
    return launch_description(DEMO, demo)
