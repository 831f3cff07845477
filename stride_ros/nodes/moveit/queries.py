"""MoveIt's services that ask about one state of the arm, or about the planner."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from moveit_msgs.msg import ContactInformation
from moveit_msgs.srv import (
    GetPlannerParams,
    GetPositionFK,
    GetPositionIK,
    GetStateValidity,
    QueryPlannerInterfaces,
    SetPlannerParams,
)
from rclpy.node import Node

from stride_ros.collision.workcell import RobotState
from stride_ros.errors import (
    DeadlineExceeded,
    InCollision,
    InvalidInput,
    OutOfBounds,
    UnknownName,
    Unreachable,
    Unsupported,
)
from stride_ros.formats.files.fields import convert, header_frame
from stride_ros.formats.live.report import robot_state
from stride_ros.formats.request.verdicts import verdicts
from stride_ros.formats.scene.scene_writer import write_pose
from stride_ros.formats.scene.shape_messages import read_pose
from stride_ros.nodes.clocks import seconds_of
from stride_ros.nodes.messages import from_dict, to_dict
from stride_ros.nodes.moveit.conversion import SOURCE, failure, read_start, write_code
from stride_ros.nodes.planner.pipeline import PlanningPipeline
from stride_ros.nodes.planner.request_server import OpenRequest
from stride_ros.nodes.planner.start import PlanningContext
from stride_ros.planning.goals import CombinedGoal, PoseGoal
from stride_ros.planning.queries import check_state, solve_pose
from stride_ros.robot.robot import Robot
from stride_ros.scene.scene import Scene

_USUAL_IK, _LONGEST_IK = 0.1, 5.0  # [s]


class QueryServices:
    """Forward and inverse kinematics, a state's validity, and what RViz's panel asks of a planner."""

    def __init__(self, node: Node, pipeline: PlanningPipeline) -> None:
        self._pipeline, self._robot, self._clock = pipeline, pipeline.planner.robot, node.get_clock()
        for kind, name, work, timeout in (
            (GetPositionFK, "compute_fk", self._forward, None),
            (GetPositionIK, "compute_ik", self._inverse, _LONGEST_IK),
            (GetStateValidity, "check_state_validity", self._validity, None),
        ):
            pipeline.server.service(kind, name, partial(self._serve, work, timeout), failure(kind.Response))
        planner = {"name": "Stride", "pipeline_id": SOURCE, "planner_ids": [SOURCE]}
        planners = from_dict(QueryPlannerInterfaces.Response, {"planner_interfaces": [planner]})
        node.create_service(QueryPlannerInterfaces, "query_planner_interface", lambda *_: planners)
        # RViz's panel waits for these without a timeout. There is nothing to get or set.
        for kind, name in (GetPlannerParams, "get_planner_params"), (SetPlannerParams, "set_planner_params"):
            node.create_service(kind, name, lambda _, response: response)

    async def _serve(
        self, work: Callable[[OpenRequest, Any], Any], timeout: float | None, request: OpenRequest, call: Any
    ) -> Any:
        return await self._pipeline.server.compute(request, partial(work, request, call), timeout)

    def _at(self, request: OpenRequest, state: Any) -> PlanningContext:
        return self._pipeline.context(request, read_start(self._robot, to_dict(state), "query"))

    def _forward(self, request: OpenRequest, call: GetPositionFK.Request) -> GetPositionFK.Response:
        context, robot = self._at(request, call.robot_state), self._robot
        state, scene = RobotState.of(robot, context.joints), context.declared
        frame = header_frame(to_dict(call.header)) or robot.base_frame
        header = {"frame_id": frame, "stamp": self._clock.now().to_msg()}
        into, poses = state.frame(scene, frame).inverse(), []
        for link in call.fk_link_names:
            if scene.locate(link)[0] not in robot.link_names:
                raise UnknownName("link", link, robot.link_names)
            poses.append({"header": header, "pose": write_pose(into * state.frame(scene, link))})
        response = {"pose_stamped": poses, "fk_link_names": call.fk_link_names}
        return from_dict(GetPositionFK.Response, response | write_code())

    def _inverse(self, request: OpenRequest, call: GetPositionIK.Request) -> GetPositionIK.Response:
        wanted, robot, pipeline = call.ik_request, self._robot, self._pipeline
        places, tip = wanted.pose_stamped_vector or [wanted.pose_stamped], robot.group_tool(wanted.group_name)
        if len(places) > len(robot.arms):
            raise Unsupported(f"give one pose for each tip at most: {', '.join(robot.tool_links)}")
        links = wanted.ik_link_names or (robot.tool_links if len(places) > 1 else [wanted.ik_link_name])
        if len(links) < len(places):
            raise InvalidInput("ik_link_names needs a link for each pose")
        goals = []
        for link, place in zip(links, map(to_dict, places), strict=False):
            pose = convert(read_pose, place["pose"], "the pose")
            goals.append(PoseGoal(pose.position, pose.quat_xyzw, link or tip, header_frame(place["header"])))
        goal = CombinedGoal(goals) if len(goals) > 1 else goals[0]
        context, constraints = self._at(request, wanted.robot_state), to_dict(wanted.constraints)
        scene = context.scene if wanted.avoid_collisions else context.declared
        # Begin in the middle of any joint constraints, since the nearest solution is the one returned.
        seed = context.joints | {
            item.joint_name: item.position for item in wanted.constraints.joint_constraints
        }
        asked = seconds_of(wanted.timeout)
        timeout = min(asked, _LONGEST_IK) if asked > 0 else _USUAL_IK
        try:
            q = solve_pose(
                pipeline.planner, scene, seed, goal, wanted.avoid_collisions, timeout, group=wanted.group_name
            )
        except (InCollision, DeadlineExceeded) as error:
            raise Unreachable(str(error)) from None
        joints = context.joints | dict(zip(robot.joint_names, q.tolist(), strict=True))
        if not all(verdicts(robot, scene, joints, constraints)):
            raise Unreachable("the solution that was found does not meet the constraints")
        return from_dict(
            GetPositionIK.Response, {"solution": robot_state(context.live, joints)} | write_code()
        )

    def _validity(self, request: OpenRequest, call: GetStateValidity.Request) -> GetStateValidity.Response:
        context, robot = self._at(request, call.robot_state), self._robot
        scene, contacts = context.scene, []
        met = verdicts(robot, scene, context.joints, to_dict(call.constraints))
        try:
            check_state(self._pipeline.planner, scene, context.joints)
            valid = all(met)
        except OutOfBounds:
            valid = False
        except InCollision as error:
            valid, contacts = False, [_contact(robot, scene, error.pair)]
        response = {
            "valid": valid,
            "contacts": contacts,
            "constraint_result": [{"result": each} for each in met],
        }
        return from_dict(GetStateValidity.Response, response)


def _contact(robot: Robot, scene: Scene, pair: tuple[str, str]) -> dict[str, Any]:
    kinds = dict.fromkeys(robot.link_names, ContactInformation.ROBOT_LINK)
    kinds |= {item.name: ContactInformation.ROBOT_ATTACHED for item in scene.held}
    contact: dict[str, Any] = {"header": {"frame_id": robot.base_frame}}
    for number, name in enumerate(pair, 1):
        contact[f"contact_body_{number}"] = name
        contact[f"body_type_{number}"] = kinds.get(name, ContactInformation.WORLD_OBJECT)
    return contact
