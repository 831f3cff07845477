"""A task's description, and the conversion between its symbolic states and scenes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stride_ros.errors import InvalidInput
from stride_ros.formats.files.documents import FilePath, read_yaml
from stride_ros.formats.files.fields import convert
from stride_ros.formats.task.task_file import read_task
from stride_ros.scene.editing import shapes_of, with_shapes
from stride_ros.scene.pose import Pose
from stride_ros.scene.scene import Scene
from stride_ros.scene.shapes import moved
from stride_ros.tasks.domain import Domain, State
from stride_ros.tasks.entities import HAND, Drawer, Station, TaskObject
from stride_ros.tasks.vocabulary import StateDescription, Vocabulary


@dataclass(frozen=True, eq=False)
class Task:
    """A workcell's stations, objects, drawers and skills. Build one with `load`.

    Attributes:
        path: The task file.
        scene_path: The scene file that it names.
        scene: Has every object and drawer as an obstacle of the same name.
        skills: Those of pick, place, open and close that the task allows.
        stations: The places for objects, by name.
        objects: What can be picked up, by name.
        drawers: What slides, by name.
        domain: The symbolic rules.
        vocabulary: Parses goals and steps in the task's own names.
        initial_state: Where the objects and drawers are in `scene`.
    """

    path: Path
    scene_path: Path
    scene: Scene
    skills: Sequence[str]
    stations: Mapping[str, Station]
    objects: Mapping[str, TaskObject]
    drawers: Mapping[str, Drawer]
    domain: Domain = field(init=False, repr=False)
    vocabulary: Vocabulary = field(init=False, repr=False)
    initial_state: State = field(init=False)

    def __post_init__(self) -> None:
        fields, inside = self.__dict__, {name: station.drawer for name, station in self.stations.items()}
        fields["vocabulary"] = Vocabulary(self.objects.values(), self.stations.values(), self.drawers)
        fields["domain"] = Domain(self.skills, list(self.objects), list(self.drawers), inside)
        fields["initial_state"] = self.state(self.scene)

    @classmethod
    def load(cls, path: FilePath) -> Task:
        """Read a task file, and the scene that it names. Raises `MalformedFile`, with the place."""
        message = read_yaml(path)
        return convert(
            lambda content: cls(Path(path), **read_task(content, Path(path).parent)), message, path
        )

    def named(self, state: State) -> dict[str, str]:
        """A state as a mapping from each object to its place, and from each drawer to open or shut."""
        return dict(zip(self.domain.entities, state, strict=True))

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

    def parse_state(self, description: StateDescription) -> State:
        """The state that words describe. What they leave out is as in `initial_state`."""
        state = self.named(self.initial_state)
        for name, places in self.vocabulary.parse_state(description).items():
            if len(places) > 1:
                raise InvalidInput(f"say where {name} is: at one of {', '.join(sorted(places))}")
            state[name] = min(places)
        return self._distinct(tuple(state.values()))

    def arranged(self, description: StateDescription) -> Scene:
        """The task's scene with objects and drawers moved as words say, such as "box on table"."""
        state = self.named(self.parse_state(description))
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


def _station_of(item: TaskObject, scene: Scene, stations: Mapping[str, Pose]) -> str:
    shapes = shapes_of(scene, item.name)
    for name, pose in stations.items():
        if item.stands_at(shapes, pose):
            return name
    where = "[{:.3f}, {:.3f}, {:.3f}]".format(*item.footprint(shapes).position)
    raise InvalidInput(f"{item.name} does not stand upright at any station: its underside is at {where}")
