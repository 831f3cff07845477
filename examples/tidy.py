"""Put two cans away in a shut drawer, with a box in the way of one, and draw the steps."""

from stride_ros import TaskPlanner
from stride_ros.locations import DATA
from stride_ros.plotting.storyboard import task_figure

planner = TaskPlanner(DATA / "examples/drawer_shelf/task.yaml")
plan = planner.plan("both cans in the drawer, and the drawer shut")
for step in plan.steps:
    print(f"{step.text}: {len(step.trajectories)} trajectories, {step.duration:.1f} s")
plan.save("tidy.json")
task_figure(planner.planner.robot, planner.task, plan).savefig("tidy.png")
