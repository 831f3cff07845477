"""`planner_node`'s parameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, TypeAdapter

from stride_ros.nodes.parameters import Age, RosName, parameter
from stride_ros.nodes.robot_source import RobotSettings
from stride_ros.settings import between, settings
from stride_ros.trajectory.certify import CLEARANCE


def _absolute_namespace(namespace: str) -> str:
    if namespace and not namespace.startswith("/"):
        raise ValueError("it must be absolute, beginning with /")
    TypeAdapter(RosName).validate_python(f"{namespace.rstrip('/')}/get_planning_scene")
    return namespace


@settings
class PlannerSettings(RobotSettings):
    """`Planner` checks those that are its own."""

    prior: str = parameter("general", "general, none, a bundled prior or the path of a trained one")
    fallback: bool = parameter(True, "Whether to search when the prior's samples fail")
    clearance: float = parameter(
        CLEARANCE, "The gap to keep from obstacles and the arm itself, from 0.001 to 0.1 [m]"
    )
    scene_file: str = parameter(
        "",
        "A PlanningScene as YAML, or a .scene file; empty means the task's, or no obstacles",
        read_only=False,
    )
    mounting_plane: bool = parameter(False, "Whether the arm stands on an endless plane, beside any scene")
    follow_namespace: Annotated[str, AfterValidator(_absolute_namespace)] = parameter(
        "", "The namespace, such as /, of a move_group whose planning scene to follow; empty means none"
    )
    move_action: RosName = parameter("move_action", "The name of the MoveGroup action")
    joint_state_topics: Sequence[RosName] = parameter(
        ("joint_states",), "The topics that together give the arm's and the gripper's current state"
    )
    max_state_age: Age = parameter(0.5, "How old a joint's position may be and count as current [s]")
    use_cloud: bool = parameter(False, "Whether to plan and move only with canonicalizer_node's cloud")
    max_cloud_age: Age = parameter(1.0, "How old each camera's last usable cloud may be [s]")
    result_lifetime: Annotated[int, between(1, 3600)] = parameter(
        2, "How long a result is kept for its client to ask for it [s]"
    )
    failure_folder: str = parameter("", "Where to save failed requests for stride plan; empty means nowhere")
    recording_folder: str = parameter(
        "", "Where save_recording puts motions for stride train; empty means nowhere"
    )
    task_file: str = parameter("", "The task file that plan_task's goals are about; empty means none")
    task_model: str = parameter(
        "own", "own (beside the task file), none, or the path of a trained task model"
    )
