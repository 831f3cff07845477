"""Stride for a real Franka arm, whose driver is already running. Nothing moves until it is asked to."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from stride_actions import launch_description
from stride_arguments import FRANKA
from stride_nodes import franka


def generate_launch_description():
    return launch_description(FRANKA, franka)
