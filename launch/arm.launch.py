"""Stride for any arm whose ros2_control driver is already running. Nothing moves until it is asked to."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

from stride_actions import launch_description
from stride_arguments import ARM
from stride_driver import find_driver
from stride_nodes import arm


def generate_launch_description():
    return launch_description(ARM, lambda values: arm(values, find_driver))
