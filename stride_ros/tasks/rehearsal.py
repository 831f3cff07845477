"""Put a route to the arm, step by step, without moving it."""

from __future__ import annotations

from stride_ros.errors import Cancelled, DeadlineExceeded, InvalidInput, PlanningError, Unsupported
from stride_ros.scene.scene import Scene
from stride_ros.tasks.checks import Checks, Route
from stride_ros.tasks.moves import Mover
from stride_ros.tasks.plan import Move, PlannedStep
from stride_ros.tasks.skills import State, Step
from stride_ros.tasks.task import with_shapes


class Rehearsal:
    """It bans in `checks` each step that the arm cannot do.

    Attributes:
        banned: Those steps, with the causes.
        in_doubt: Whether one of them only ran out of time.
    """

    def __init__(self, checks: Checks, mover: Mover, scene: Scene, start: State) -> None:
        self._checks, self._mover, self._scene, self._start = checks, mover, scene, start
        self._done: dict[Route, PlannedStep] = {}
        self.banned: list[str] = []
        self.in_doubt = False

    def certified(self, route: Route) -> list[PlannedStep] | None:
        """Every step, or None after a ban. What an earlier route began with is not planned again."""
        task, scene, state, steps = self._checks.task, self._scene, self._start, []
        for count, step in enumerate(route, 1):
            after = task.rules.after(state, step)
            if route[:count] not in self._done:
                if isinstance(moves := self._tried(scene, state, step), PlanningError):
                    self._ban(scene, state, step, moves)
                    return None
                self._done[route[:count]] = PlannedStep(
                    step, task.rules.spelt(state, step), moves, task.named(after)
                )
            steps.append(self._done[route[:count]])
            scene, state = steps[-1].after, after
        return steps

    def _tried(self, scene: Scene, state: State, step: Step) -> list[Move] | PlanningError:
        try:
            return self._mover.moves(scene, state, step)
        except (Cancelled, InvalidInput, Unsupported):
            raise
        except PlanningError as error:
            self._mover.look_up()  # If the whole task's time is up, the step is not to blame.
            return error

    def _ban(self, scene: Scene, state: State, step: Step, error: PlanningError) -> None:
        """Two more tries can spare thousands: with no other object, and with those that the error names."""
        rules, alone = self._checks.task.rules, self._checks.alone(state, step)
        self.banned.append(f"{rules.spelt(state, step)}: {error}")
        named = tuple(
            own or place * (name in str(error))
            for name, own, place in zip(rules.things, alone, state, strict=True)
        )
        for fewer in dict.fromkeys(each for each in (alone, named) if each != state):
            gone = [name for name, place in zip(rules.things, fewer, strict=True) if not place]
            bare = self._tried(with_shapes(scene, dict.fromkeys(gone, ())), fewer, step)
            if isinstance(bare, PlanningError):
                state, error = fewer, bare
                break
        self._checks.ban(state, step, str(error))
        self.in_doubt |= isinstance(error, DeadlineExceeded)
