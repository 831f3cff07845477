"""The processes that a launch file would start, given these arguments."""

import sys
from pathlib import Path

LAUNCH = Path(__file__).parents[2] / "launch"
sys.path.append(str(LAUNCH))

import stride_arguments as arguments
import stride_nodes as processes


def demo(**given):
    return processes.demo({name: default for name, (default, *_) in arguments.DEMO.items()} | given)


def franka(**given):
    return processes.franka({name: default for name, (default, *_) in arguments.FRANKA.items()} | given)


def arm(find_driver, **given):
    return processes.arm(
        {name: default for name, (default, *_) in arguments.ARM.items()} | given, find_driver
    )
