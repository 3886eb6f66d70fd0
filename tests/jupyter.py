"""A real JupyterLab on the loopback address, and a student who works in it through a browser."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import time

from playwright.sync_api import expect

SETTINGS = {
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension:plugin": {"autosave": False},
    "@jupyterlab/notebook-extension:tracker": {"windowingMode": "none"},
}
MILLISECONDS = 120_000
FIND = """([label, below]) => {
    const cells = jupyterapp.shell.currentWidget.content.widgets;
    const cell = cells[cells.findIndex(each => each.model.id == label) + below];
    return cell.node.id ||= "cell-" + crypto.randomUUID();
}"""


@contextlib.contextmanager
def serve(folder, home):
    """Yields the address of a file in `folder`, given its name."""
    (home / "overrides.json").write_text(json.dumps(SETTINGS))
    token = secrets.token_hex(16)
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    options = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": 0,
        "ServerApp.root_dir": folder,
        "ServerApp.allow_root": True,
        "IdentityProvider.token": token,
        "LabApp.open_browser": False,
        "LabApp.expose_app_in_browser": True,
        "LabApp.app_settings_dir": home,
        "LabApp.extension_manager": "readonly",
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    }
    words = [sys.executable, "-m", "jupyterlab", *(f"--{k}={v}" for k, v in options.items())]
    with subprocess.Popen(words, env=os.environ | dict.fromkeys(names, str(home))) as server:
        try:
            while not any(home.glob("jpserver-*-open.html")):
                assert server.poll() is None
                time.sleep(0.1)
            port = json.loads(next(home.glob("jpserver-*.json")).read_bytes())["port"]
            yield lambda name: f"http://127.0.0.1:{port}/doc/tree/{name}?token={token}"
        finally:
            server.terminate()


class Student:
    """Cells are found by their id. Typing and running go through the keyboard."""

    def __init__(self, page, address):
        self.page = page
        page.set_default_timeout(MILLISECONDS)
        page.goto(address)
        page.wait_for_function("window.jupyterapp")
        page.evaluate("async () => { await jupyterapp.restored }")
        self.wait_for_kernel()

    def wait_for_kernel(self):
        self.page.wait_for_function(
            "jupyterapp.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )

    def command(self, name, **arguments):
        self.page.evaluate(
            "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }",
            [name, arguments],
        )

    def cell(self, label, below=0):
        return self.page.locator("#" + self.page.evaluate(FIND, [label, below]))

    def type(self, label, text, below=0):
        cell = self.cell(label, below)
        if (rendered := cell.locator(".jp-MarkdownOutput")).count():
            rendered.dblclick()
        cell.locator(".cm-content").click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(text)

    def run(self, label, below=0):
        """Returns the cell's output."""
        cell = self.cell(label, below)
        prompt = cell.locator(".jp-InputPrompt")
        before = prompt.inner_text()
        cell.locator(".cm-content").click()
        self.page.keyboard.press("ControlOrMeta+Enter")
        self.page.wait_for_function(
            "([node, before]) => /\\d/.test(node.innerText) && node.innerText != before",
            arg=[prompt.element_handle(), before],
        )
        self.wait_for_kernel()
        return cell.locator(".jp-OutputArea")

    def check(self, function, text):
        """Run the check below a function, and expect it to say this."""
        expect(output := self.run(function, below=1)).to_contain_text(text, timeout=MILLISECONDS)
        return output

    def save(self):
        self.command("docmanager:save")
