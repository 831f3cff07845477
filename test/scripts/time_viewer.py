"""Time `stride view` in headless Chromium: the first picture, and a drag's new plan.

Run with test/helpers on PYTHONPATH. A picture counts once its pixels can be read back. With --undrawn the
page does all but fill its triangles, which leaves out the work that a GPU would take over.
"""

import re
import subprocess
import sys
import tempfile
import time
from os import environ

import numpy as np
from browser import Tab, chromium, until

STARTS, MOVES = 5, 60
GOAL = np.array([0.5, -0.4, 0.22])

_UNDRAWN = """for (const name of
  ["drawArrays", "drawElements", "drawArraysInstanced", "drawElementsInstanced"])
  WebGL2RenderingContext.prototype[name] = () => {};"""
_WATCH = """() => {
  Object.assign(window, {pictured: null, delays: []});
  let moved = null, last = null;
  addEventListener("pointermove", event => { moved = event.timeStamp; }, true);
  const hook = setInterval(() => {
    if (!window.__viserMutable?.scene) return;
    clearInterval(hook);
    __viserMutable.scene.onAfterRender = renderer => {
      const nodes = Object.entries(__viserMutable.nodeRefFromName).filter(([, node]) => node);
      const finish = gl => gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
      if (!pictured && nodes.some(([name]) => name.startsWith("/robot/"))) {
        finish(renderer.getContext());
        pictured = Date.now() / 1e3;
      }
      let end = null;
      nodes.find(([name]) => name.startsWith("/paths/"))?.[1].traverse(part => {
        const ends = part.geometry?.attributes.instanceEnd;
        if (ends) end = ends.getZ(98);
      });
      if (end !== last && moved !== null) {
        finish(renderer.getContext());
        delays.push(performance.now() - moved);
        moved = null;
      }
      last = end;
    };
  }, 1);
}"""


def run(browser, moves):
    """The seconds to the first picture, and the milliseconds from each move of the mouse to its plan."""
    command = [sys.executable, "-m", "stride_ros.cli.main", "view", "--port", "0", "--no-browser"]
    with tempfile.TemporaryDirectory() as state, Tab(browser, "about:blank") as tab:
        tab.page.add_init_script(f"({_WATCH})();{_UNDRAWN * ('--undrawn' in sys.argv)}")
        began, settings = time.time(), environ | {"XDG_STATE_HOME": state}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=settings) as process:
            try:
                url = re.search(r"http://\S+", process.stdout.readline())[0]
                served = time.time() - began
                tab.page.goto(url)
                first = until(lambda: tab.page.evaluate("pictured")) - began
                until(lambda: tab.nodes("paths"))
                tab.grab(GOAL)
                for number in range(moves):
                    angle = 0.3 * (number + 1)
                    tab.page.mouse.move(
                        *tab.on_screen(GOAL + 0.07 * np.array([0, np.sin(angle), 1 - np.cos(angle)]))
                    )
                    time.sleep(0.15)
                return served, first, tab.page.evaluate("delays")
            finally:
                process.terminate()


if __name__ == "__main__":
    with chromium() as running:
        served, first, delays = zip(*(run(running, MOVES * (n == 0)) for n in range(STARTS)), strict=True)
    for name, values, unit in (
        ("address", served, "s"),
        ("first picture", first, "s"),
        ("drag", delays[0], "ms"),
    ):
        print(f"{name:14} median {np.median(values):.2f} {unit}, worst {max(values):.2f}, of {len(values)}")
