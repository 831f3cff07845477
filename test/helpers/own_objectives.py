"""A user's package of objectives, installed into a folder as pip would."""

MODULES = {
    "wishes": """
import numpy as np
from stride_ros import PassThrough

def end_near(motions, height, scale=1.0):
    return -scale * abs(motions.tool_positions[:, -1, 2] - height)

def over(x, z=0.6):
    return PassThrough([x, 0, z])

def faulty(motions, how="raise"):
    if how == "exit":
        raise SystemExit(3)
    return {"nan": np.full(len(motions), np.nan), "shape": np.zeros((2, 2))}[how]
""",
    "heavy": "import time\ntime.sleep(1.0)\nfrom wishes import over",
    "broken": "raise SystemExit('no licence')",
}
POINTS = {name: f"wishes:{name}" for name in ("end_near", "over", "faulty")} | {"broken": "broken:score"}


def install(folder, **more):
    for name, text in MODULES.items():
        (folder / f"{name}.py").write_text(text)
    (info := folder / "wishes-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: wishes\nVersion: 1.0\n")
    lines = [f"{name} = {target}\n" for name, target in (POINTS | more).items()]
    (info / "entry_points.txt").write_text("".join(["[stride_ros.objectives]\n", *lines]))
    return folder
