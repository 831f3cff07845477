"""A run of `stride train`, and the workcell's prior that it can make."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.diffusion.headings import heading_features
from stride_ros.diffusion.prior import Prior, find_prior
from stride_ros.formats.files.atomic import made_folder
from stride_ros.formats.files.tensors import Tensors, load_tensors, save_tensors
from stride_ros.planning.bulk.pools import Pool
from stride_ros.planning.planner import Planner
from stride_ros.planning.scene_frame import workcell_shapes
from stride_ros.planning.warm_up import warm_up
from stride_ros.scene.surfaces import surface_points
from stride_ros.training.dataset import expert_dataset, resumed_viewpoints
from stride_ros.training.evaluation import (
    Evaluation,
    Query,
    evaluate_planners,
    held_out_queries,
)
from stride_ros.training.frame_fitting import SURFACE_POINTS, fit_frame_predictor
from stride_ros.training.prior_fitting import BATCH, fit_prior
from stride_ros.training.workcell import TrainingCell
from stride_ros.training.workcell_checks import check_workcell, workcell_viewpoints

# Shares of a workcell's time. The rest is for starting up.
_FRAME, _LEARNING, _EVALUATION = 0.08, 0.78, 0.08
# The share of learning that goes to making examples, and the most passes over them; more would overfit.
_TUNING, _FROM_SCRATCH = (0.8, 10), (0.6, 40)
_FRAME_KIND, _FRAME_VERSION = "frame predictor", 1


@dataclass(frozen=True)
class TrainingRun:
    """The settings of one run.

    Attributes:
        folder: Keeps what has been done, so that a run which was killed can go on.
        report: Gets a stage's name, the share of it that is done, and a remark.
    """

    folder: Path
    examples: int
    steps: int
    seed: int
    pool: Pool
    report: Callable[[str, float, str], None]

    def workcell(self, setup: TrainingCell, seconds: float) -> tuple[Prior, Floats]:
        """A prior for one cell, tuned from the general one if that suits the arm, and its losses."""
        start = find_prior("general", setup.robot)
        warm_up(setup.robot, start)  # Any compiling is done once, and not in the time for learning.
        check_workcell(setup)
        robots, folder = [setup.robot], made_folder(self.folder / _fingerprint(setup))
        frame = self.frame(setup, _FRAME * seconds)
        share, passes = _TUNING if start else _FROM_SCRATCH
        making, fitting = share * _LEARNING * seconds, (1 - share) * _LEARNING * seconds
        views = resumed_viewpoints(folder, setup.robot, workcell_viewpoints(setup.robot))
        data = expert_dataset(
            robots,
            self.examples,
            folder,
            self.seed,
            self.pool,
            self.report_paths,
            setup.problems,
            making,
            views,
            start,
        )
        paths = data["paths"]
        data["conditions"] = np.hstack(
            [data["conditions"], heading_features(paths[:, 0, 0], paths[:, -1, 0])], dtype=np.float16
        )
        steps = min(self.steps, passes * len(paths) // BATCH)
        checkpoint = folder / f"checkpoint-{self.seed}-{len(paths)}-{steps}-{seconds:g}s.safetensors"
        prior, losses = fit_prior(
            robots, data, steps, checkpoint, self.seed, self.report_loss, start, fitting, views
        )
        return replace(prior, frame=frame), losses

    def evaluate(self, setup: TrainingCell, prior: Path, seconds: float) -> Evaluation:
        """Try a stored prior beside the general one, in its share of a run's `seconds`."""
        general = Planner(setup.robot, fallback=False)
        planners = {
            "workcell": Planner(setup.robot, prior, False),
            "general" if general.prior else "none": general,
        }
        return self.tried(planners, held_out_queries(setup, self.seed), seconds)

    def tried(self, planners: dict[str, Planner], queries: Iterator[Query], seconds: float) -> Evaluation:
        """The trial that ends a run of `seconds`."""
        return evaluate_planners(
            planners, queries, _EVALUATION * seconds, lambda share: self.report("trial", share, "")
        )

    def frame(self, setup: TrainingCell, seconds: float) -> Tensors:
        """The cell's frame predictor, as a prior stores it."""
        path = made_folder(self.folder / _fingerprint(setup)) / f"frame-{self.seed}.safetensors"
        self.report("frame predictor", 0.0, "")
        if not path.exists():
            shapes = workcell_shapes(setup.robot, setup.scene)
            points = surface_points(shapes, SURFACE_POINTS, np.random.default_rng(self.seed))
            predictor = fit_frame_predictor(points, seconds, self.seed)
            save_tensors(path, _FRAME_KIND, _FRAME_VERSION, {}, predictor.tensors())
        self.report("frame predictor", 1.0, "")
        return load_tensors(path, _FRAME_KIND, _FRAME_VERSION)[1]

    def report_paths(self, share: float, count: int) -> None:
        self.report("expert paths", share, f"{count:,}")

    def report_loss(self, share: float, loss: float) -> None:
        self.report("training", share, f"loss {loss:.3f}")


def _fingerprint(setup: TrainingCell) -> str:
    """Names the work on one workcell, so that none of it is taken for that on an edited one."""
    robot, rules = setup.robot, setup.scene.allowed_collisions
    facts = (
        robot.name,
        robot.tool_link,
        robot.limits,
        setup.regions,
        sorted(rules.allowed),
        sorted(rules.defaults),
    )
    held = [item.name for item in setup.scene.held]
    digest = hashlib.sha256(repr((facts, held)).encode() + robot.origins.tobytes() + setup.points.tobytes())
    return digest.hexdigest()[:12]
