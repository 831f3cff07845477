"""Panda problems for the nodes' tests."""

from math import pi

import yaml

JOINTS = [f"panda_joint{i}" for i in range(1, 8)]
READY = [0.0, -pi / 4, 0.0, -3 * pi / 4, 0.0, pi / 2, pi / 4]
LEFT, RIGHT = [1.2, *READY[1:]], [-1.2, *READY[1:]]
ACROSS = {"start_joint_positions": LEFT, "joint_positions": RIGHT}


def _write(path, obstacle, **scene):
    path.write_text(yaml.safe_dump({"world": {"collision_objects": [obstacle]}, **scene}))
    return path


def post_scene(folder, frame="panda_link0"):
    """A post in the way from LEFT to RIGHT, and a recorded state that must never pass for the current one."""
    post = {
        "id": "post",
        "header": {"frame_id": frame},
        "primitives": [{"type": "box", "dimensions": [0.1, 0.1, 0.55]}],
        "primitive_poses": [{"position": [0.35, 0, 0.275]}],
    }
    state = {"name": [*JOINTS, "panda_finger_joint1", "panda_finger_joint2"], "position": [*LEFT, 0.0, 0.0]}
    return _write(folder / "post.yaml", post, robot_state={"joint_state": state})


def wall_scene(folder):
    """An endless wall between LEFT and RIGHT that only the hand cannot pass, so a search never ends."""
    names = ["wall", *(f"panda_link{i}" for i in range(8))]
    matrix = {
        "entry_names": names,
        "entry_values": [[(a == "wall") != (b == "wall") for a in names] for b in names],
    }
    wall = {"id": "wall", "planes": [{"coef": [0, 1, 0, 0]}]}
    return _write(folder / "wall.yaml", wall, allowed_collision_matrix=matrix)


def bead_scene(folder):
    """A bead that the fingers touch at READY when they are closed, as the scene's own state has them."""
    bead = {
        "id": "bead",
        "primitives": [{"type": "sphere", "dimensions": [0.01]}],
        "primitive_poses": [{"position": [0.307, 0, 0.487]}],
    }
    state = {"name": ["panda_finger_joint1", "panda_finger_joint2"], "position": [0.0, 0.0]}
    return _write(folder / "bead.yaml", bead, robot_state={"joint_state": state})
