"""URDFs as Franka's drivers publish them."""

from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from stride_ros import Robot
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


def _add_capsule(link, capsule):
    """As a cylinder and two spheres, since URDF has no capsule."""
    start, end = capsule.ends
    turn = pin.Quaternion.FromTwoVectors(np.array([0, 0, 1.0]), end - start).matrix()
    cylinder = {"length": str(np.linalg.norm(end - start))}
    for kind, centre, sizes in (
        ("cylinder", (start + end) / 2, cylinder),
        ("sphere", start, {}),
        ("sphere", end, {}),
    ):
        collision = ElementTree.SubElement(link, "collision")
        xyz, rpy = (" ".join(map(str, values)) for values in (centre, pin.rpy.matrixToRpy(turn)))
        ElementTree.SubElement(collision, "origin", xyz=xyz, rpy=rpy)
        geometry = ElementTree.SubElement(collision, "geometry")
        ElementTree.SubElement(geometry, kind, sizes, radius=str(capsule.radius))


def with_capsules_only(urdf):
    """As the community's Panda drivers have it: bare fingers, and one of link 7's capsules on link 8."""
    robot = ElementTree.fromstring(urdf)
    links = {link.get("name"): link for link in robot.findall("link")}
    for link in links.values():
        for collision in link.findall("collision"):
            link.remove(collision)
    for capsule in Robot.load("panda").self_collision.capsules:
        if capsule.radius == 0.06:
            capsule = capsule.placed("panda_link8", pin.SE3(np.eye(3), np.array([0, 0, -0.107])).homogeneous)
        _add_capsule(links[capsule.link], capsule)
    return ElementTree.tostring(robot, "unicode")


def with_sc_links(urdf, arm):
    """As franka_description has it `with_sc:=true`: a further link for each link's capsules."""
    robot, links = ElementTree.fromstring(urdf), {}
    for capsule in Robot.load(arm).self_collision.capsules:
        if capsule.link not in links:
            links[capsule.link] = ElementTree.SubElement(robot, "link", name=f"{capsule.link}_sc")
            joint = ElementTree.SubElement(robot, "joint", name=f"{capsule.link}_sc_joint", type="fixed")
            ElementTree.SubElement(joint, "parent", link=capsule.link)
            ElementTree.SubElement(joint, "child", link=f"{capsule.link}_sc")
        _add_capsule(links[capsule.link], capsule)
    return ElementTree.tostring(robot, "unicode")


def with_link(urdf, name, parent, shape, xyz="0 0 0"):
    return urdf.replace(
        "</robot>",
        f'<link name="{name}"><collision><origin xyz="{xyz}"/><geometry>{shape}</geometry></collision>'
        f'</link><joint name="to_{name}" type="fixed"><parent link="{parent}"/><child link="{name}"/>'
        "</joint></robot>",
    )


def flange_srdf(prefix, more=""):
    """A group that ends at the flange, with the hand as its end effector."""
    return f"""<robot name="arm">
      <group name="{prefix}arm"><chain base_link="{prefix}link0" tip_link="{prefix}link8"/></group>
      <group name="hand"><link name="{prefix}hand"/></group>
      <end_effector name="hand" group="hand" parent_link="{prefix}link8"/>{more}</robot>"""
