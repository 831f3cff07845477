"""Stride: certified, nearly time-optimal motions for robot arms, in milliseconds on a CPU."""

from importlib import import_module
from typing import TYPE_CHECKING

from stride_ros.garbage import long_lived

with long_lived():
    from stride_ros import wheel_libraries  # noqa: F401  It must come before anything that imports pinocchio.
    from stride_ros.diffusion.sampler import Sampling
    from stride_ros.errors import PlanningError
    from stride_ros.planning.constraints import Arc, Attitude, Line, Upright
    from stride_ros.planning.goals import CombinedGoal, JointGoal, PoseGoal
    from stride_ros.planning.objectives.keep_away import KeepAway
    from stride_ros.planning.objectives.motions import Motions
    from stride_ros.planning.objectives.objective import Objective
    from stride_ros.planning.objectives.placing import Peaks, Place
    from stride_ros.planning.objectives.points import PassThrough, VisitInOrder
    from stride_ros.planning.objectives.tree.settings import Tree
    from stride_ros.planning.planner import Planner
    from stride_ros.planning.process.following import Blockage, FollowedPath
    from stride_ros.planning.request import Request
    from stride_ros.planning.result import Result
    from stride_ros.planning.start_state import State
    from stride_ros.robot.controller import ControllerProfile
    from stride_ros.robot.robot import Robot
    from stride_ros.scene.objects import HeldObject, Obstacle
    from stride_ros.scene.pose import Pose
    from stride_ros.scene.scene import Scene
    from stride_ros.scene.shapes import Box, Cloud, Cone, Cylinder, Mesh, OctoMap, Plane, Sphere
    from stride_ros.trajectory.trajectory import Trajectory

if TYPE_CHECKING:
    from stride_ros.execution.replanner import Replanner
    from stride_ros.execution.skill_runner import SkillRunner
    from stride_ros.perception.depth_image import DepthImage
    from stride_ros.perception.intrinsics import Intrinsics
    from stride_ros.perception.obstacle_map import ObstacleMap
    from stride_ros.perception.replay.player import replay_bag
    from stride_ros.planning.bulk.many import plan_many
    from stride_ros.planning.bulk.queries import BulkQueries
    from stride_ros.planning.picking.step import GraspCandidate, PickAndPlace
    from stride_ros.planning.sequences.plan import SequencePlan
    from stride_ros.planning.sequences.request import SequenceRequest
    from stride_ros.planning.sequences.steps import Dwell, GraspObject, MoveTo, ReleaseObject
    from stride_ros.tasks.plan import TaskPlan
    from stride_ros.tasks.planner import TaskPlanner
    from stride_ros.tasks.skill.settings import Learning
    from stride_ros.tasks.skill.skill import Skill
    from stride_ros.tasks.task import Task
else:
    _MODULES = {
        "Replanner": "execution.replanner",
        "DepthImage": "perception.depth_image",
        "Intrinsics": "perception.intrinsics",
        "ObstacleMap": "perception.obstacle_map",
        "replay_bag": "perception.replay.player",
        "plan_many": "planning.bulk.many",
        "BulkQueries": "planning.bulk.queries",
        **dict.fromkeys(("GraspCandidate", "PickAndPlace"), "planning.picking.step"),
        "SequencePlan": "planning.sequences.plan",
        "SequenceRequest": "planning.sequences.request",
        **dict.fromkeys(("Dwell", "GraspObject", "MoveTo", "ReleaseObject"), "planning.sequences.steps"),
        "Learning": "tasks.skill.settings",
        "Skill": "tasks.skill.skill",
        "SkillRunner": "execution.skill_runner",
        "Task": "tasks.task",
        "TaskPlan": "tasks.plan",
        "TaskPlanner": "tasks.planner",
    }

    def __getattr__(name):
        """Import these on first use, so that planning one motion does not wait for them."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"stride_ros.{_MODULES[name]}"), name)


__all__ = [
    "Arc",
    "Attitude",
    "Blockage",
    "Box",
    "BulkQueries",
    "Cloud",
    "CombinedGoal",
    "Cone",
    "ControllerProfile",
    "Cylinder",
    "DepthImage",
    "Dwell",
    "FollowedPath",
    "GraspCandidate",
    "GraspObject",
    "HeldObject",
    "Intrinsics",
    "JointGoal",
    "KeepAway",
    "Learning",
    "Line",
    "Mesh",
    "Motions",
    "MoveTo",
    "Objective",
    "Obstacle",
    "ObstacleMap",
    "OctoMap",
    "PassThrough",
    "Peaks",
    "PickAndPlace",
    "Place",
    "Plane",
    "Planner",
    "PlanningError",
    "Pose",
    "PoseGoal",
    "ReleaseObject",
    "Replanner",
    "Request",
    "Result",
    "Robot",
    "Sampling",
    "Scene",
    "SequencePlan",
    "SequenceRequest",
    "Skill",
    "SkillRunner",
    "Sphere",
    "State",
    "Task",
    "TaskPlan",
    "TaskPlanner",
    "Trajectory",
    "Tree",
    "Upright",
    "VisitInOrder",
    "plan_many",
    "replay_bag",
]
