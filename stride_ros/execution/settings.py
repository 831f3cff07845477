"""The speed cap, tolerances and timeouts of execution."""

from __future__ import annotations

from typing import Annotated

from stride_ros.settings import between, settings
from stride_ros.trajectory.certify import CLEARANCE

DEFAULT_MAX_SPEED = 0.25
"""The speed of an arm that is not known to be simulated, as a share of its limits."""


@settings
class ExecutionSettings:
    """`executor_node`'s parameters of the same names."""

    max_speed: Annotated[float, between(0.01, 1)] = DEFAULT_MAX_SPEED
    clearance: Annotated[float, between(0.001, 0.1)] = CLEARANCE
    start_tolerance: Annotated[float, between(0.0001, 0.05)] = 0.01
    goal_tolerance: Annotated[float, between(0.0001, 0.1)] = 0.01
    tracking_tolerance: Annotated[float, between(0.001, 0.5)] = 0.03
    command_delay: Annotated[float, between(0.02, 0.5)] = 0.05
    controller_timeout: Annotated[float, between(0.1, 10)] = 0.5
    max_scene_backlog: Annotated[float, between(0.05, 60)] = 0.125
