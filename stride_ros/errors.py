"""Every reason for which Stride refuses an input, returns no trajectory, or stops the arm."""

from collections.abc import Iterable, Mapping


class PlanningError(Exception):
    """The base of all of Stride's errors. The type gives the cause, and the text explains it to a person.

    Attributes:
        notes: Context that was added on the way up, such as how the arm was stopped. It follows the text.
        step: In a sequence, the number of the step that failed, from 0; otherwise None.
        step_name: That step's name, or else its kind.
    """

    notes: tuple[str, ...] = ()
    step: int | None = None
    step_name: str = ""

    def note(self, text: str) -> None:
        """Add context for the person who reads the error."""
        self.notes += (text,)

    def __str__(self) -> str:
        place = "" if self.step is None else f"step {self.step} ({self.step_name}): "
        return place + "; ".join((super().__str__(), *self.notes))

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets a copy without calling `__init__`, whose arguments differ between kinds."""
        return type(self).__new__, (type(self), *self.args), vars(self)


class InvalidInput(PlanningError, ValueError):
    """A value that cannot be right: NaN, a negative size, a list of the wrong length."""


class MalformedFile(InvalidInput):
    """A file or message that cannot be read. The text gives the place."""


class UnusableCloud(InvalidInput):
    """A camera's cloud that is malformed, shows nothing, or cannot be placed. It clears no obstacle."""


class InvalidState(InvalidInput):
    """Joint positions, given or measured, that are not a state of this robot."""


class NotReady(PlanningError):
    """A live input is missing or out of date. The same request may succeed in a moment.

    Attributes:
        patience: How long a request should wait for the input before it fails with this error [s].
    """

    def __init__(self, text: str, patience: float = 1.0) -> None:
        super().__init__(text)
        self.patience = patience


class StaleState(NotReady):
    """No recent joint state has been received."""


class StaleScene(NotReady):
    """The scene is missing, behind, or may have lost an update."""


class StaleCloud(StaleScene):
    """The cameras have not shown the workcell recently enough to plan in it."""


class NotAtStart(NotReady):
    """The arm is moving, or is not at the trajectory's first point."""


class UnknownName(InvalidInput):
    """A name that the robot or the scene does not have."""

    def __init__(self, kind: str, name: str, valid: Iterable[str]) -> None:
        self.kind, self.name, self.valid = kind, name, tuple(valid)
        choices = f"choose from {', '.join(self.valid)}" if self.valid else "there are none"
        super().__init__(f"no {kind} {name!r}; {choices}")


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
    """Both ends are valid, but no motion between them was certified.

    Attributes:
        pair: The two links or objects that came too close on the last try; or else those that are closer than
            the clearance at an end, or that meet on the direct way. None if nothing is in the way.
    """

    def __init__(self, text: str, pair: tuple[str, str] | None = None) -> None:
        super().__init__(text)
        self.pair = pair


class DeadlineExceeded(NoPathFound):
    """The request's time ran out first."""


class LineBlocked(NoPathFound):
    """The tool cannot make a straight retreat or approach.

    Attributes:
        reason: What stops it, without the line's name and length.
        share: How much of the line it can cover, from 0 to 1.
    """

    def __init__(
        self, text: str, pair: tuple[str, str] | None = None, reason: str = "", share: float = 0.0
    ) -> None:
        super().__init__(text, pair)
        self.reason, self.share = reason, share


class PickFailed(NoPathFound):
    """No pair of a grasp and a place can be done.

    Attributes:
        grasps: Why each grasp that was refused fails, by its number.
        places: The same for the places. It is empty if no grasp got that far.
    """

    def __init__(
        self,
        text: str,
        pair: tuple[str, str] | None = None,
        grasps: Mapping[int, PlanningError] | None = None,
        places: Mapping[int, PlanningError] | None = None,
    ) -> None:
        super().__init__(text, pair)
        self.grasps, self.places = dict(grasps or {}), dict(places or {})


class ImpossibleGoal(PlanningError):
    """No order of a task's skills reaches its goal. More time would not help."""


class ObjectiveFailed(InvalidInput):
    """A user's objective raised an error, or returned something other than one finite score a motion."""


class Cancelled(PlanningError):
    """The caller asked to stop planning or moving."""


class InvalidTrajectory(PlanningError):
    """A trajectory that must not be run: it is malformed, breaks a limit or comes too close to something."""


class CertificationFailed(InvalidTrajectory):
    """A trajectory breaks a limit, a path constraint or the clearance.

    Attributes:
        time: When it first comes too close to something [s], or None for another cause.
        pair: The two links or objects that come too close, or None.
    """

    def __init__(self, text: str, time: float | None = None, pair: tuple[str, str] | None = None) -> None:
        super().__init__(text)
        self.time, self.pair = time, pair


class PathBlocked(PlanningError):
    """The scene has changed since the motion was planned, and it is no longer clear. Replanning may help."""


class ControlFailed(PlanningError):
    """The arm, the gripper or their controller did not do what was commanded, or is busy."""


class ControllerUnavailable(NotReady):
    """Nothing serves the action that would move the arm or the gripper."""


class GraspMissed(PlanningError):
    """The fingers closed without meeting the object."""


class GraspLost(PlanningError):
    """The object has left the fingers, so its place is unknown."""


class InternalError(PlanningError):
    """A bug in Stride. The node logs its traceback."""
