"""Carry a bottle over a wall, and stand it on the far side."""

from stride_ros import Box, Cylinder, HeldObject, Obstacle, Planner, Pose, PoseGoal, Request, Scene

scene = Scene(
    [
        Obstacle("table", Box((0.8, 1.2, 0.04), Pose((0.6, 0, -0.02)))),
        Obstacle("wall", Box((0.5, 0.02, 0.35), Pose((0.55, 0, 0.175)))),
    ]
)
bottle = HeldObject(
    "bottle",
    link="panda_hand_tcp",
    shapes=Cylinder(radius=0.03, height=0.16, pose=Pose((0, 0, 0.06))),
    touch_links=["panda_hand", "panda_leftfinger", "panda_rightfinger"],
    weight=0.5,
)
request = Request(
    start=(-0.6, 0.2, 0, -2.2, 0, 2.4, 0.2),
    goal=PoseGoal(position=(0.45, 0.3, 0.15), quat_xyzw=(1, 0, 0, 0)),  # The hand points down.
    held=[bottle],
)

result = Planner("panda").plan(scene, request)
print(f"{result.trajectory.duration:.2f} s of motion, from {result.source}")
result.trajectory.save("carry.json")
