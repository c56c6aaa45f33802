"""Drives Chromium over its DevTools pipe, with real keys, clicks and screen sizes."""

import json
import os
import signal
import subprocess
import threading

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync hide-scrollbars"
FLAGS += " disable-component-update remote-debugging-pipe"
HELPERS = """
const all = (query) => [...document.querySelectorAll(query)];
const texts = (query) => all(query).map((node) => node.textContent);
const box = (query) => document.querySelector(query).getBoundingClientRect();
const listed = () => texts("#rules .rule");
const set = (id, value) => { byId(id).value = value; byId(id).dispatchEvent(new Event("input")); };
"""


class Browser:
    def __init__(self, chromium, folder):
        flags = [f"--{flag}" for flag in [*FLAGS.split(), *["no-sandbox"] * (os.geteuid() == 0)]]
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", chromium, *flags]
        self.process = subprocess.Popen(
            [*command, f"--user-data-dir={folder / 'profile'}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.folder, self.unread, self.events, self.session = folder, b"", [], {}
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.send("Target.attachToTarget", targetId=target, flatten=True)
        for domain in "Page", "Runtime", "Log":
            self.send(f"{domain}.enable")

    def close(self):
        self.kill()
        self.process.communicate()

    def kill(self):
        os.killpg(self.process.pid, signal.SIGKILL)

    def receive(self):
        patience = threading.Timer(120, self.kill)
        patience.start()
        while b"\0" not in self.unread and (more := self.process.stdout.read1()):
            self.unread += more
        patience.cancel()
        message, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def send(self, method, **params):
        self.process.stdin.write(json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode())
        self.process.stdin.write(b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self.receive()):
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def wait(self, method, **params):
        while not any(e.get("method") == method and params.items() <= e["params"].items() for e in self.events):
            self.receive()

    def open(self, report, width=1400, address=""):
        (self.folder / "report.html").write_bytes(report)
        self.resize(width)
        for url in "about:blank", (self.folder / "report.html").as_uri() + address:
            self.events = []
            self.send("Page.navigate", url=url)
            self.wait("Page.loadEventFired")

    def resize(self, width):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False)

    def run(self, body):
        """What the script returns. The page must have raised no error and broken no policy."""
        script = f"(async () => {{ {HELPERS} {body} }})()"
        answer = self.send("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        errors = [e for e in self.events if e.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded")]
        assert not [e for e in errors if e["params"].get("entry", {}).get("level", "error") == "error"], errors
        return answer["result"].get("value")

    def get(self, expression):
        return self.run(f"return {expression};")

    def click(self, query, place=0):
        x, y = self.run(
            f"""const node = all({query!r}).at({place});
            node.scrollIntoView({{ block: "center" }});
            await new Promise((done) => setTimeout(done, 120));  // plotly throttles its hover, which a click needs
            const {{ x, y, width, height }} = node.getBoundingClientRect();
            return [x + width / 2, y + height / 2];"""
        )
        self.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        for kind in "mousePressed", "mouseReleased":
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, key):
        code, text = {"Tab": (9, ""), "Enter": (13, "\r")}[key]
        for kind in "keyDown", "keyUp":
            self.send("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code, text=text)
