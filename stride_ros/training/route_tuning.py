"""Tune a prior on the user's recordings, and try it between new ends."""

from __future__ import annotations

import hashlib
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.collision.spheres import clearances
from stride_ros.diffusion.headings import heading_features
from stride_ros.diffusion.prior import Prior, find_prior
from stride_ros.diffusion.routes import Routes
from stride_ros.errors import InCollision, InvalidInput, OutOfBounds, PlanningError
from stride_ros.formats.files.atomic import made_folder
from stride_ros.formats.files.tensors import Tensors
from stride_ros.planning.goals import JointGoal
from stride_ros.planning.planner import Planner
from stride_ros.planning.request import Request
from stride_ros.training.prior_fitting import fit_prior
from stride_ros.training.recordings import load_routes
from stride_ros.training.route_examples import nearby_ends, route_examples
from stride_ros.training.runs import TrainingRun
from stride_ros.training.workcell import TrainingCell
from stride_ros.training.workcell_checks import check_room, turns_about_base, workcell_viewpoints

_EXAMPLES, _FEWEST, _STEPS, _RATE = 16_000, 100, 2000, 1.5e-3
_FRAME, _MAKING, _FITTING = 0.08, 0.25, 0.45  # The most of the time that each stage takes.
_MOST_EMPTY_SCENES = 50
_DEEP = 0.05  # m: a hand may touch things, and the spheres stand proud of it, but not by this much
_TRIALS, _TRIAL_SPREAD, _TRIAL_TIMEOUT = 50, 0.08, 0.5


def tune_on_recordings(
    run: TrainingRun, setup: TrainingCell, folder: Path, seconds: float
) -> tuple[Prior, Floats]:
    """A prior for the routes in `folder`, tuned from the general one if that suits, and its losses."""
    run.report("recordings", 0.0, "")
    routes = load_routes(folder, setup.cell)
    check_room(setup.cell, np.random.default_rng(0))
    if len(colliding := _colliding(setup, routes)) > len(routes.names) / 2:
        raise InvalidInput(
            f"{folder}: {len(colliding)} of {len(routes.names)} recordings, such as {colliding[0]},"
            " pass through the scene or the arm itself; give the scene and --robot that they were made with"
        )
    run.report("recordings", 1.0, str(len(routes.names)))
    work, frame = made_folder(run.folder), Tensors()
    if turns_about_base(setup.robot) and len(setup.points):
        with suppress(InvalidInput):  # With too little to recognise the cell by, the routes never turn.
            frame = run.frame(setup, _FRAME * seconds)
    data = _dataset(run, setup, routes, _MAKING * seconds)
    if frame:
        headings = heading_features(data["paths"][:, 0, 0], data["paths"][:, -1, 0])
        data["conditions"] = np.hstack([data["conditions"], headings], dtype=np.float16)
    steps = min(run.steps, _STEPS)
    digest = hashlib.sha256(data["conditions"].tobytes() + data["paths"].tobytes())
    prior, losses = fit_prior(
        [setup.robot],
        data,
        steps,
        work / f"routes-{digest.hexdigest()[:12]}-{run.seed}-{steps}-{seconds:g}s.safetensors",
        run.seed,
        lambda share, loss: run.report("training", share, f"loss {loss:.3f}"),
        find_prior("general", setup.robot),
        _FITTING * seconds,
        workcell_viewpoints(setup.robot),
        rate=_RATE,
    )
    return replace(prior, frame=frame, routes=routes), losses


def _colliding(setup: TrainingCell, routes: Routes) -> list[str]:
    gaps = (clearances(setup.cell.space, route, 0.01).min() for route in routes.joints)
    return [name for name, gap in zip(routes.names, gaps, strict=True) if gap < -_DEEP]


def _dataset(run: TrainingRun, setup: TrainingCell, routes: Routes, seconds: float) -> Tensors:
    wanted, began, examples = min(run.examples, _EXAMPLES), time.monotonic(), []
    for number, more in enumerate(route_examples(setup, routes, np.random.default_rng(run.seed))):
        examples += more
        if not examples and number == _MOST_EMPTY_SCENES:
            raise InvalidInput(
                "the recordings show no route: each has to take the tool from one place to another"
            )
        share = min(1.0, max(len(examples) / wanted, (time.monotonic() - began) / seconds))
        run.report("examples", share, f"{len(examples):,}")
        if share == 1 and len(examples) >= _FEWEST:
            break
    conditions, paths = zip(*examples, strict=True)
    return {"conditions": np.array(conditions, np.float16), "paths": np.array(paths, np.float32)}


def try_routes(setup: TrainingCell, path: Path, seed: int) -> str:
    """A report on plans with a stored prior, between fresh ends near the recorded ones."""
    planner, random = Planner(setup.robot, path, warm_for=()), np.random.default_rng((seed, 1))
    assert planner.prior and planner.prior.routes
    routes, outcomes = planner.prior.routes, Counter[str]()
    for number in range(10 * _TRIALS):
        start, goal = nearby_ends(setup.cell, random.choice(routes.joints), _TRIAL_SPREAD, random).tolist()
        try:
            result = planner.plan(
                setup.scene, Request(start, JointGoal(goal), timeout=_TRIAL_TIMEOUT), number
            )
            outcomes["took a shown route" if result.recording else "took another"] += 1
        except (InCollision, OutOfBounds):
            continue
        except PlanningError:
            outcomes["failed"] += 1
        if outcomes.total() == _TRIALS:
            break
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    lines = [
        f"shown     {len(routes.names)} recordings",
        f"trial     between new ends: {counts or 'none, as the arm collides near every recorded end'}",
    ]
    if colliding := _colliding(setup, routes):
        lines.append(
            f"blocked   {', '.join(colliding)}: the scene is in the way, and plans will bend round it"
        )
    return "\n".join(lines)
