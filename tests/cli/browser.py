"""Drives headless Chromium through its DevTools pipe, which needs no package and no port."""

import base64
import json
import os
import select
import subprocess

PATIENCE_S = 120


class Browser:
    """One tab. `problems` collects console messages, exceptions and requests for other files."""

    def __init__(self, program, profile):
        commands, self.commands = os.pipe()
        self.replies, replies = os.pipe()
        flags = ["--headless", "--remote-debugging-pipe", f"--user-data-dir={profile}"]
        flags += ["--disable-gpu", "--disable-background-networking", "--hide-scrollbars"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND"]
        if os.geteuid() == 0:  # As in a container; Chromium then refuses to start without this.
            flags.append("--no-sandbox")
        # Chromium expects the pipes as descriptors 3 and 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *flags],
            stdin=commands,
            stdout=replies,
            stderr=subprocess.DEVNULL,
        )
        os.close(commands)
        os.close(replies)
        self.received, self.sent, self.session, self.problems = b"", 0, {}, []
        self.loaded = False
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def close(self):
        os.close(self.commands)
        try:
            self.process.wait(PATIENCE_S)
        finally:
            self.process.kill()
            os.close(self.replies)

    def receive(self):
        while b"\0" not in self.received:
            assert select.select([self.replies], [], [], PATIENCE_S)[0], "Chromium does not answer"
            block = os.read(self.replies, 1 << 20)
            assert block, "Chromium has ended"
            self.received += block
        text, self.received = self.received.split(b"\0", 1)
        message = json.loads(text)
        event, about = message.get("method"), message.get("params")
        self.loaded |= event == "Page.loadEventFired"
        fetches = event == "Network.requestWillBeSent" and about["type"] != "Document"
        if event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded") or (
            fetches and not about["request"]["url"].startswith("data:")
        ):
            self.problems.append(about)
        return message

    def call(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params} | self.session
        os.write(self.commands, json.dumps(message).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.sent:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path, scheme="light", width=1280):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=900,
            deviceScaleFactor=1,
            mobile=False,
        )
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", features=features)
        self.loaded = False
        self.call("Page.navigate", url=path.as_uri())
        while not self.loaded:
            self.receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def on(self, selector, function):
        return self.evaluate(f"({function})(document.querySelector({json.dumps(selector)}))")

    def texts(self, selector):
        found = f"document.querySelectorAll({json.dumps(selector)})"
        return self.evaluate(f"[...{found}].map((node) => node.textContent)")

    def click(self, selector):
        """With the mouse, so that the element has to be visible and on top."""
        centre = """(node) => {
            node.scrollIntoView({block: "center", inline: "center"});
            const box = node.getBoundingClientRect();
            return {x: box.x + box.width / 2, y: box.y + box.height / 2};
        }"""
        place = self.on(selector, centre)
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def type(self, selector, text):
        self.on(selector, "(node) => { node.focus(); node.select(); }")
        self.call("Input.insertText", text=text)

    def choose(self, selector, position):
        change = f"node.selectedIndex = {position}; node.dispatchEvent(new Event('change'));"
        self.on(selector, f"(node) => {{ {change} }}")

    def screenshot(self, path, height=None):
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        clip = size | {"height": height or size["height"], "scale": 1}
        image = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(image["data"]))
