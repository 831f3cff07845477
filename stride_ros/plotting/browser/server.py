"""A viser server that keeps to its own pages, and how such a page looks."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from urllib.parse import urlsplit

import numpy as np
import rich
import viser
from viser.infra import WebsockClientConnection

from stride_ros.collision.workcell import Workcell
from stride_ros.errors import InvalidInput
from stride_ros.plotting.cell_view import robot_items
from stride_ros.plotting.drawing import SolidItem
from stride_ros.plotting.scenes import obstacle_shapes
from stride_ros.plotting.surfaces import bounding_box

LOOPBACK = "127.0.0.1"

_TOWARDS_CAMERA, _FIELD_OF_VIEW = np.array([0.8, -0.36, 0.48]), 0.62  # A unit vector; rad
_NEAR, _LEAST_DISTANCE, _DISTANCE = 0.7, 2.4, 1.65  # m; m; times the diagonal of what is to be seen
_POLICY_VIOLATION = 1008  # A WebSocket's close code.


class Server(viser.ViserServer):
    """Listens on `port`, or the next that is free; with 0, on any.

    Any site that is open in a browser may try a WebSocket on loopback, so only our own page is let in.

    Raises:
        InvalidInput: `host` is not an address of this computer.
    """

    def __init__(self, host: str = LOOPBACK, port: int = 0) -> None:
        try:  # viser would wait for ever.
            family, *_, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
            socket.create_server(address, family=family).close()
        except (OSError, UnicodeError) as error:
            raise InvalidInput(f"cannot listen on {host!r}: {error}") from None
        with _quiet():
            super().__init__(str(address[0]), port, verbose=False)
        self._websock_server.on_client_connect(self._admit)
        self.gui.configure_theme(show_logo=False, show_share_button=False, brand_color=(31, 95, 168))
        self.scene.configure_default_lights(cast_shadow=False)
        self.scene.configure_environment_map(None)
        self.scene.add_light_hemisphere("/light", ground_color=(120, 120, 130), intensity=1.9)

    @property
    def url(self) -> str:
        address = ip_address(self.get_host())
        host = "localhost" if address.is_unspecified else f"[{address}]" if address.version == 6 else address
        return f"http://{host}:{self.get_port()}"

    def look_at(self, cell: Workcell) -> None:
        """Turn every camera to the robot, and to as much of the scene as lies near it."""
        items = [item for item in robot_items(cell, np.array(cell.start.q)) if isinstance(item, SolidItem)]
        robot = bounding_box([shape for item in items for shape in item.shapes])
        near = robot[0] - _NEAR, robot[1] + _NEAR
        boxes = [bounding_box([shape]) for _, shape in obstacle_shapes(cell)]
        corners = np.concatenate(
            [robot, *(box.clip(*near) for box in boxes if np.ptp(box, axis=0).max() < 1)]
        )
        target, size = (
            (corners.min(axis=0) + corners.max(axis=0)) / 2,
            np.linalg.norm(np.ptp(corners, axis=0)),
        )
        for camera in self.initial_camera, *(client.camera for client in self.get_clients().values()):
            camera.position = target + max(_DISTANCE * size, _LEAST_DISTANCE) * _TOWARDS_CAMERA
            camera.look_at, camera.fov = target, _FIELD_OF_VIEW

    def request_share_url(self, verbose: bool = True) -> None:
        """Never open viser's tunnel to the internet."""

    def stop(self) -> None:
        with _quiet():
            super().stop()

    async def _admit(self, client: WebsockClientConnection) -> None:
        connection = self._websock_server._live_connections[client.client_id]
        assert connection.request
        host, origin = (connection.request.headers.get(key, "") for key in ("Host", "Origin"))
        is_local = urlsplit(f"//{host}").hostname in ("localhost", LOOPBACK, "::1", self.get_host())
        if urlsplit(origin).netloc != host or (ip_address(self.get_host()).is_loopback and not is_local):
            await connection.close(_POLICY_VIOLATION, "only the viewer's own page may connect")


@contextmanager
def _quiet() -> Iterator[None]:
    """viser prints a banner, whatever it is told."""
    console = rich.get_console()
    was, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = was
