"""The viewer's loop: take what the user did, plan, and draw. Every page shows the same state."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stride_ros.errors import Cancelled, PlanningError
from stride_ros.plotting.browser.canvas import Canvas
from stride_ros.plotting.browser.server import Server
from stride_ros.plotting.cell_view import SceneLook
from stride_ros.plotting.interactive.live_view import detailed_ghost_items
from stride_ros.plotting.playback import still_playback
from stride_ros.scene.pose import Pose
from stride_ros.viewer.editor import Editor
from stride_ros.viewer.events import Action, Events
from stride_ros.viewer.files_panel import FilesPanel
from stride_ros.viewer.job import Problem, ViewerJob
from stride_ros.viewer.outcome import Outcome, plan, unplanned
from stride_ros.viewer.player import Player
from stride_ros.viewer.saving import keep_unsaved
from stride_ros.viewer.widgets import block
from stride_ros.viewer.workbench import Workbench

if TYPE_CHECKING:
    from stride_ros.viewer.follower import Follower

_FRAME, _IDLE = 1 / 30, 0.25  # [s] Between two pictures while something moves, and while nothing does.
_PATIENCE = 0.1  # [s] A plan that takes longer is announced, and gives way to the user's next action.
_GOAL_HELP = "Drag the <b>orange ball</b> or its arrows to move the goal. "
_HELP = "Click an obstacle to move or resize it."


class Viewer:
    """Serves one job. `run` must be called on one thread, which then owns all state.

    Args:
        folder: Under which the page may save.
        examples: What else the page may open, by name.
    """

    def __init__(
        self, server: Server, job: ViewerJob, folder: Path, examples: Mapping[str, Callable[[], ViewerJob]]
    ) -> None:
        self._server, self._canvas, self.events, gui = server, Canvas(server.scene), Events(), server.gui
        self.player, self._running = Player(gui, self.events), True
        self._preview(job)
        gui.set_panel_label("Stride")
        gui.main_panel.dock_right()
        gui.main_panel.set_width(340)
        self._help = gui.add_html("")
        self._follow: Any = gui.add_checkbox(
            "Follow", False, hint="A simulated arm chases the goal, and dodges."
        )
        self._follow.on_update(self.events.on_input(self._set_following))
        self._editor = Editor(server, self.events, self._obstacle_dragged)
        self._files = FilesPanel(gui, self.events, folder, examples, self._switch)
        server.on_client_disconnect(self._page_closed)
        self._follower: Follower | None = None
        self._planned: Problem | None = None
        self._open(Workbench(job))

    def run(self) -> None:
        """Until `stop`. Nothing moves while no page is open."""
        actions: list[Action] = [lambda: None]
        while self._running:
            began = time.monotonic()
            if actions:
                self._files.forget_failure()
            for action in actions:
                self._guarded(action)
            moving = bool(self._server.get_clients() and (self._follower or self.player.is_moving))
            if actions or moving:
                self._guarded(lambda: self._refresh(bool(actions)))  # noqa: B023
            actions = self.events.take(began + _FRAME - time.monotonic() if moving else _IDLE)

    def stop(self) -> None:
        """From any thread."""
        self.events.put(lambda: setattr(self, "_running", False))

    async def _page_closed(self, _: object) -> None:
        self.events.put(self._editor.let_go)

    def _guarded(self, action: Action) -> None:
        """No mistake, ours or the user's, may end the session and its edits."""
        try:
            action()
        except Exception as error:
            if not isinstance(error, PlanningError):
                logging.getLogger("stride_ros").exception("The viewer met a bug.")
            self._files.tell(f"{type(error).__name__}: {error}", failed=True)

    def _refresh(self, edited: bool) -> None:
        """The plan is sent first, and the panels after it."""
        bench, player = self.bench, self.player
        if self._follower:
            player.load(self._follower.advance(time.monotonic()))
        elif self._planned is not bench.problem:
            with suppress(Cancelled):
                player.load(plan(bench, self._plan_watch()))
                self._planned = bench.problem
        player.advance(time.monotonic(), hold=self._editor.is_dragging)
        self._draw(edited)
        if edited:
            self._canvas.show({"selected": self._editor.show()})
            self._files.show()
        player.show_controls(time.monotonic())

    def _plan_watch(self) -> Callable[[], bool]:
        began, announced = time.monotonic(), False

        def should_stop() -> bool:
            nonlocal announced
            if not announced and time.monotonic() - began > _PATIENCE:
                announced, self._planned = True, None
                self.player.load(unplanned(self.bench, "Planning…"))
                self._draw(True)
                self._canvas.show({"selected": self._editor.show()})
            return announced and bool(self.events)

        return should_stop

    def _draw(self, edited: bool) -> None:
        bench, outcome, ghost = self.bench, self.player.outcome, self.bench.ghost
        assert outcome
        colliding = outcome.colliding or (ghost.pair if ghost else ())
        at_start = () if ghost and ghost.pair == colliding else colliding
        with self._server.atomic():
            layers = outcome.playback.layers(self.player.time, self._look, colliding, at_start)
            layers["obstacles"] = self._editor.see_through(layers["obstacles"])
            self._canvas.show(layers | {"samples": outcome.samples})
            if edited:
                self._canvas.show({"ghost": detailed_ghost_items(bench.cell, ghost) if ghost else ()})
        self._server.flush()

    def _preview(self, job: ViewerJob) -> None:
        """Show the scene before the planner has been loaded."""
        self._look, cell = SceneLook(), job.problem.cell(job.robot)
        self.player.load(
            Outcome(still_playback(cell), "Loading…", "The first run compiles for about a minute.")
        )
        self._canvas.show(still_playback(cell).layers(0.0, self._look) | {"samples": (), "ghost": ()})
        self._server.look_at(cell)

    def _switch(self, job: ViewerJob) -> None:
        self._set_following(False)
        kept, self._planned = keep_unsaved(self.bench), None
        self._files.tell(f"Your edits are kept in {kept}" if kept else "")
        self._preview(job)
        self._open(Workbench(job))

    def _open(self, bench: Workbench) -> None:
        self.bench = self._files.bench = bench
        self._help.content = block(_GOAL_HELP + _HELP if bench.request else _HELP)
        self._follow.visible = bool(bench.request)
        self._editor.open(bench)

    def _set_following(self, on: bool) -> None:
        """When it ends, the next motion starts from where the arm is."""
        follower, self._follower, self._planned = self._follower, None, None
        self._follow.value = self._editor.restart.disabled = False
        if follower:
            self.bench.start_at(follower.joints)
        if on and self.bench.request:
            from stride_ros.viewer.follower import Follower

            self._follow.value = self._editor.restart.disabled = True
            self.player.say("Loading…")
            self._follower = Follower(self.bench, time.monotonic())

    def _obstacle_dragged(self, name: str, pose: Pose) -> None:
        if self._follower:
            self._follower.dragged(name, pose, time.monotonic())
