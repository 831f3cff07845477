"""The one way from the interfaces that take a sequence to `Planner.plan_sequence`."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import replace

from stride_ros.errors import NotAtStart
from stride_ros.nodes.planner.pipeline import PlanningPipeline
from stride_ros.nodes.planner.request_server import OpenRequest
from stride_ros.nodes.planner.start import PlanningContext
from stride_ros.planning.picking.step import PickAndPlace
from stride_ros.planning.sequences.plan import SequencePlan
from stride_ros.planning.sequences.request import SequenceRequest
from stride_ros.planning.sequences.steps import MoveTo, SequenceStep


def solve_sequence(
    pipeline: PlanningPipeline,
    request: OpenRequest,
    context: PlanningContext,
    wanted: SequenceRequest,
    seed: int = 0,
) -> SequencePlan:
    """Plan from the context's joints, and show the result. It runs inside `RequestServer.compute`."""
    if context.rates:
        raise NotAtStart("the start has velocities, and a sequence starts at rest", patience=0.0)
    if request.moves:  # Else the executor would slow all of a trajectory evenly, its set tool speeds too.
        wanted = replace(wanted, steps=[_capped(step, pipeline.executor.capped) for step in wanted.steps])
    wanted = replace(wanted, start=context.joints, timeout=request.time_left(wanted.timeout))
    began = time.perf_counter()
    try:
        # The gripper's actions have no set times, so the executor checks each move against what is moving.
        plan = pipeline.planner.plan_sequence(
            context.scene.standing, wanted, seed, should_stop=request.should_stop
        )
    finally:
        request.planning_time += time.perf_counter() - began
    pipeline.displays.show_sequence(context, plan)
    return plan


def _capped(step: SequenceStep, capped: Callable[[float], float]) -> SequenceStep:
    if not isinstance(step, MoveTo | PickAndPlace):
        return step
    return replace(
        step, velocity_scale=capped(step.velocity_scale), acceleration_scale=capped(step.acceleration_scale)
    )
