"""URDFs as Franka's drivers publish them."""

from xml.etree import ElementTree

from stride_ros.locations import DATA


def published_urdf(arm, prefix, hand=True, masses=True):
    """A built-in arm under other names, with `base` as its root and meshes that are found from anywhere."""
    text = (DATA / f"urdf/{arm}.urdf").read_text().replace(f"{arm}_", prefix)
    robot = ElementTree.fromstring(text.replace('"hulls/', f'"file://{DATA}/urdf/hulls/'))
    for element in list(robot):
        name = element.get("name")
        if name == f"{prefix}base_joint":
            element.find("parent").set("link", "base")
            element.find("child").set("link", f"{prefix}link0")
        if not hand and ("hand" in name or "finger" in name):
            robot.remove(element)
        if not masses and element.find("inertial") is not None:
            element.remove(element.find("inertial"))
    return ElementTree.tostring(robot, "unicode")
