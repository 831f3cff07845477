"""Visit four points among posts, in order and without a stop, and come back."""

from stride_ros import Box, Cylinder, JointGoal, Obstacle, Planner, Pose, Request, Scene, VisitInOrder
from stride_ros.planning.objectives.message import Marks
from stride_ros.plotting.figure import save_figure

scene = Scene(
    [
        Obstacle("table", Box((0.8, 1.2, 0.04), Pose((0.6, 0, -0.02)))),
        Obstacle("posts", [Cylinder(0.03, 0.35, Pose((0.55, y, 0.175))) for y in (-0.15, 0.15)]),
    ]
)
request = Request("ready", JointGoal("ready"))
points = ((0.4, -0.4, 0.1), (0.7, -0.2, 0.5), (0.7, 0.2, 0.5), (0.4, 0.4, 0.1))

planner = Planner("panda")
result = planner.plan(scene, request, objective=VisitInOrder(points))
print(f"score {result.score:.4f}, in {result.trajectory.duration:.2f} s of motion")
save_figure("tour.png", planner.robot, scene, request, result, Marks(points=points))
