"""What is known of the controller that runs an arm's trajectories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache

from stride_ros.errors import InvalidInput
from stride_ros.formats.files import values
from stride_ros.formats.files.documents import read_yaml
from stride_ros.locations import DATA
from stride_ros.robot.built_in import recognise
from stride_ros.robot.robot import Robot


@dataclass(frozen=True)
class ControllerProfile:
    """A joint trajectory controller: PD control of torques with gravity compensated, or position control.

    Each field has one number for each joint. `ControllerProfile()` is position control.

    Attributes:
        stiffness: The P gains [N m/rad].
        damping: The D gains [N m s/rad].
        rotor_inertia: What each joint adds to the links' inertia [kg m²]; none if empty.
        friction: Each joint's dry friction [N m]; none if empty.
        viscosity: Each joint's viscous friction [N m s/rad]; none if empty.
    """

    stiffness: Sequence[float] = ()
    damping: Sequence[float] = ()
    rotor_inertia: Sequence[float] = ()
    friction: Sequence[float] = ()
    viscosity: Sequence[float] = ()

    def __post_init__(self) -> None:
        count = len(values.numbers(self.stiffness, "stiffness"))
        for item in fields(self):
            gain, given = item.name in ("stiffness", "damping"), getattr(self, item.name)
            numbers = values.numbers(given, item.name) or (0.0,) * count
            if len(numbers) != count or any(x <= 0 if gain else x < 0 for x in numbers):
                kind = "positive" if gain else "non-negative"
                raise values.wrong(item.name, f"{count} {kind} numbers, as many as the stiffness has", given)
            self.__dict__[item.name] = numbers

    @classmethod
    def stock(
        cls, robot: Robot, stiffness: Sequence[float] = (), damping: Sequence[float] = ()
    ) -> ControllerProfile:
        """The maker's for built-in arms, and position control for any other. Gains replace its own."""
        stock = _stock(robot)
        if not (len(stiffness) or len(damping)):
            return stock
        if not len(stiffness) == len(damping) == len(robot.joint_names):
            raise InvalidInput(f"stiffness and damping need one gain each for {', '.join(robot.joint_names)}")
        return replace(stock, stiffness=stiffness, damping=damping)


@lru_cache(maxsize=8)
def _stock(robot: Robot) -> ControllerProfile:
    built_in = {arm.joints for arm in recognise(robot.urdf)}
    if sum((joints for joints in robot.arms.values() if joints in built_in), ()) != robot.joint_names:
        return ControllerProfile()
    rows = read_yaml(DATA / "config/controller.yaml")
    return ControllerProfile(**{name: row * len(robot.arms) for name, row in rows.items()})
