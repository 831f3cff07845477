"""The one place where Stride's errors become MoveIt's result codes, and the executor's codes errors again."""

from __future__ import annotations

from stride_interfaces.action import PlanTask, PlanTrajectory

from stride_ros import errors
from stride_ros.scene.live.scene import SceneIncomplete

Code = PlanTrajectory.Result


_BY_TYPE: dict[type, int] = {
    errors.Cancelled: Code.PREEMPTED,
    errors.ControlFailed: Code.CONTROL_FAILED,
    errors.ControllerUnavailable: Code.CONTROL_FAILED,
    errors.GraspLost: PlanTask.Result.GRASP_LOST,
    errors.GraspMissed: PlanTask.Result.GRASP_MISSED,
    errors.InvalidTrajectory: Code.INVALID_MOTION_PLAN,
    errors.PathBlocked: Code.MOTION_PLAN_INVALIDATED_BY_ENVIRONMENT_CHANGE,
    errors.DeadlineExceeded: Code.TIMED_OUT,
    errors.GoalInCollision: Code.GOAL_IN_COLLISION,
    errors.GoalOutOfBounds: Code.GOAL_STATE_INVALID,
    errors.GoalTilted: Code.GOAL_VIOLATES_PATH_CONSTRAINTS,
    errors.ImpossibleGoal: PlanTask.Result.IMPOSSIBLE_GOAL,
    errors.InvalidInput: Code.INVALID_GOAL_CONSTRAINTS,
    errors.NoPathFound: Code.PLANNING_FAILED,
    errors.StaleScene: Code.SENSOR_INFO_STALE,
    errors.StartInCollision: Code.START_STATE_IN_COLLISION,
    errors.StartOutOfBounds: Code.START_STATE_INVALID,
    errors.StartTilted: Code.START_STATE_VIOLATES_PATH_CONSTRAINTS,
    errors.Unreachable: Code.NO_IK_SOLUTION,
    errors.Unsupported: Code.INVALID_GOAL_CONSTRAINTS,
    errors.InvalidState: Code.INVALID_ROBOT_STATE,
    errors.NotAtStart: Code.START_STATE_INVALID,
    SceneIncomplete: Code.COLLISION_CHECKING_UNAVAILABLE,
    errors.StaleState: Code.ROBOT_STATE_STALE,
}
_BY_UNKNOWN_KIND: dict[str, int] = {
    "frame": Code.FRAME_TRANSFORM_FAILURE,
    "link": Code.INVALID_LINK_NAME,
    "planning group": Code.INVALID_GROUP_NAME,
}
# The errors that the executor's results stand for: one for each code.
_EXECUTOR_ERRORS: tuple[type[errors.PlanningError], ...] = (
    *(errors.Cancelled, errors.ControlFailed, errors.InvalidInput, errors.InvalidTrajectory),
    *(errors.NotAtStart, errors.PathBlocked, errors.StaleScene, errors.StaleState),
    *(errors.GoalInCollision, errors.NoPathFound, errors.StartInCollision, errors.Unreachable),
    *(errors.GoalOutOfBounds, errors.GoalTilted, errors.StartOutOfBounds, errors.StartTilted),
)


def error_code(error: Exception) -> int:
    """The code of the error's most specific type, and FAILURE for a fault of Stride's own."""
    if isinstance(error, errors.UnknownName) and error.kind in _BY_UNKNOWN_KIND:
        return _BY_UNKNOWN_KIND[error.kind]
    return next((_BY_TYPE[kind] for kind in type(error).__mro__ if kind in _BY_TYPE), int(Code.FAILURE))


def code_name(code: int) -> str:
    """MoveIt's name for a code."""
    return next(
        (name for name in dir(type(Code)) if name.isupper() and getattr(Code, name) == code), str(code)
    )


def raise_for_code(code: int, message: str) -> None:
    """Raise the error that a result of the executor stands for, unless it is a success."""
    if code != Code.SUCCESS:
        raise next((kind for kind in _EXECUTOR_ERRORS if _BY_TYPE[kind] == code), errors.InternalError)(
            message
        )
