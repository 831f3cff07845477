"""A planned sequence in words."""

from __future__ import annotations

from stride_ros.planning.picking.step import PickAndPlace
from stride_ros.planning.sequences.plan import ArmMove, Move, SequencePlan
from stride_ros.planning.sequences.request import SequenceRequest
from stride_ros.planning.sequences.steps import MoveTo, SequenceStep, label_of


def summary(request: SequenceRequest, plan: SequencePlan) -> str:
    """One line for the whole, one for each move, and one for each stop that no step asked for."""
    steps = request.steps
    lines = [f"planned     in {1e3 * plan.planning_time:.1f} ms; the arm's moves take {plan.duration:.3f} s"]
    for move, following in zip(plan.moves, [*plan.moves[1:], None], strict=True):
        first, last = move.steps[0], move.steps[-1]
        numbers = f"step {first}" if first == last else f"steps {first}-{last}"
        lines.append(f"{numbers:<11} {', '.join(label_of(steps[n]) for n in move.steps)}: {_outcome(move)}")
        goes_on = all(isinstance(each, ArmMove) and each.purpose == "move" for each in (move, following))
        if following and goes_on and (_flows_on(steps[last]) or following.steps[0] == last):
            lines.append("stop        no blend could be certified here")
    for number, choice in plan.choices.items():
        lines.append(f"chosen      for step {number}, grasp {choice.grasp} and place {choice.place}")
    return "\n".join(lines)


def _flows_on(step: SequenceStep) -> bool:
    return isinstance(step, PickAndPlace) or (isinstance(step, MoveTo) and step.blend_radius > 0)


def _outcome(move: Move) -> str:
    if isinstance(move, ArmMove):
        return f"{move.trajectory.duration:.3f} s"
    return f"{move.object_id or 'open'}, {1e3 * move.width:.0f} mm"
