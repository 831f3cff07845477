"""Train a general prior for any arm or pair, and try it beside planning without one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stride_ros.arrays import Floats
from stride_ros.diffusion.prior import Prior, find_prior, same_chain
from stride_ros.diffusion.viewpoints import Viewpoints
from stride_ros.errors import InvalidInput
from stride_ros.formats.files.atomic import made_folder
from stride_ros.planning.planner import Planner
from stride_ros.planning.warm_up import warm_up
from stride_ros.robot.robot import Robot
from stride_ros.training.dataset import expert_dataset, resumed_viewpoints, whole_shards
from stride_ros.training.evaluation import (
    ANYWHERE,
    Evaluation,
    general_queries,
)
from stride_ros.training.prior_fitting import BATCH, DROPOUT, RATE, fit_prior
from stride_ros.training.runs import TrainingRun

# Shares of the time: that spent on examples by the end of each stage, and that on its fit.
_DRAFT, _FINAL = (0.15, 0.06), (0.62, 0.25)
_FROM_BUNDLED = 4e-4, 0.03  # The learning rate and the dropout.
_PASSES, _FEWEST_STEPS = 60, 10


def train_general(
    run: TrainingRun, robots: Sequence[Robot], seconds: float = math.inf
) -> tuple[Prior, Floats]:
    """A prior for generated scenes, and its losses.

    It is tuned from an earlier one, which also helps the expert: the bundled prior, or else a draft.
    """
    for other in robots[1:]:
        if not same_chain(robots[0].origins, other.origins):
            raise InvalidInput(
                f"{robots[0].name} and {other.name} differ in their joints; train one prior for each"
            )
    folder, bundled = made_folder(run.folder), find_prior("general", robots[0])
    warm_up(robots[0], bundled, ())
    views = resumed_viewpoints(folder, robots[0], Viewpoints.of(robots[0]))

    def trained(stage: TrainingRun, shares: tuple[float, float], start: Prior | None) -> tuple[Prior, Floats]:
        making, fitting = (share * seconds for share in shares)
        data = expert_dataset(
            robots, stage.examples, folder, run.seed, run.pool, stage.report_paths, None, making, views, start
        )
        count = len(data["paths"])
        steps = min(run.steps, max(_FEWEST_STEPS, _PASSES * count // BATCH))
        rate, dropout = _FROM_BUNDLED if start and start is bundled else (RATE, DROPOUT)
        stem = folder / f"checkpoint-{run.seed}-{count}"
        if not views.detailed and Path(f"{stem}-{run.steps}.safetensors").exists():
            steps, fitting, dropout = run.steps, math.inf, 0.0  # As a fit on shards of format 1 began.
        checkpoint = Path(f"{stem}-{steps}.safetensors")
        settings = run.seed, stage.report_loss, start, fitting, views
        return fit_prior(robots, data, steps, checkpoint, *settings, rate=rate, dropout=dropout)

    start, draft = bundled if views.detailed else None, folder / f"draft-{run.seed}.safetensors"
    if views.detailed and not start and (some := whole_shards(run.examples // 4)):
        if not draft.exists():
            first = replace(
                run, examples=some, report=lambda stage, *rest: run.report(f"draft: {stage}", *rest)
            )
            trained(first, _DRAFT, None)[0].save(draft)
        start = find_prior(draft, robots[0])
    return trained(run, _FINAL, start)


def try_general(run: TrainingRun, robot: Robot, prior: Path, seconds: float) -> Evaluation:
    """Try a stored prior beside `prior=None`, in its share of a run's `seconds`."""
    planners = {"trained": Planner(robot, prior), "none": Planner(robot, None)}
    return replace(run.tried(planners, general_queries(robot, run.seed), seconds / 2), setting=ANYWHERE)
