"""Blend a sequence's planned steps into its moves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stride_ros.planning.blending.blender import blend
from stride_ros.planning.blending.legs import Leg
from stride_ros.planning.clock import Clock
from stride_ros.planning.sequences.plan import ArmMove, Move
from stride_ros.planning.sequences.search import StepOutcome
from stride_ros.planning.sequences.steps import Dwell, MoveTo, SequenceStep
from stride_ros.trajectory.trajectory import standing


def assembled(
    steps: Sequence[SequenceStep], outcomes: Sequence[StepOutcome], clearance: float, clock: Clock
) -> Iterator[Move]:
    """The moves, in which the arm stops only where a step asks for it or no blend can be certified."""
    chain: list[tuple[MoveTo, StepOutcome]] = []
    for step, following, outcome in zip(steps, [*steps[1:], None], outcomes, strict=True):
        if isinstance(step, MoveTo):
            chain.append((step, outcome))
            if not (step.blend_radius and isinstance(following, MoveTo)):
                yield from _blended(chain, clearance, clock)
                chain = []
        elif isinstance(step, Dwell):
            yield _still(outcome, (outcome.number,), step.duration)
        else:
            assert outcome.gripper
            yield replace(outcome.gripper, steps=(outcome.number,))


def _still(outcome: StepOutcome, numbers: tuple[int, ...], duration: float = 0.0) -> ArmMove:
    state = outcome.before
    motion, scene = standing(state.cell.start.robot.joint_names, state.q, duration), state.scene
    return ArmMove(
        "dwell" if duration else "move", motion, scene, scene, numbers, (motion.duration,) * len(numbers)
    )


def _blended(
    chain: Sequence[tuple[MoveTo, StepOutcome]], clearance: float, clock: Clock
) -> Iterator[ArmMove]:
    legs: list[Leg] = []
    numbers: list[list[int]] = []  # The steps that each leg is part of.
    idle: list[int] = []  # The first steps, if they leave the arm where it is.
    for step, outcome in chain:
        if moving := [leg for leg in outcome.legs if not leg.is_still]:
            legs += [*moving[:-1], replace(moving[-1], radius=step.blend_radius)]
            numbers += [[outcome.number] for _ in moving]
        elif legs:
            legs[-1] = replace(legs[-1], radius=min(legs[-1].radius, step.blend_radius or legs[-1].radius))
            numbers[-1].append(outcome.number)
        else:
            idle.append(outcome.number)
    if not legs:
        yield _still(chain[0][1], tuple(idle))
    state, arrivals = chain[0][1].before, dict.fromkeys(idle, 0.0)
    for motion, ends in blend(state.cell, legs, clearance, clock):
        for end in ends:
            arrivals.update(dict.fromkeys(numbers.pop(0), end))
        after = state.moved(motion.positions[-1] if numbers else chain[-1][1].after.q)
        yield ArmMove("move", motion, state.scene, after.scene, tuple(arrivals), tuple(arrivals.values()))
        state, arrivals = after, {}
