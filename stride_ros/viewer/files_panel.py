"""The page's controls for opening and saving."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path

from viser import GuiApi, Icon

from stride_ros.planning.goals import PoseGoal
from stride_ros.robot.built_in import built_in_names
from stride_ros.robot.pairs import pair_names
from stride_ros.viewer.events import Events
from stride_ros.viewer.job import ViewerJob
from stride_ros.viewer.saving import named_folder, save
from stride_ros.viewer.widgets import NOTHING, block, offer
from stride_ros.viewer.workbench import Workbench


class FilesPanel:
    """Saves under `folder`, and asks before it replaces a file.

    Args:
        examples: What can be opened, by name.
        open_job: Replaces the workbench.
    """

    bench: Workbench

    def __init__(
        self,
        gui: GuiApi,
        events: Events,
        folder: Path,
        examples: Mapping[str, Callable[[], ViewerJob]],
        open_job: Callable[[ViewerJob], None],
    ) -> None:
        self._gui, self._events, self._folder, self._open = gui, events, folder, open_job
        self._examples = examples
        with gui.add_folder("Files"):
            self._example = gui.add_dropdown("Example", [NOTHING, *examples])
            self._bundled = [*built_in_names(), *pair_names()]
            self._robots = gui.add_dropdown("Robot", self._bundled)
            self._name = gui.add_text("Folder", "my_cell")
            button = gui.add_button("Save", icon=Icon.DEVICE_FLOPPY, hint="Write the scene and the request.")
        self._note, self._failed = gui.add_html(""), False
        self._example.on_update(events.on_input(self._open_example))
        self._robots.on_update(events.on_input(self._choose_robot))
        button.on_click(events.on_input(lambda _: self._save(named_folder(folder, self._name.value), False)))

    def show(self) -> None:
        current = self.bench.job.source.name
        offer(self._robots, [*self._bundled, current], current)
        offer(self._example, self._example.options, NOTHING)

    def tell(self, text: str, failed: bool = False) -> None:
        self._note.content = block(escape(text), "color:#d0231c" if failed else "", "log")
        self._failed = failed

    def forget_failure(self) -> None:
        if self._failed:
            self.tell("")

    def _open_example(self, name: str) -> None:
        if name in self._examples:
            self._open(self._examples[name]())

    def _choose_robot(self, name: str) -> None:
        if name in self._bundled:
            ghost = self.bench.ghost
            goal = PoseGoal(ghost.pose.position, ghost.pose.quat_xyzw) if ghost else None
            before = self.bench.cell
            self._open(self.bench.job.with_robot(name, before, goal))
            if gone := sorted(set(before.shape_names) - set(self.bench.cell.shape_names)):
                self._note.content += block(escape(f"Left out, to make room: {', '.join(gone)}"))

    def _save(self, folder: Path, overwrite: bool) -> None:
        try:
            self.tell(f"Saved in {folder}: {', '.join(save(self.bench, folder, overwrite))}")
        except FileExistsError as taken:
            self._ask(folder, str(taken))

    def _ask(self, folder: Path, taken: str) -> None:
        with self._gui.add_modal("Replace these files?") as question:
            self._gui.add_html(block(escape(f"{folder} already has {taken}.")))
            buttons = self._gui.add_button("Keep them"), self._gui.add_button("Replace", color="red")
        answers: list[bool] = []

        def answer(overwrite: bool) -> None:
            """Only the first answer counts: every page shows the question."""
            answers.append(overwrite)
            if len(answers) == 1:
                question.close()
                self._save(folder, True) if overwrite else self.tell("Nothing was saved.")

        buttons[0].on_click(self._events.on_input(lambda _: answer(False)))
        buttons[1].on_click(self._events.on_input(lambda _: answer(True)))
