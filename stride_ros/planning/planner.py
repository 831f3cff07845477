"""`Planner`, through which the library, the command line and the nodes all plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from stride_ros.canonical.predictor import FrameEstimate, FramePredictor
from stride_ros.diffusion.prior import Prior, find_prior
from stride_ros.diffusion.sampler import Sampling
from stride_ros.errors import InvalidInput, UnknownName, Unsupported
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import FilePath
from stride_ros.formats.files.fields import convert
from stride_ros.planning.cartesian import TOLERANCE
from stride_ros.planning.checked_cell import checked_cell
from stride_ros.planning.clock import Clock
from stride_ros.planning.constraints import PathConstraint
from stride_ros.planning.from_rest import solve_from_rest
from stride_ros.planning.goals import Joints, PoseGoal
from stride_ros.planning.kinodynamic.optimiser import SplineOptimiser
from stride_ros.planning.kinodynamic.planner import solve_in_time
from stride_ros.planning.objectives.objective import as_objective
from stride_ros.planning.objectives.scores import Score
from stride_ros.planning.objectives.tree.settings import MAX_RESULTS, Tree
from stride_ros.planning.pipeline import Solution
from stride_ros.planning.process.following import FollowedPath, PathFollower
from stride_ros.planning.request import (
    Request,
    checked_path_constraint,
    checked_scale,
    checked_speed,
    checked_start,
    checked_timeout,
)
from stride_ros.planning.result import Result, Stage
from stride_ros.planning.rng import seeded_generator
from stride_ros.planning.scene_frame import locate, workcell_shapes
from stride_ros.planning.seeds.schedule import default_schedule
from stride_ros.planning.single_motion import Ranking, plan_motion
from stride_ros.planning.warm_up import WARM_UP_FEATURES, warm_up
from stride_ros.robot.robot import Robot
from stride_ros.scene.objects import HeldObject, held_objects
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.trajectory.certify import CLEARANCE
from stride_ros.trajectory.trajectory import Trajectory

if TYPE_CHECKING:
    from stride_ros.planning.sequences.plan import SequencePlan
    from stride_ros.planning.sequences.request import SequenceRequest


class Planner:
    """Plans certified motions for one robot. Building it loads or compiles the kernels; threads may share it.

    Args:
        robot: A built-in arm's name, the path of a URDF, or a `Robot`.
        prior: "general", "panda_spheres", the path of a trained prior, or None for none. An arm that the
            general prior was not trained for plans without one.
        fallback: Whether to go on to RRT-Connect when the straight line and the prior's samples fail.
        clearance: The gap to keep from obstacles and from the arm itself, 0.001 to 0.1 m.
        sampling: How to draw and guide samples, in place of the default schedule.
        warm_for: Leaving out "holding", "objectives", "moving" (starts and obstacles), "following" or
            "sequences" (and straight moves) starts sooner, but slows the first plan with those.
    """

    def __init__(
        self,
        robot: FilePath | Robot = "panda",
        prior: FilePath | None = "general",
        fallback: bool = True,
        *,
        clearance: float = CLEARANCE,
        sampling: Sampling | None = None,
        warm_for: Sequence[str] = WARM_UP_FEATURES,
    ) -> None:
        if not (sampling is None or isinstance(sampling, Sampling)):
            raise values.wrong("sampling", "a Sampling", sampling)
        self.fallback = values.flag(fallback, "fallback")
        self.clearance = values.number(clearance, "clearance")
        if not 0.001 <= self.clearance <= 0.1:
            raise values.wrong("clearance", "between 0.001 and 0.1 m", clearance)
        self.robot = robot if isinstance(robot, Robot) else Robot.load(robot)
        self.prior = None if prior is None else find_prior(prior, self.robot)
        self.schedule = default_schedule(bool(self.prior), sampling, bool(self.robot.named_states))
        if unknown := set(extras := values.names(warm_for, "warm_for")).difference(WARM_UP_FEATURES):
            raise UnknownName("feature to warm up for", min(unknown), WARM_UP_FEATURES)
        warm_up(self.robot, self.prior, extras)
        self.frames: FramePredictor | None = None
        """Finds the frame of a workcell's prior in any points."""
        self.general_prior: Prior | None = None
        """Stands in for a workcell's prior where that does not serve."""
        if self.prior and self.prior.frame:
            self.frames = convert(FramePredictor.from_tensors, self.prior.frame, prior)
        if self.prior and (self.prior.frame or self.prior.routes):
            self.general_prior = find_prior("general", self.robot)
            warm_up(self.robot, self.general_prior, extras)
        if self.prior and self.prior.routes:
            self.schedule = default_schedule(bool(self.general_prior), sampling)

    def locate(self, scene: Scene) -> FrameEstimate | None:
        """Estimate the scene's rotation from the canonical scene of a workcell's prior; None for others."""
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
        """Plan a motion that ends at rest, and keeps every limit and the clearance.

        Args:
            scene: The obstacles, and what the arm holds.
            request: The start, the goal and the constraints.
            seed: The same seed gives the same trajectory on the same processor.
            objective: Maps `Motions` to a score for each. The motion with the highest is returned: at the
                deadline, the best so far. No score makes up for a collision or a broken limit.
            best: How many distinct motions to look for, up to 32. All but the first are in
                `Result.alternatives`.
            tree: How hard to search for those, in place of the defaults.
            should_stop: Called about every millisecond; true cancels the plan.
            on_stage: Called with each stage's name when it first begins.
            frame: The scene's frame, if it is known already, in place of `locate`'s. It only steers a
                workcell's prior, so a wrong one cannot make a motion unsafe.

        Raises:
            InvalidInput: An argument is wrong, or names a joint, link or frame that does not exist.
            InCollision: The start or the goal is in collision.
            OutOfBounds: The start or the goal is past a limit, or breaks the path constraint.
            Unreachable: Inverse kinematics found no solution for a pose goal.
            NoPathFound: No motion was certified, within the timeout or at all.
            Cancelled: `should_stop` returned true.
        """
        if not (isinstance(scene, Scene) and isinstance(request, Request)):
            raise InvalidInput(
                f"plan takes a Scene and a Request, not {type(scene).__name__} and {type(request).__name__}"
            )
        self._check(request.group, seed)
        if not (frame is None or (isinstance(frame, FrameEstimate) and np.isfinite(frame.angle))):
            raise values.wrong("frame", "a FrameEstimate with a finite angle", frame)
        if not 1 <= (best := values.whole(best, "best")) <= MAX_RESULTS:
            raise values.wrong("best", f"between 1 and {MAX_RESULTS}", best)
        if not (tree is None or isinstance(tree, Tree)):
            raise values.wrong("tree", "a Tree", tree)
        ranking = None
        if objective is not None or best > 1:
            scorer = None if objective is None else as_objective(objective)
            ranking = Ranking(scorer, best, tree or Tree.for_best(best))
        clock = Clock(request.timeout, should_stop, on_stage)
        return plan_motion(self, scene, request, ranking, frame, clock, seeded_generator(seed))

    def plan_sequence(
        self,
        scene: Scene,
        request: SequenceRequest,
        seed: int = 0,
        *,
        should_stop: Callable[[], bool] | None = None,
        on_stage: Callable[[Stage], None] | None = None,
    ) -> SequencePlan:
        """Plan a whole job: moves that blend into each other, with grasps, releases and dwells between them.

        The arguments and the errors are as for `plan`. An error's `step` and `step_name` say where it arose.

        Raises:
            GraspMissed: An object is out of the hand's reach when it is to be grasped.
            Unsupported: The scene has moving obstacles.
        """
        from stride_ros.planning.sequences.planner import plan_steps
        from stride_ros.planning.sequences.request import SequenceRequest

        if not (isinstance(scene, Scene) and isinstance(request, SequenceRequest)):
            given = f"{type(scene).__name__} and {type(request).__name__}"
            raise InvalidInput(f"plan_sequence takes a Scene and a SequenceRequest, not {given}")
        self._check(request.group, seed)
        if scene.moving:
            raise Unsupported("a sequence cannot be planned among moving obstacles")
        clock, random = Clock(request.timeout, should_stop, on_stage), seeded_generator(seed)
        cell = checked_cell(self.robot, scene, request.start, request.held, clock)
        solve_free = partial(solve_from_rest, self, random, clock, self.locate(scene))
        return plan_steps(cell, request.steps_for(self.robot), solve_free, self.clearance, clock, random)

    def follow(
        self,
        scene: Scene,
        start: Joints | None,
        waypoints: Sequence[Pose],
        link: str = "",
        frame: str = "",
        *,
        speed: float | None = None,
        tolerance: float = TOLERANCE,
        free_roll: bool = False,
        velocity_scale: float = 1.0,
        acceleration_scale: float = 1.0,
        keep: PathConstraint | None = None,
        held: Sequence[HeldObject] = (),
        timeout: float = 5.0,
        max_cartesian_speed: float | None = None,
        speed_limited_link: str = "",
        should_stop: Callable[[], bool] | None = None,
    ) -> FollowedPath:
        """Plan a Cartesian path: move a link along the lines through poses, as far as it can go.

        It ends short of an obstacle, a joint limit or a singularity that the spare joints cannot avoid. The
        arguments after `free_roll` are those of a `Request` and of `plan`.

        Args:
            scene: The obstacles, and what the arm holds.
            start: As in `Request`.
            waypoints: The link's poses in `frame`.
            link: The link to move; by default the tool.
            frame: A link or a frame of the scene; by default the base.
            speed: The link's speed [m/s], held to 2% between the ramps at the ends. The motion ends where it
                cannot be held. By default the link goes as fast as it can, and stops at sharp corners.
            tolerance: How far the link may stray so as to move smoothly, 0.0002 to 0.02 m, with 1 mm standing
                for 0.01 rad.
            free_roll: Whether the link may turn freely about its own z axis, as a nozzle or a torch may.

        Returns:
            A certified trajectory and the fraction of the path that it covers, with the `blockage` if any.
        """
        if not isinstance(scene, Scene):
            raise values.wrong("scene", "a Scene", scene)
        link, frame = values.text(link, "link"), values.text(frame, "frame")
        poses = values.instances(waypoints, (Pose,), "waypoints")
        scales = (
            checked_scale(velocity_scale, "velocity_scale"),
            checked_scale(acceleration_scale, "acceleration_scale"),
        )
        if not 0.0002 <= (tolerance := values.number(tolerance, "tolerance")) <= 0.02:
            raise values.wrong("tolerance", "between 0.0002 and 0.02 m", tolerance)
        settings = checked_speed(speed, "speed"), tolerance, values.flag(free_roll, "free_roll")
        cap = checked_speed(max_cartesian_speed, "max_cartesian_speed")
        clock, keep = Clock(checked_timeout(timeout), should_stop), checked_path_constraint(keep)
        start, held, goals = checked_start(start), held_objects(held), [PoseGoal((0, 0, 0), link=link)]
        cell = checked_cell(self.robot, scene, start, held, clock, scales, keep, goals)
        cell = cell.capped(cap, values.text(speed_limited_link, "speed_limited_link"))
        return PathFollower(cell, link, self.clearance, clock, *settings).follow(poses, frame)

    def solve(
        self,
        optimiser: SplineOptimiser,
        request: Request,
        random: np.random.Generator,
        retreat: Trajectory | None = None,
        frame: FrameEstimate | None = None,
    ) -> Solution:
        """For `plan` and the `Replanner`: reach a request's goal from the optimiser's state, in its cell."""
        frame = frame or self.locate(optimiser.cell.scene)
        return solve_in_time(
            optimiser, partial(solve_from_rest, self, random, optimiser.clock, frame, request), retreat
        )

    def _check(self, group: str, seed: int) -> None:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise values.wrong("seed", "a whole number, 0 or more", seed)
        self.robot.group_tool(group)
