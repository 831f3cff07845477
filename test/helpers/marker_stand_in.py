"""marker_node with a stand-in for the interactive marker server, and a way to hang its main thread."""

import sys
import time
from functools import partial
from pathlib import Path

from std_msgs.msg import String
from visualization_msgs.srv import GetInteractiveMarkers

from stride_ros.nodes.marker.node import MarkerService
from stride_ros.nodes.running import run


class HandleServer:
    def __init__(self, node, namespace):
        self._markers = {}
        node.create_service(GetInteractiveMarkers, f"{namespace}/get_interactive_markers", self._list)
        node.create_subscription(String, "hang", self._hang, 1)

    def update(self, shown, erased):
        for name in erased:
            self._markers.pop(name, None)
        self._markers |= {marker.name: marker for marker in shown}

    def close(self):
        pass

    def _list(self, _, response):
        response.markers = list(self._markers.values())
        return response

    def _hang(self, message):
        """Make the file, and wait until it is removed."""
        flag = Path(message.data)
        flag.touch()
        while flag.exists():
            time.sleep(0.02)


if __name__ == "__main__":
    sys.exit(run("marker_node", partial(MarkerService, make_server=HandleServer)))
