"""The commands' options for objectives. Each stands for entries of an objective file."""

from inspect import signature
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from stride_ros.cli.option_groups import Command, with_options
from stride_ros.formats.files.documents import parse_yaml
from stride_ros.planning.objectives import installed
from stride_ros.planning.objectives.message import Wish
from stride_ros.planning.objectives.tree.settings import MAX_RESULTS

Texts = list[str] | None


def _repeated(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=f"{text} May be repeated.")


class ObjectiveOptions(NamedTuple):
    """The options as they were given."""

    via: Annotated[Texts, _repeated("X,Y,Z", "Pass the tool through these points, in any order.")] = None
    visit: Annotated[Texts, _repeated("X,Y,Z", "Take the tool to these points in turn.")] = None
    place: Annotated[
        Texts,
        _repeated(
            "X,Y,Z[,HEIGHT[,WIDTH]]",
            "A reward's peak, by default 1 high and 0.1 m wide. The motion ends where in the goal region"
            " the reward is highest.",
        ),
    ] = None
    avoid: Annotated[Texts, _repeated("X,Y,Z,RADIUS", "Keep the arm 0.1 m from this ball where it can.")] = (
        None
    )
    objective: Annotated[
        Texts, _repeated("FILE|NAME", "A file of objectives, or an installed one's name.")
    ] = None
    parameter: Annotated[Texts, _repeated("KEY=VALUE", "For the installed objective, with a YAML value.")] = (
        None
    )
    best: Annotated[
        int, typer.Option(metavar="K", min=1, max=MAX_RESULTS, help="Look for the K best distinct motions.")
    ] = 1

    def wish(self) -> Wish:
        """The sum of all that the options ask for."""
        entries: dict[str, Any] = {}
        if self.via:
            entries["--via"] = {"name": "pass_through", "points": _rows(self.via, "--via", 3)}
        if self.visit:
            entries["--visit"] = {"name": "visit_in_order", "points": _rows(self.visit, "--visit", 3)}
        if self.place:
            rows = _rows(self.place, "--place", 3, 1.0, 0.1)
            sizes = {"heights": [row[3] for row in rows], "widths": [row[4] for row in rows]}
            entries["--place"] = {"name": "place", "points": [row[:3] for row in rows], **sizes}
        if self.avoid:
            rows = _rows(self.avoid, "--avoid", 4)
            entries["--avoid"] = {
                "name": "keep_away",
                "primitives": [{"type": "sphere", "dimensions": row[3:]} for row in rows],
                "primitive_poses": [{"position": row[:3]} for row in rows],
            }
        wishes = [Wish.from_message([entry], flag) for flag, entry in entries.items()]
        names = [text for text in self.objective or () if _is_name(text)]
        if self.parameter and len(names) != 1:
            raise typer.BadParameter("--parameter needs exactly one --objective NAME; for more, write a file")
        for text in self.objective or ():
            own = [{"name": text, "parameters": _keywords(self.parameter or [])}]
            wishes.append(Wish.from_message(own, "--objective") if text in names else Wish.load(text))
        return sum(wishes, Wish(best=self.best))


NO_OBJECTIVES = ObjectiveOptions()


def objective_options(command: Command) -> Command:
    """Offer a command's `objectives` parameter as the fields of `ObjectiveOptions`."""
    options = list(signature(ObjectiveOptions).parameters.values())
    return with_options(command, "objectives", options, ObjectiveOptions)


def _is_name(text: str) -> bool:
    return text in installed.registered() or not (set(text) & set("./") or Path(text).is_file())


def _rows(texts: list[str], flag: str, least: int, *defaults: float) -> list[list[float]]:
    rows = []
    for text in texts:
        try:
            row = [float(part) for part in text.strip("[]() ").replace(",", " ").split()]
        except ValueError:
            row = []
        if not least <= len(row) <= least + len(defaults):
            count = f"{least} to {least + len(defaults)}" if defaults else least
            raise typer.BadParameter(f"{text!r} must be {count} numbers with commas between", param_hint=flag)
        rows.append([*row, *defaults[len(row) - least :]])
    return rows


def _keywords(texts: list[str]) -> dict[str, Any]:
    keywords = {}
    for text in texts:
        key, _, value = text.partition("=")
        if not value or key in keywords:
            raise typer.BadParameter(f"{text!r} must be KEY=VALUE, with a new key", param_hint="--parameter")
        keywords[key] = parse_yaml(value, f"--parameter {key}")
    return keywords
