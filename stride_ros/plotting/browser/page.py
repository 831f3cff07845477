"""A playback as one web page that needs no other file and no network."""

from __future__ import annotations

from dataclasses import dataclass, field
from html import escape

from stride_ros.formats.files.atomic import write_atomically
from stride_ros.formats.files.documents import FilePath
from stride_ros.plotting.browser.canvas import Canvas
from stride_ros.plotting.browser.server import Server
from stride_ros.plotting.cell_view import SceneLook
from stride_ros.plotting.charts import Charts
from stride_ros.plotting.plans import step_item
from stride_ros.plotting.playback import Playback

_RATE, _MOST_FRAMES = 50, 3000
_PAUSE = 0.7  # [s] At the end, before it plays again.
_CARD = (
    "position:fixed;top:8px;right:8px;z-index:10;width:270px;max-width:40vw;max-height:75vh;overflow:auto;"
    "padding:8px;border-radius:6px;background:#fffe;box-shadow:0 1px 6px #0003;font:13px sans-serif"
)


@dataclass(frozen=True)
class Page:
    """An animated page, which a notebook shows as a cell's value.

    Attributes:
        html: The whole document.
        height: In a notebook, in pixels.
    """

    html: str = field(repr=False)
    height: int = 500

    @classmethod
    def of(cls, playback: Playback, height: int = 500) -> Page:
        """Record a playback. viser's player lets the reader pause, scrub and turn it."""
        server, look, times = Server(), SceneLook(), playback.frame_times(_RATE, _MOST_FRAMES)
        try:
            canvas, cell = Canvas(server.scene), playback.clips[0].cell
            server.look_at(cell)
            recording = server.get_scene_serializer()
            for time in times:
                step = playback.step_at(time)
                canvas.show(
                    playback.layers(time, look) | {"step": [step_item(cell.start.robot, step)] * bool(step)}
                )
                recording.insert_sleep(float(times[1]))
            recording.insert_sleep(_PAUSE)
            document = recording.as_html()
        finally:
            server.stop()
        title = escape(playback.title)
        card = f'<details open style="{_CARD}"><summary>{title}</summary>{Charts(playback).html()}</details>'
        before, _, after = document.replace("<title>Viser", f"<title>{title}", 1).rpartition("</body>")
        return cls(f"{before}{card}</body>{after}", height)

    def save(self, path: FilePath) -> None:
        write_atomically(path, self.html.encode("ascii", "xmlcharrefreplace"))

    def _repr_html_(self) -> str:
        size = f'width="100%" height="{self.height}"'
        return f'<iframe srcdoc="{escape(self.html)}" {size} style="border:1px solid #ddd"></iframe>'
