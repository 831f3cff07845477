"""A trained prior, and its file."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from stride_ros.arrays import Floats
from stride_ros.diffusion.conditioning import condition_count
from stride_ros.diffusion.denoiser import Denoiser
from stride_ros.diffusion.headings import HEADING_FEATURES
from stride_ros.diffusion.inference import PackedLayers, pack_layers
from stride_ros.diffusion.routes import Routes
from stride_ros.diffusion.torus import sine_modes
from stride_ros.diffusion.viewpoints import Viewpoints
from stride_ros.errors import InvalidInput, MalformedFile, UnknownName
from stride_ros.formats.files.documents import FilePath
from stride_ros.formats.files.tensors import DAMAGE, Tensors, check_layers, load_tensors, save_tensors
from stride_ros.locations import DATA
from stride_ros.robot.robot import Robot
from stride_ros.trajectory.splines import PINNED

_KIND, _VERSION = "prior", 2
_SAME_CHAIN = 0.005  # m or rad: calibration moves a joint by less than this
_FRAME, _ROUTES = "frame/", "routes/"


@dataclass(frozen=True, eq=False)
class Prior:
    """Everything needed to sample paths.

    Attributes:
        robots: The names of the arms that it was trained for.
        origins: Their chain, as in `Robot.origins`. A general prior suits any arm with the same one.
        viewpoints: From where it sees that chain and the scene.
        scales: The size of each sine mode's unit [rad].
        weights: "<layer>.weight" as (inputs, outputs) and "<layer>.bias", for each layer of the network.
        frame: The frame predictor of a workcell's prior, as it stores itself. A general prior has none.
        routes: The recordings that it was tuned on, if any.
    """

    robots: tuple[str, ...]
    origins: Floats
    viewpoints: Viewpoints
    network: Denoiser
    scales: Floats
    weights: Tensors
    frame: Tensors = field(default_factory=dict)
    routes: Routes | None = None

    @cached_property
    def layers(self) -> tuple[PackedLayers, PackedLayers]:
        """Those that encode the scene, and those that denoise a path."""
        names = list(self.network.layer_sizes())
        scene = [name for name in names if name.startswith("scene")]
        return pack_layers(self.weights, scene), pack_layers(
            self.weights, [n for n in names if n not in scene]
        )

    @cached_property
    def modes(self) -> Floats:
        return sine_modes(self.network.modes + 2 * PINNED) * self.scales

    def save(self, path: FilePath) -> None:
        notes = {
            "robots": self.robots,
            "viewpoints": asdict(self.viewpoints),
            "network": asdict(self.network),
        }
        halves = {name: array.astype(np.float16) for name, array in self.weights.items()}
        frame = {_FRAME + name: array for name, array in self.frame.items()}
        arrays = {"origins": self.origins, "scales": self.scales, **halves, **frame}
        if self.routes:
            arrays |= {_ROUTES + name: array for name, array in self.routes.tensors().items()}
        save_tensors(path, _KIND, _VERSION, notes, arrays)

    @classmethod
    def load(cls, path: FilePath) -> Prior:
        notes, arrays = load_tensors(path, _KIND, _VERSION)
        frame, shown = (
            {name.removeprefix(part): arrays.pop(name) for name in [*arrays] if name.startswith(part)}
            for part in (_FRAME, _ROUTES)
        )
        try:
            network = Denoiser(**notes["network"])
            if "viewpoints" in notes:
                viewpoints = Viewpoints.from_notes(notes["viewpoints"])
            else:
                viewpoints = Viewpoints.plain(len(arrays["origins"]), float(notes["reach"]))
            # Kernels trust these sizes, so a damaged file has to stop here.
            conditions = condition_count(viewpoints) + HEADING_FEATURES * bool(frame)
            if (network.conditions, network.dof) != (conditions, viewpoints.width):
                raise ValueError("its arrays do not fit its network")
            chain = len(viewpoints.units), 4, 4
            check_layers(arrays, network.layer_sizes(), origins=chain, scales=(network.modes,))
            origins, scales = arrays.pop("origins"), arrays.pop("scales")
            routes = Routes.from_tensors(shown, len(origins)) if shown else None
            return cls(tuple(notes["robots"]), origins, viewpoints, network, scales, arrays, frame, routes)
        except DAMAGE as error:
            raise MalformedFile(f"{path}: is a damaged prior: {error}") from None


def same_chain(first: Floats, second: Floats) -> bool:
    """Compare two arms' `origins`. The first joint may stand anywhere, as a prior sees everything from it."""
    return first.shape == second.shape and bool(abs(first - second)[1:].max(initial=0) < _SAME_CHAIN)


def find_prior(name: FilePath, robot: Robot) -> Prior | None:
    """Load a prior by its path or bundled name. None if the general one does not suit the arm."""
    bundled = {path.stem: path for path in sorted((DATA / "models").glob("*.safetensors"))}
    if name not in bundled and not Path(name).suffix and not Path(name).exists():
        raise UnknownName("bundled prior", str(name), bundled)
    prior = Prior.load(bundled.get(name, name) if isinstance(name, str) else name)
    owners = f"{name}: is a prior for {' and '.join(prior.robots)}"
    if not same_chain(prior.origins, robot.origins):
        if name == "general":
            return None
        raise InvalidInput(f"{owners}, whose joints {robot.name} does not share")
    # A workcell's paths suit one arm's bounds and shapes, and the place where it stands.
    if (prior.frame or prior.routes) and robot.name not in prior.robots:
        raise InvalidInput(f"{owners} in its workcell; train one for {robot.name}")
    if (prior.frame or prior.routes) and abs(prior.origins[0] - robot.origins[0]).max() > _SAME_CHAIN:
        raise InvalidInput(f"{owners} with its first joint elsewhere in the base frame; train it again")
    return prior
