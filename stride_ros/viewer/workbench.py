"""The problem that is being edited, and its goal's ghost. It knows nothing of the browser."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace

from stride_ros.planning.goals import CombinedGoal, Goal, JointGoal, PoseGoal
from stride_ros.planning.request import Request
from stride_ros.plotting.interactive.ghost import Ghost, GhostSolver
from stride_ros.plotting.interactive.session import GoalSession
from stride_ros.plotting.scenes import joints_of
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.viewer.history import History
from stride_ros.viewer.job import Problem, ViewerJob


class Workbench:
    """A request stays as its file had it until its goal is moved. The goal is then the ghost's joints.

    A change that raises leaves everything as it was.

    Attributes:
        cell: The robot at the present problem's start.
        saved: The problem as it was last read or written.
    """

    def __init__(self, job: ViewerJob) -> None:
        self.job, self.saved, self.history = job, job.problem, History(job.problem)
        self.cell, self.planner = job.problem.cell(job.robot), job.make_planner(job.robot)
        self._session = GoalSession(self._solver(), self.start)
        self._find_ghost()

    @property
    def problem(self) -> Problem:
        return self.history.present

    @property
    def request(self) -> Request | None:
        """None for a sequence or a task, which have no goal to drag."""
        return self.problem.request if isinstance(self.problem.request, Request) else None

    @property
    def ghost(self) -> Ghost | None:
        return self._session.ghost if self.request else None

    @property
    def start(self) -> dict[str, float]:
        """Every joint's position at the start."""
        return joints_of(self.cell.start)

    def handles(self) -> dict[str, Pose]:
        """Where each tool is wanted."""
        if not (ghost := self.ghost):
            return {}
        solver, robot = self._solver(), self.job.robot
        return {
            tool: ghost.pose if tool == ghost.tool else solver.pose_of(ghost.joints, tool)
            for tool in robot.tool_links
        }

    def drag(self, tool: str, pose: Pose, gesture: Hashable = None) -> None:
        """Move the goal of one tool."""
        self._session.drag(pose, tool)
        self._take_ghost(gesture)

    def put(self, joints: Mapping[str, float]) -> None:
        """Move the goal to joint positions."""
        self._session.put({**self.start, **joints})
        self._take_ghost(None)

    def arrive(self, joints: Mapping[str, float]) -> None:
        """Show the ghost where a plan ends, which a goal with any freedom leaves to the planner."""
        self._session.put(joints)

    def start_at(self, joints: Mapping[str, float]) -> None:
        """Move the start, and leave the goal where its ghost is."""
        if request := self.request:
            # One that is picked up at the start stays in the hand.
            own = {item.name for item in request.held}
            held = [item for item in self.cell.held if item.name in own]
            moved = replace(request, start={**self.start, **joints}, goal=self._ghost_goal(), held=held)
            self._change(Problem(self.problem.scene, moved), None)

    def edit(self, scene: Scene, gesture: Hashable = None) -> None:
        self._change(Problem(scene, self.problem.request), gesture)
        self._session.set_scene(self._solver())
        if not (self.request and isinstance(self.request.goal, JointGoal)):
            self._find_ghost()  # The goal may be given in the frame of what has moved.

    def undo(self) -> None:
        self.history.undo()
        self._restore()

    def redo(self) -> None:
        self.history.redo()
        self._restore()

    def _restore(self) -> None:
        self.cell = self.problem.cell(self.job.robot)
        self._session.set_scene(self._solver())
        self._find_ghost()

    def _change(self, problem: Problem, gesture: Hashable) -> None:
        self.cell = problem.cell(self.job.robot)
        self.history.change(problem, gesture)

    def _take_ghost(self, gesture: Hashable) -> None:
        if request := self.request:
            self.history.change(
                Problem(self.problem.scene, replace(request, goal=self._ghost_goal())), gesture
            )

    def _ghost_goal(self) -> Goal:
        """A pose goal could end with another elbow than the one shown, so it is only used out of reach."""
        if (ghost := self._session.ghost).at_pose:
            return JointGoal(ghost.joints)
        poses = [PoseGoal(pose.position, pose.quat_xyzw, tool) for tool, pose in self.handles().items()]
        return CombinedGoal(poses) if len(poses) > 1 else poses[0]

    def _find_ghost(self) -> None:
        if self.request:
            self._session.aim(self.request.goals[0], self.start)

    def _solver(self) -> GhostSolver:
        others = {name: self.start[name] for name in self.job.robot.other_joints}
        return GhostSolver(self.planner, self.problem.scene, others, self.cell.held)
