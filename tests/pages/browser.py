"""Headless Chromium, driven over the DevTools pipe. It can reach only the ports that it is given."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest

PROGRAM = shutil.which("chromium-headless-shell")


class Browser:
    def __init__(self, ports=()):
        if not PROGRAM:
            raise unittest.SkipTest("needs chromium-headless-shell")
        rules = [f"MAP 127.0.0.1:{port} 127.0.0.1:{port}" for port in ports] + ["MAP * ~NOTFOUND"]
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # It reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", PROGRAM]
            + ["--remote-debugging-pipe", "--no-sandbox", "--disable-gpu", "--no-proxy-server"]
            + ["--disable-background-networking", "--host-resolver-rules=" + ",".join(rules)]
            + ["--window-size=1400,1000", "--user-data-dir=" + self.profile.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.unread, self.last_id, self.events, self.session = b"", 0, [], None
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)["sessionId"]
        for domain in ["Page", "Network", "Log", "Runtime"]:
            self.call(domain + ".enable")

    def close(self):
        self.process.communicate()
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "the browser has gone"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.last_id += 1
        message = {"id": self.last_id, "method": method, "params": params}
        if self.session:
            message["sessionId"] = self.session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self.receive()).get("id") != self.last_id:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def load(self, url):
        self.events.clear()
        answer = self.call("Page.navigate", url=url)
        assert "errorText" not in answer, answer
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def requests(self):
        urls = [event["request"]["url"] for event in self.seen("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith("data:")]

    def messages(self):
        return self.seen("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
