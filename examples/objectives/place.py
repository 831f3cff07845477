"""Choose where to stand a can: at a narrow peak of reward behind a wall, not at a wide lower one nearby."""

import math

from stride_ros import (
    Box,
    Cylinder,
    HeldObject,
    Obstacle,
    Peaks,
    Place,
    Planner,
    Pose,
    PoseGoal,
    Request,
    Scene,
)
from stride_ros.planning.objectives.message import Marks
from stride_ros.plotting.figure import save_figure

scene = Scene(
    [
        Obstacle("table", Box((0.8, 1.2, 0.04), Pose((0.6, 0, -0.02)))),
        Obstacle("wall", Box((0.4, 0.02, 0.25), Pose((0.55, 0.15, 0.125)))),
    ]
)
fingers = ["panda_hand", "panda_leftfinger", "panda_rightfinger"]
can = HeldObject("can", "panda_hand_tcp", Cylinder(0.03, 0.1, Pose((0, 0, 0.03))), fingers, weight=0.3)
anywhere = PoseGoal(
    position=(0.5, 0, 0.09),
    position_tolerance=(0.15, 0.45, 0),  # The half sides of the region.
    quat_xyzw=(1, 0, 0, 0),
    orientation_tolerance=(0, 0, math.pi),  # The hand points down, and may turn.
)
request = Request((-0.9, 0.2, 0, -2, 0, 2.2, 0.8), anywhere, held=[can])
peaks = ((0.5, -0.25, 0.09), (0.55, 0.35, 0.09))

planner = Planner("panda")
result = planner.plan(scene, request, objective=Place(Peaks(peaks, heights=(0.5, 1), widths=(0.2, 0.04))))
print(f"reward {result.score:.3f}, in {result.trajectory.duration:.2f} s of motion")
save_figure("place.png", planner.robot, scene, request, result, Marks(peaks=peaks))
