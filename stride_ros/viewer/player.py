"""The page's left panel: what came of planning, and the motion with its curves."""

from __future__ import annotations

from html import escape
from typing import Any

from viser import GuiApi, Icon

from stride_ros.plotting.charts import Charts
from stride_ros.viewer.events import Events
from stride_ros.viewer.outcome import Outcome
from stride_ros.viewer.widgets import block, offer

_PAUSE = 0.6  # [s] At each end of the loop.
_CHART_PERIOD = 0.1  # [s] Between moves of the cursor, each of which has the page lay the panel out again.


class Player:
    """Plays an outcome in a loop, until it is paused or scrubbed. Times are on the caller's clock.

    Attributes:
        time: The instant of the motion that is on show [s].
    """

    def __init__(self, gui: GuiApi, events: Events) -> None:
        panel = gui.add_panel()
        with panel.add_tab("Motion"):
            self._status = gui.add_html("")
            self._button = gui.add_button("Pause", icon=Icon.PLAYER_PAUSE)
            self._slider: Any = gui.add_slider("Time [s]", 0.0, 1.0, 0.01, 0.0)
            self._steps = gui.add_dropdown("Step", [""], visible=False)
            self._curves = gui.add_html("")
        panel.dock_left()
        panel.set_width(300)
        self._button.on_click(events.on_input(lambda _: self._play(not self.playing)))
        self._slider.on_update(events.on_input(self._scrub))
        self._steps.on_update(events.on_input(self._go_to_step))
        self.outcome: Outcome | None = None
        self.time, self.playing = 0.0, True
        self._charts: Charts | None = None
        self._began: float | None = None
        self._charted = -_CHART_PERIOD

    @property
    def is_moving(self) -> bool:
        return bool(self.playing and self.outcome and self.outcome.playback.duration)

    def say(self, headline: str, detail: str = "", failed: bool = False) -> None:
        """The status has a fixed height, so that the controls below it keep still during a drag."""
        title = (
            f'<b style="font-size:1.25em;color:{"#d0231c" if failed else "#17763a"}">{escape(headline)}</b>'
        )
        self._status.content = block(f"{title}<br>{escape(detail)}", "height:7.5em;overflow:auto", "status")

    def load(self, outcome: Outcome) -> None:
        """Show an outcome from its start."""
        self.outcome, self.time, self._began, self._charts = outcome, 0.0, None, None
        self.say(outcome.headline, outcome.detail, outcome.failed)

    def advance(self, now: float, hold: bool) -> None:
        """Move on to `now`, unless the motion is to `hold` where it is."""
        if hold or not self.is_moving:
            self._began = None
            return
        assert self.outcome
        duration = self.outcome.playback.duration
        if self._began is None:
            self._began = now - self.time - _PAUSE * (self.time > 0)
        self.time = min(max((now - self._began) % (duration + 2 * _PAUSE) - _PAUSE, 0.0), duration)

    def show_controls(self, now: float) -> None:
        """Bring the slider and the curves up to date. They can wait until the path has been sent."""
        if not self.outcome:
            return
        playback = self.outcome.playback
        self._button.disabled = self._slider.disabled = not playback.duration
        if self.is_moving and self._charts and now - self._charted < _CHART_PERIOD:
            return
        if playback.duration and not self._charts:
            self._charts, self._slider.max = Charts(playback), round(playback.duration + 0.005, 2)
        self._charted, self._steps.visible = now, bool(playback.steps)
        self._curves.content = block(self._charts.html(self.time)) if self._charts else ""
        if abs(self._slider.value - self.time) > 0.01:
            self._slider.value = round(self.time, 2)
        offer(self._steps, [step.text for step in playback.steps] or [""], playback.step_at(self.time))

    def _play(self, playing: bool) -> None:
        self.playing, self._began = playing, None
        self._button.label = "Pause" if playing else "Play"
        self._button.icon = Icon.PLAYER_PAUSE if playing else Icon.PLAYER_PLAY

    def _scrub(self, time: float) -> None:
        self._play(False)
        self.time = min(max(0.0, time), self.outcome.playback.duration if self.outcome else 0.0)

    def _go_to_step(self, text: str) -> None:
        steps = self.outcome.playback.steps if self.outcome else ()
        self.time, self._began = next((step.time for step in steps if step.text == text), self.time), None
