"""Services of the type `std_srvs/Trigger`."""

from __future__ import annotations

from collections.abc import Callable

from rclpy.node import Node
from std_srvs.srv import Trigger

from stride_ros.errors import PlanningError


def serve_trigger(node: Node, name: str, work: Callable[[], str]) -> None:
    """Answer with the text that `work` returns, or fail with that of the `PlanningError` that it raises."""

    def respond(_: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            response.message, response.success = work(), True
        except PlanningError as error:
            response.message = str(error)
        return response

    node.create_service(Trigger, name, respond)
