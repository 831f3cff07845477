"""Declare a node's parameters from a dataclass, which holds their defaults and descriptions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field, fields
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from pydantic import AfterValidator, Field
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidTopicNameException, ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.validate_topic_name import validate_topic_name

from stride_ros.errors import InvalidInput, PlanningError, UnknownName
from stride_ros.settings import positive

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Settings = TypeVar("Settings", bound="DataclassInstance")

_BUILT_IN = {"use_sim_time", "start_type_description_service"}


def _valid_name(name: str) -> str:
    try:
        if name:
            validate_topic_name(name)
    except InvalidTopicNameException as error:
        raise ValueError(str(error)) from None
    return name


OptionalRosName = Annotated[str, AfterValidator(_valid_name)]
"""The name of a topic, service or action, or an empty string."""
RosName = Annotated[OptionalRosName, Field(min_length=1)]
RosNames = Annotated[
    str, AfterValidator(lambda text: ",".join(_valid_name(n.strip()) for n in text.split(",")))
]
"""Such names with commas between."""
Age = Annotated[float, positive(60)]
"""Seconds for which something counts as current."""


def parameter(default: Any, description: str, *, read_only: bool = True) -> Any:
    """A dataclass field that is also a ROS parameter, of its default's type."""
    return field(default=default, metadata={"description": description, "read_only": read_only})


def declare(node: Node, settings: type[Settings]) -> Settings:
    """Declare every field, and return the values that the node was started with.

    Raises:
        InvalidInput: A value has the wrong type, or a name is not one of the node's.
    """
    # The node has declared every name that it was given, so that a misspelt one is found here.
    # ROS would ignore it, which for scene_file would mean planning with no obstacles.
    names = [item.name for item in fields(settings)]
    for name in node.get_parameters_by_prefix("").keys() - _BUILT_IN:
        if name not in names:
            raise UnknownName("parameter", name, names)
        node.undeclare_parameter(name)
    given = {}
    for item in fields(settings):
        descriptor = ParameterDescriptor(**item.metadata)
        try:
            given[item.name] = node.declare_parameter(item.name, item.default, descriptor).value
        except ParameterException as error:
            raise InvalidInput(str(error)) from None
    return settings(**given)


def on_changes(node: Node, apply: Callable[[dict[str, Any]], object]) -> None:
    """Hand the node's own parameters to `apply` when they are set. A `PlanningError` refuses them."""

    def hear(parameters: list[Parameter]) -> SetParametersResult:
        changes = {item.name: item.value for item in parameters if item.name != "use_sim_time"}
        if None in changes.values():
            return SetParametersResult(successful=False, reason="a parameter cannot be unset")
        try:
            apply(changes)
        except PlanningError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(hear)
