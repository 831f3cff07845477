"""The arms of a group that branches: the joints, the tool and the flange of each."""

from collections.abc import Mapping, Sequence

from stride_ros.errors import InvalidInput
from stride_ros.formats.robot.srdf import Srdf
from stride_ros.formats.robot.urdf import Urdf
from stride_ros.robot.chain import KinematicChain
from stride_ros.robot.limits import LimitTable
from stride_ros.robot.selection import tool_link


def arm_tools(
    urdf: Urdf,
    srdf: Srdf | None,
    chain: KinematicChain,
    group: str | None,
    tool: str | None,
    own_links: Sequence[str],
) -> dict[str, tuple[str, ...]]:
    """Each arm's tool link, with the joints that move it alone. `tool` replaces that of the arm it is on."""
    paths = [tuple(chain.joints[j] for j in branch) for branch in chain.branches]
    if len(paths) == 1:
        return {tool_link(urdf, srdf, group, tool, paths[0], own_links): paths[0]}
    ends, above_tool = [path[-1] for path in paths], urdf.path_to(tool) if tool else ()
    if tool and not any(end in above_tool for end in ends):
        raise InvalidInput(f"the tool {tool!r} is not carried by an arm's last joint: {' or '.join(ends)}")
    return {
        tool_link(urdf, srdf, None, tool if path[-1] in above_tool else None, path, own_links): tuple(
            joint for joint in path if sum(joint in other for other in paths) == 1
        )
        for path in paths
    }


def arm_flanges(
    urdf: Urdf, arms: Mapping[str, Sequence[str]], limits: LimitTable, hardware: Sequence[LimitTable]
) -> tuple[str, ...]:
    """The link of each arm that has a top speed: the one that its limits name, or else its tool."""
    named = [table.flange.link for table in (limits, *hardware) if table.flange.link and limits.flange.link]

    def flange(tool: str) -> str:
        elsewhere = {joint for other, joints in arms.items() if other != tool for joint in joints}
        return next((link for link in named if elsewhere.isdisjoint(urdf.path_to(link))), tool)

    return tuple(map(flange, arms))
