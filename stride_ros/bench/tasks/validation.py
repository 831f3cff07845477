"""Validate a task plan's trajectories: certify them again, and run them on the simulated arm."""

from __future__ import annotations

from collections import Counter

from stride_ros.bench.execution import set_out, simulate
from stride_ros.collision.workcell import build_workcell
from stride_ros.planning.planner import Planner
from stride_ros.planning.sequences.plan import ArmMove
from stride_ros.tasks.plan import TaskPlan
from stride_ros.trajectory.certify import is_certified

COUNTS = "certified", "uncertified", "prepared", "refused", "simulated", "reflexes"


class TrajectoryValidator:
    """Counts, in `counts`, the trajectories that each check was given and those that failed it."""

    def __init__(self, planner: Planner) -> None:
        self._planner, self.counts = planner, Counter(dict.fromkeys(COUNTS, 0))

    def check(self, plan: TaskPlan, as_executor: bool, simulated: bool) -> None:
        """Certify each trajectory; `as_executor`, prepare it too; and if `simulated`, also run it."""
        for move in (move for step in plan.steps for move in step.moves if isinstance(move, ArmMove)):
            self.check_move(move, as_executor, simulated)

    def check_move(self, move: ArmMove, as_executor: bool, simulated: bool) -> None:
        """The same for one trajectory."""
        cell, path = build_workcell(self._planner.robot, move.before, move.before.joints), move.trajectory
        self.counts.update(certified=1, uncertified=int(not is_certified(cell, path)))
        if not as_executor:
            return
        replanner = set_out(self._planner, cell, path)
        self.counts.update(prepared=1, refused=int(replanner is None))
        if simulated and replanner:
            self.counts.update(simulated=1, reflexes=int(simulate(replanner, path).reflex))
