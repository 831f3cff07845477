"""The one way from a request to a trajectory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from stride_ros.canonical.predictor import FrameEstimate, FramePredictor
from stride_ros.collision.workcell import Workcell
from stride_ros.diffusion.prior import Prior, find_prior
from stride_ros.diffusion.sampler import Sampling
from stride_ros.errors import CertificationFailed, InvalidInput, LineBlocked, UnknownName
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath
from stride_ros.formats.files.fields import convert
from stride_ros.planning.allowed_contacts import plan_avoiding_contacts
from stride_ros.planning.attempts import Attempts
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import Keep
from stride_ros.planning.ends import Ends
from stride_ros.planning.goals import JointGoal, Joints
from stride_ros.planning.keeping import keeping
from stride_ros.planning.locating import locate, workcell_shapes
from stride_ros.planning.objectives.objective import INDIFFERENT, Score, as_objective
from stride_ros.planning.picking import await_parts
from stride_ros.planning.request import Request
from stride_ros.planning.result import PriorKind, Result, Stage
from stride_ros.planning.rounds import choose_rounds
from stride_ros.planning.seeding import generator
from stride_ros.planning.states import check_start, start_cell
from stride_ros.planning.tracks import Track, straight_move
from stride_ros.planning.tree.growth import Growth
from stride_ros.planning.tree.settings import MOST_RESULTS, Tree
from stride_ros.planning.warm_up import EXTRAS, warm_up
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import CLEARANCE, certify
from stride_ros.trajectory.trajectory import Trajectory


class Planner:
    """Plans certified motions for one arm. It is warm on return, and threads may share it.

    Args:
        robot: A built-in arm's name, the path of a URDF, or a `Robot`.
        prior: "general", "panda_spheres", the path of a trained prior, or None for none. An arm that the
            general prior was not trained for plans without one.
        fallback: Whether to search when the prior's samples fail.
        clearance: The gap to keep from obstacles and from the arm itself [m].
        sampling: How to draw and guide samples, in place of the schedule that measures best.
        warm_for: Leaving out "holding" or "objectives" starts sooner, but slows the first plan with those.
    """

    def __init__(
        self,
        robot: FilePath | Robot = "panda",
        prior: FilePath | None = "general",
        fallback: bool = True,
        *,
        clearance: float = CLEARANCE,
        sampling: Sampling | None = None,
        warm_for: Sequence[str] = EXTRAS,
    ) -> None:
        if not (sampling is None or isinstance(sampling, Sampling)):
            raise values.wrong("sampling", "a Sampling", sampling)
        self.fallback = values.flag(fallback, "fallback")
        self.clearance = values.number(clearance, "clearance")
        if not 0.001 <= self.clearance <= 0.1:
            raise values.wrong("clearance", "between 0.001 and 0.1 m", clearance)
        self.robot = robot if isinstance(robot, Robot) else Robot.load(robot)
        self.prior = None if prior is None else find_prior(prior, self.robot)
        self.rounds = choose_rounds(bool(self.prior), sampling)
        if unknown := set(extras := values.names(warm_for, "warm_for")).difference(EXTRAS):
            raise UnknownName("feature to warm up for", min(unknown), EXTRAS)
        warm_up(self.robot, self.prior, extras)
        self.frames: FramePredictor | None = None
        """Finds the frame of a workcell's prior in any points."""
        self._general: Prior | None = None
        if self.prior and self.prior.frame:
            self.frames = convert(FramePredictor.from_tensors, self.prior.frame, prior)
            self._general = find_prior("general", self.robot)
            warm_up(self.robot, self._general, extras)

    def locate(self, scene: Scene) -> FrameEstimate | None:
        """How far the scene is turned from the prior's canonical one. None if the prior has none."""
        if not isinstance(scene, Scene):
            raise values.wrong("the scene", "a Scene", scene)
        return locate(self.frames, workcell_shapes(self.robot, scene)) if self.frames else None

    def plan(
        self,
        scene: Scene,
        request: Request,
        seed: int = 0,
        *,
        objective: Score | None = None,
        best: int = 1,
        tree: Tree | None = None,
        should_stop: Callable[[], bool] | None = None,
        on_stage: Callable[[Stage], None] | None = None,
        frame: FrameEstimate | None = None,
    ) -> Result:
        """Return a trajectory that keeps every limit and the clearance, from rest to rest.

        Args:
            seed: The same seed gives the same answer.
            objective: Maps `Motions` to a number for each. The motion with the highest is returned: at the
                deadline, the best so far. No score makes up for a collision or a broken limit.
            best: How many distinct motions to look for. All but the first are in `Result.alternatives`.
            tree: How hard to search for those, in place of the defaults.
            should_stop: Asked between any two kernels; true cancels the plan.
            on_stage: Told of each stage when it first begins.
            frame: The scene's frame where it is known already, in place of `locate`'s. It only steers a
                workcell's prior: a wrong one cannot make a motion unsafe.

        Raises:
            PlanningError: Its type and text name the cause.
        """
        if not (isinstance(scene, Scene) and isinstance(request, Request)):
            raise InvalidInput(
                f"plan takes a Scene and a Request, not {type(scene).__name__} and {type(request).__name__}"
            )
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise values.wrong("seed", "a whole number, 0 or more", seed)
        if not (frame is None or (isinstance(frame, FrameEstimate) and np.isfinite(frame.angle))):
            raise values.wrong("frame", "a FrameEstimate with a finite angle", frame)
        if not 1 <= (best := values.whole(best, "best")) <= MOST_RESULTS:
            raise values.wrong("best", f"between 1 and {MOST_RESULTS}", best)
        if not (tree is None or isinstance(tree, Tree)):
            raise values.wrong("tree", "a Tree", tree)
        wish = None if objective is None else as_objective(objective)
        clock, random = Clock(request.timeout, should_stop, on_stage), generator(seed)
        cell = self._checked_cell(scene, request, clock)
        move = partial(straight_move, cell, clearance=self.clearance, clock=clock)
        retreat = move(np.array(cell.start.q), request.retreat, into=False) if request.retreat else None
        approach = partial(move, line=request.approach, into=True) if request.approach else None
        frame = frame if frame and self.frames else self.locate(scene)
        prior, kind, angle = self._choose_prior(frame)

        def new_attempts(steering: Workcell) -> Attempts:
            ends = Ends(cell, request.goals, random, clock, approach, steering)
            return Attempts(
                cell, retreat, ends, prior, angle, self.rounds, self.fallback, self.clearance, clock, random
            )

        attempts, (trajectory, source, end) = plan_avoiding_contacts(
            cell, new_attempts, self.clearance, clock
        )
        result = Result(
            trajectory, source, end.index, clock.timings(), angle, frame, kind, _samples=attempts.paths
        )
        if not wish and best == 1:
            return result
        growth = Growth(
            attempts.cell,
            attempts.ends,
            attempts,
            wish or INDIFFERENT,
            tree or Tree.for_best(best),
            clock,
            random,
        )
        ranked = [
            replace(
                result,
                trajectory=fruit.trajectory,
                source=fruit.source,
                goal_index=fruit.end.index,
                score=fruit.score if wish else None,
                score_times=fruit.times if wish else None,
            )
            for fruit in growth.best(trajectory, source, end, best)
        ]
        first, *others = ranked or [result]
        return replace(first, timings=clock.timings(), alternatives=tuple(others))

    def follow(
        self,
        scene: Scene,
        start: Joints | None,
        waypoints: Sequence[Pose],
        link: str = "",
        frame: str = "",
        *,
        velocity_scale: float = 1.0,
        acceleration_scale: float = 1.0,
        keep: Keep | None = None,
        held: Sequence[HeldObject] = (),
        timeout: float = 5.0,
    ) -> tuple[Trajectory, float]:
        """Move `link` (by default the tool) in straight lines through poses in `frame`, as far as it can go.

        The other arguments are those of a `Request`.

        Returns:
            A certified trajectory, and the share of the way that it covers.
        """
        if not isinstance(scene, Scene):
            raise values.wrong("scene", "a Scene", scene)
        link, frame = values.text(link, "link"), values.text(frame, "frame")
        poses = values.instances(waypoints, (Pose,), "waypoints")
        request = Request(
            start, JointGoal("unused"), velocity_scale, acceleration_scale, timeout, held, keep=keep
        )
        clock = Clock(request.timeout)
        cell = self._checked_cell(scene, request, clock)
        q, base = np.array(cell.start.q), cell.start.frame(scene, frame).matrix()
        track = Track(
            cell,
            link,
            q,
            [cell.link_pose(link, q), *(base @ p.matrix() for p in poses)],
            self.clearance,
            clock,
        )
        trajectory, count = track.timed()
        try:
            certify(cell, trajectory, self.clearance)
        except CertificationFailed as failure:
            raise LineBlocked(str(failure), failure.pair, str(failure)) from None
        return trajectory, track.share(count)

    def _choose_prior(self, frame: FrameEstimate | None) -> tuple[Prior | None, PriorKind | None, float]:
        """For an arm without a general prior, the workcell's at the likeliest angle is better than none."""
        if frame and (frame.status == "found" or not self._general):
            return self.prior, "workcell", frame.angle
        prior = self._general or self.prior
        return prior, "general" if prior else None, 0.0

    def _checked_cell(self, scene: Scene, request: Request, clock: Clock) -> Workcell:
        clock.enter("checking")
        if request.group and self.robot.groups and request.group not in self.robot.groups:
            raise UnknownName("planning group", request.group, sorted(self.robot.groups))
        await_parts(scene, request.held, clock)
        cell = start_cell(self.robot, scene, request.start, request.held)
        cell = keeping(cell.slowed(request.velocity_scale, request.acceleration_scale), request.keep)
        check_start(cell)
        return cell
