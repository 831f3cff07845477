"""A viser server that keeps to its own pages, and how such a page looks."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from urllib.parse import urlsplit

import rich
import viser
from viser.infra import WebsockClientConnection

from stride_ros.collision.workcell import Workcell
from stride_ros.errors import InvalidInput
from stride_ros.plotting.browser.camera import FIELD_OF_VIEW, viewpoint

LOOPBACK = "127.0.0.1"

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
        """Turn every camera to the robot and the scene near it."""
        position, target = viewpoint(cell)
        cameras: list[viser.InitialCameraConfig | viser.CameraHandle] = [self.initial_camera]
        for camera in cameras + [client.camera for client in self.get_clients().values()]:
            camera.position, camera.look_at, camera.fov = position, target, FIELD_OF_VIEW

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
