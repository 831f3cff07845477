"""MoveIt's messages for the tests, as its own clients fill them in."""

from ros_nodes import needs

needs("moveit_msgs")

import numpy as np
from geometry_msgs.msg import Point, Pose
from moveit_msgs.msg import (
    CollisionObject,
    Constraints,
    JointConstraint,
    MotionPlanRequest,
    PlanningScene,
    PlanningSceneComponents,
    RobotState,
)
from moveit_msgs.srv import ApplyPlanningScene, GetMotionPlan, GetPlanningScene
from ros_problems import JOINTS, LEFT, RIGHT
from sensor_msgs.msg import JointState
from shape_msgs.msg import Mesh, MeshTriangle, SolidPrimitive


def pose(x, y, z):
    return Pose(position=Point(x=float(x), y=float(y), z=float(z)))


def box(name="post", size=(0.1, 0.1, 0.55), at=(0.35, 0, 0.275), frame="panda_link0"):
    """By default, a post in the way from LEFT to RIGHT."""
    item = CollisionObject(id=name, pose=pose(*at), primitive_poses=[Pose()])
    item.header.frame_id, item.primitives = frame, [SolidPrimitive(type=SolidPrimitive.BOX, dimensions=size)]
    return item


def floor_mesh(side):
    """A sheet of 2 (side - 1)^2 triangles under the arm."""
    points = [Point(x=i / side, y=j / side) for i in range(side) for j in range(side)]
    corners = [i * side + j for i in range(side - 1) for j in range(side - 1)]
    triangles = [
        MeshTriangle(vertex_indices=[n + k, n + 1, n + side]) for n in corners for k in (0, side + 1)
    ]
    return CollisionObject(
        id="floor", pose=pose(0, 0, -0.5), meshes=[Mesh(vertices=points, triangles=triangles)]
    )


def tangle(seed):
    """Wide triangles far under the arm. The message is small, but indexing it takes about a second."""
    random = np.random.default_rng(seed)
    points = [Point(x=x, y=y, z=z) for x, y, z in random.uniform(-1, 1, (30, 3)).tolist()]
    triangles = [MeshTriangle(vertex_indices=row) for row in random.integers(30, size=(40_000, 3)).tolist()]
    return CollisionObject(
        id="tangle", pose=pose(0, 0, -3), meshes=[Mesh(vertices=points, triangles=triangles)]
    )


def scene_of(*objects, is_diff=True, attached=()):
    scene = PlanningScene(is_diff=is_diff)
    scene.world.collision_objects = list(objects)
    scene.robot_state = RobotState(is_diff=is_diff, attached_collision_objects=list(attached))
    return scene


def unreadable_octomap():
    scene = scene_of()
    scene.world.octomap.octomap.id, scene.world.octomap.octomap.data = "CountingOcTree", [1, 2, 3]
    return scene


def state(positions, **more):
    return RobotState(joint_state=JointState(name=JOINTS[: len(positions)], position=positions, **more))


def joint_constraints(positions, tolerance=1e-4):
    sides = {"tolerance_above": tolerance, "tolerance_below": tolerance}
    pairs = zip(JOINTS, positions, strict=False)
    return Constraints(
        joint_constraints=[JointConstraint(joint_name=n, position=q, **sides) for n, q in pairs]
    )


def request(start=LEFT, goal=RIGHT, **fields):
    fields = {"group_name": "panda_arm", "start_state": state(start)} | fields
    return MotionPlanRequest(goal_constraints=[joint_constraints(goal)], **fields)


def plan(graph, wanted):
    return graph.call(GetMotionPlan, "plan_kinematic_path", motion_plan_request=wanted).motion_plan_response


def apply(graph, scene):
    return graph.call(ApplyPlanningScene, "apply_planning_scene", scene=scene).success


def get_scene(graph, components=1023):
    wanted = PlanningSceneComponents(components=components)
    return graph.call(GetPlanningScene, "get_planning_scene", components=wanted).scene


def object_names(graph):
    return {
        item.id
        for item in get_scene(graph, PlanningSceneComponents.WORLD_OBJECT_NAMES).world.collision_objects
    }
