"""Every reason for which Stride refuses an input or returns no trajectory."""

from collections.abc import Iterable


class PlanningError(Exception):
    """The base of all of Stride's errors."""


class InvalidInput(PlanningError, ValueError):
    """A value that cannot be right: NaN, a negative size, a list of the wrong length."""


class MalformedFile(InvalidInput):
    """A file or message that cannot be read. The text gives the place."""


class UnusableCloud(InvalidInput):
    """A camera's cloud that is malformed, shows nothing, or cannot be placed. It clears no obstacle."""


class StaleCloud(PlanningError):
    """The cameras have not shown the workcell lately enough to plan in it."""


class UnknownName(InvalidInput):
    """A name that the robot or the scene does not have."""

    def __init__(self, kind: str, name: str, valid: Iterable[str]) -> None:
        self.kind, self.name, self.valid = kind, name, tuple(valid)
        choices = f"choose from {', '.join(self.valid)}" if self.valid else "there are none"
        super().__init__(f"no {kind} {name!r}; {choices}")

    def __reduce__(self) -> tuple[type, tuple[str, str, tuple[str, ...]]]:
        return type(self), (self.kind, self.name, self.valid)


class Unsupported(PlanningError):
    """A constraint or feature that Stride would have to ignore in order to plan."""


class OutOfBounds(PlanningError):
    """An end of the motion lies past a limit of the arm."""


class StartOutOfBounds(OutOfBounds):
    """The start lies past a limit."""


class GoalOutOfBounds(OutOfBounds):
    """The goal lies past a limit."""


class StartTilted(StartOutOfBounds):
    """The start does not have the attitude that the motion has to keep."""


class GoalTilted(GoalOutOfBounds):
    """The goal does not have the attitude that the motion has to keep."""


class InCollision(PlanningError):
    """An end of the motion is in collision. `pair` holds the two names."""

    def __init__(self, text: str, pair: tuple[str, str] = ("", "")) -> None:
        super().__init__(text)
        self.pair = pair


class StartInCollision(InCollision):
    """The start is in collision."""


class GoalInCollision(InCollision):
    """The goal is in collision."""


class Unreachable(PlanningError):
    """No joint positions put the link at the goal pose."""


class NoPathFound(PlanningError):
    """Both ends are valid, but no motion between them was certified."""


class DeadlineExceeded(NoPathFound):
    """The request's time ran out first."""


class LineBlocked(NoPathFound):
    """The tool cannot make a straight retreat or approach."""


class ImpossibleGoal(PlanningError):
    """No order of a task's skills reaches its goal. More time would not help."""


class ObjectiveFailed(InvalidInput):
    """A user's objective raised an error, or returned something other than one finite score a motion."""


class Cancelled(PlanningError):
    """The caller asked the planner to stop."""
