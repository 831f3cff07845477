"""Headless Chromium, and the viewer as `stride view` makes it."""

import shutil
import threading
import time
from contextlib import contextmanager

import typer
from playwright.sync_api import sync_playwright

from stride_ros.cli.app import app
from stride_ros.plotting.browser.server import Server
from stride_ros.viewer.app import Viewer

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PATIENCE = 120  # s, for a condition that takes a fraction of one

_FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-gpu-compositing",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Without a GPU, drawing is what takes the time: no antialiasing, and as many pixels as a test asks for.
_CHEAP = """
const getContext = HTMLCanvasElement.prototype.getContext;
HTMLCanvasElement.prototype.getContext = function (kind, options) {
  return getContext.call(this, kind, kind.startsWith("webgl") ? {...options, antialias: false} : options);
};
"""
_NODES = """layer => Object.entries(window.__viserSceneTree?.getState() ?? {})
  .filter(([name, node]) => node && name.startsWith(`/${layer}/`))
  .map(([name, node]) => ({
    name, type: node.message.type, color: node.message.props.color, text: node.message.props.text,
    scale: node.message.props.scale, position: window.__viserMutable.nodePoseData[name]?.position,
    end: node.message.type == "LineSegmentsMessage" ? Array.from(node.message.props.points.slice(-3)) : null,
  }))"""
_ON_SCREEN = """point => {
  const {camera, canvas, nodeRefFromName} = window.__viserMutable, box = canvas.getBoundingClientRect();
  const seen = nodeRefFromName[""].localToWorld(camera.position.clone().set(...point)).project(camera);
  return [box.x + box.width * (1 + seen.x) / 2, box.y + box.height * (1 - seen.y) / 2];
}"""


def job_of(*arguments):
    """What `stride view` opens with these arguments."""
    jobs, command = [], typer.main.get_command(app).commands["view"]
    command.main([*map(str, arguments)], standalone_mode=False, obj=jobs.append)
    return jobs[0]


@contextmanager
def serving(job, folder, examples=None, playing=True):
    """A running viewer, and its address."""
    server = Server()
    viewer = Viewer(server, job, folder, examples or {})
    viewer.player.playing = playing
    (thread := threading.Thread(target=viewer.run, daemon=True)).start()
    try:
        yield viewer, server.url
    finally:
        viewer.stop()
        thread.join(PATIENCE)
        server.stop()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS, timeout=1e3 * PATIENCE)
        try:
            yield browser
        finally:
            browser.close()


def until(condition):
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value


class Tab:
    """One page. It notes every address that it asks for, and every error in its scripts."""

    def __init__(self, browser, url, size=(1000, 720), scale=0.5):
        self.page = browser.new_page(
            viewport={"width": size[0], "height": size[1]}, device_scale_factor=scale
        )
        self.requests, self.errors = [], []
        self.page.set_default_timeout(1e3 * PATIENCE)
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        if scale < 1:
            self.page.add_init_script(_CHEAP)
        self.page.goto(url)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.context.close()

    def nodes(self, layer):
        """What the page's 3D scene holds in a layer."""
        return self.page.evaluate(_NODES, layer)

    def status(self):
        return self.page.locator("div[role=status]:has(b)").text_content()

    def on_screen(self, point):
        return self.page.evaluate(_ON_SCREEN, list(point))

    def grab(self, point):
        """Press the mouse on a point of the scene, until something there takes hold of it."""

        def is_held():
            self.page.mouse.move(*self.on_screen(point))
            self.page.mouse.down()
            held = any(
                "node" in reason for reason in self.page.evaluate("__viserPointer.cameraLockReasons()")
            )
            return held or self.page.mouse.up()

        until(is_held)

    def move_to(self, point):
        self.page.mouse.move(*self.on_screen(point), steps=3)

    def press(self, text):
        self.page.get_by_role("button", name=text, exact=True).click()

    def inputs(self, label):
        return self.page.locator(f"xpath=//label[.='{label}']/ancestor::div[.//input][1]//input")

    def choose(self, label, option):
        self.inputs(label).first.click()
        self.page.get_by_role("option", name=option, exact=True).click()
