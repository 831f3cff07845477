"""A workcell's stations, objects and skills, and how its states look as scenes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.documents import FilePath, read_yaml
from stride_ros.formats.files.fields import convert
from stride_ros.scene.objects import Obstacle
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import Shape, moved
from stride_ros.tasks.parts import HAND, Drawer, Item, Station, shapes_of
from stride_ros.tasks.skills import Skills, State
from stride_ros.tasks.task_file import read_task
from stride_ros.tasks.words import Wishes, Words


@dataclass(frozen=True, eq=False)
class Task:
    """Build one with `load`. docs/tasks.md describes the file.

    Attributes:
        scene: Has every object and drawer as an obstacle of the same name.
        usual: The state of that scene.
    """

    path: Path
    scene_path: Path
    scene: Scene
    skills: Sequence[str]
    stations: Mapping[str, Station]
    objects: Mapping[str, Item]
    drawers: Mapping[str, Drawer]
    rules: Skills = field(init=False, repr=False)
    words: Words = field(init=False, repr=False)
    usual: State = field(init=False)

    def __post_init__(self) -> None:
        fields, inside = self.__dict__, {name: station.drawer for name, station in self.stations.items()}
        fields["words"] = Words(self.objects.values(), self.stations.values(), self.drawers)
        fields["rules"] = Skills(self.skills, list(self.objects), list(self.drawers), inside)
        fields["usual"] = self.state(self.scene)

    @classmethod
    def load(cls, path: FilePath) -> Task:
        """Read a task file, and the scene that it names. Raises `MalformedFile`, with the place."""
        message = read_yaml(path)
        return convert(
            lambda content: cls(Path(path), **read_task(content, Path(path).parent)), message, path
        )

    def named(self, state: State) -> dict[str, str]:
        return dict(zip(self.rules.things, state, strict=True))

    def state(self, scene: Scene) -> State:
        """Where a scene has each object and drawer. Raises `InvalidInput` if one is at no station."""
        held = {item.name for item in scene.held}
        if stuck := held & self.drawers.keys():
            raise InvalidInput(f"the hand still holds {min(stuck)}")
        drawers = [drawer.state(shapes_of(scene, name)) for name, drawer in self.drawers.items()]
        poses = {name: self.station_pose(scene, name) for name in self.stations}
        places = [
            HAND if name in held else _station_of(item, scene, poses) for name, item in self.objects.items()
        ]
        return self._distinct((*places, *drawers))

    def described(self, wishes: Wishes) -> State:
        """The state that words describe. What they leave out is as `usual`."""
        state = self.named(self.usual)
        for name, places in self.words.wishes(wishes).items():
            if len(places) > 1:
                raise InvalidInput(f"say where {name} is: at one of {', '.join(sorted(places))}")
            state[name] = min(places)
        return self._distinct(tuple(state.values()))

    def arranged(self, wishes: Wishes) -> Scene:
        """The task's scene with objects and drawers put where the words say."""
        state = self.named(self.described(wishes))
        scene = self.scene
        for name, drawer in self.drawers.items():
            by = Pose(drawer.way_to(shapes := shapes_of(scene, name), state[name]))
            scene = with_shapes(scene, {name: [moved(shape, by) for shape in shapes]})
        for name, item in self.objects.items():
            if state[name] == HAND:
                raise InvalidInput(f"{name} cannot be put in the hand by words; attach it in the scene")
            station = self.station_pose(scene, state[name])
            scene = with_shapes(scene, {name: item.standing(shapes_of(self.scene, name), station)})
        return scene

    def station_pose(self, scene: Scene, name: str) -> Pose:
        """Where a station is, with the drawers as the scene has them."""
        station = self.stations[name]
        if not station.drawer:
            return station.pose
        drawer = self.drawers[station.drawer]
        return Pose(drawer.offset(shapes_of(scene, drawer.name)) - drawer.travel) * station.pose

    def contents(self, state: State, drawer: str) -> list[str]:
        """The objects that ride in a drawer."""
        places = zip(self.objects, state, strict=False)
        return [
            name for name, place in places if place in self.stations and self.stations[place].drawer == drawer
        ]

    def _distinct(self, state: State) -> State:
        first: dict[str, str] = {}
        for name, place in zip(self.objects, state, strict=False):
            if first.setdefault(place, name) != name:
                raise InvalidInput(f"{first[place]} and {name} are both at {place}")
        return state


def _station_of(item: Item, scene: Scene, stations: Mapping[str, Pose]) -> str:
    shapes = shapes_of(scene, item.name)
    for name, pose in stations.items():
        if item.stands_at(shapes, pose):
            return name
    where = "[{:.3f}, {:.3f}, {:.3f}]".format(*item.stance(shapes).position)
    raise InvalidInput(f"{item.name} does not stand upright at any station: its underside is at {where}")


def with_shapes(scene: Scene, changes: Mapping[str, Sequence[Shape]]) -> Scene:
    """The scene with these obstacles as given in the base frame. One with no shapes is taken away."""
    obstacles = [item for item in scene.obstacles if item.name not in changes]
    obstacles += [Obstacle(name, shapes) for name, shapes in changes.items() if shapes]
    # An object's frames would be left behind, unless something else is placed in them.
    used = {item.frame for item in obstacles} | {item.frame for item in scene.held}
    frames = {k: pose for k, pose in scene.frames.items() if k in used or k.partition("/")[0] not in changes}
    return replace(scene, obstacles=obstacles, frames=frames)
