"""freshet view. The browser that it starts is a stub, and every server is the test's own."""

import functools
import http.client
import http.server
import json
import os
import pathlib
import socket
import subprocess
import threading
import unittest
import urllib.parse

import job
from browser import Browser

PUBLIC = "https://ui.perfetto.dev"


class Tracks(job.Test):
    def export(self, *words):
        self.said = self.freshet("view", "a.json", "-f", "-o", "view.json", *words).stderr
        self.events = json.loads(pathlib.Path("view.json").read_text())["traceEvents"]

    def slices(self, category):
        return [event for event in self.events if event.get("cat") == category]

    def counter(self, key):
        samples = [event for event in self.events if event["ph"] == "C" and key in event["args"]]
        return [(event["ts"], event["args"][key]) for event in samples]

    def test_the_analysis_is_drawn_where_it_applies(self):
        job.write_profile("a.json", slow_step=5)
        self.export()
        steps = self.slices("step")
        self.assertEqual(len(steps), 8)
        self.assertEqual((steps[4]["name"], steps[4]["dur"]), ("step 5, slowest", 15000))
        syncs = [e["ts"] for e in self.slices("cuda_runtime") if "Synchronize" in e["name"]]
        found = [e["ts"] for e in self.slices("finding") if e["name"].startswith("host-sync: ")]
        self.assertEqual(found, syncs[:-1])  # no work follows the last
        loads = [e["ts"] for e in self.slices("user_annotation") if e["name"] == "load"]
        advised = [e["ts"] for e in self.slices("advice") if e["name"] == "hide-input: load"]
        self.assertEqual(advised, loads)
        self.assertTrue(self.slices("critical_path"))

    def test_counters_follow_launches_and_copies(self):
        job.write_profile("a.json", steps=1)
        self.export()
        start = self.slices("gpu_memcpy")[0]["ts"]
        self.assertEqual(self.counter("copy bandwidth (GB/s)"), [(start, 4), (start + 1000, 0)])
        depths = self.counter("queue depth")
        self.assertEqual([depth for _, depth in depths], [1, 0, 1, 2, 3, 2, 1, 0])
        self.assertEqual([ts for ts, _ in depths[-3:]], [e["ts"] for e in self.slices("kernel")])

    def test_a_large_trace_shows_a_typical_step_and_the_slowest(self):
        job.write_profile("a.json", steps=40, slow_step=5)
        self.export("--max-events", "100")
        self.assertIn("440 events are too many", self.said)
        names = {e["name"].split(", ")[-1]: e["dur"] for e in self.slices("step")}
        self.assertEqual(names, {"slowest": 15000, "typical": 10000})
        self.assertEqual(len(self.slices("kernel")), 6)
        notice, gap = self.slices("left_out")
        self.assertIn(notice["name"], self.said)
        self.assertEqual(gap["name"], "left out")
        self.export("--max-events", "10")
        self.assertIn("the start of a typical step", self.said)
        self.export("--max-events", "100", "--from", "100ms")
        self.assertIn("shows only from 100.0 ms to", self.said)
        self.assertIn(len(self.slices("kernel")), range(24, 31))

    def test_a_rank_gets_the_advice_that_advise_gives(self):
        if "FRESHET_TRACES" not in os.environ:
            self.skipTest("needs FRESHET_TRACES")
        os.symlink(os.environ["FRESHET_TRACES"] + "/kineto/dlrm_8ranks", "a.json")
        for part in [[], ["--rank", "7"]]:
            self.export(*part)
            fixes = json.loads(self.freshet("advise", "a.json", "--format=json", *part).stdout)[
                "fixes"
            ]
            self.assertEqual(
                {e["name"] for e in self.slices("advice")},
                {f"{fix['fix']}: {fix['where']}" for fix in fixes},
            )

    def test_the_file_imports_as_the_trace(self):
        job.write_profile("a.json")
        self.export()
        sql = "SELECT (SELECT count(*) FROM ranges), count(*), sum(end_ns) FROM ops"
        rows = [self.freshet("query", name, sql).stdout for name in ["a.json", "view.json"]]
        self.assertEqual(*rows)


class Server(job.Test):
    def setUp(self):
        super().setUp()
        job.write_profile("a.json")
        os.mkdir("ui")
        pathlib.Path("ui/index.html").write_text("<title>viewer</title>")
        os.mkfifo("opened")
        stub = pathlib.Path("xdg-open")
        stub.write_text('#!/bin/sh\necho "$1" >opened\n')
        stub.chmod(0o755)

    def start(self, *words, **variables):
        """Its PATH has only the stub."""
        view = subprocess.Popen(
            [job.FRESHET, "view", "a.json", "--port", "0", *words],
            env={"PATH": os.getcwd()} | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(view.communicate)
        self.addCleanup(view.terminate)
        self.url, self.said = view.stdout.readline().strip(), ""
        while "serving" not in self.said:
            line = view.stderr.readline()
            self.assertTrue(line, self.said)
            self.said += line
        self.port = int(line.split("127.0.0.1:")[1].split(";")[0])
        self.trace_url = urllib.parse.parse_qs(self.url.split("#!/?")[1])["url"][0]
        self.path = urllib.parse.urlsplit(self.trace_url).path
        if "SSH_CONNECTION" not in variables:
            self.assertEqual(pathlib.Path("opened").read_text().strip(), self.url)

    def ask(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        self.addCleanup(connection.close)
        connection.request(method, path, headers=headers)
        return connection.getresponse()

    def test_only_the_viewer_gets_the_trace(self):
        self.start()
        self.assertTrue(self.url.startswith(f"{PUBLIC}#!/?url=http://127.0.0.1:{self.port}/"))
        answer = self.ask(self.path, Origin=PUBLIC)
        self.assertEqual(answer.getheader("Access-Control-Allow-Origin"), PUBLIC)
        self.freshet("view", "a.json", "-o", "view.json")
        self.assertEqual(answer.read(), pathlib.Path("view.json").read_bytes())
        self.assertEqual(self.ask(self.path, "OPTIONS", Origin=PUBLIC).status, 204)
        for headers in [
            {},
            {"Origin": "null"},
            {"Origin": PUBLIC + ".invalid"},
            {"Origin": PUBLIC, "Host": "rebound.invalid"},
            {"Origin": PUBLIC, "Host": "localhost.invalid"},
        ]:
            answer = self.ask(self.path, **headers)
            self.assertEqual(answer.status, 403, headers)
            self.assertIsNone(answer.getheader("Access-Control-Allow-Origin"))
        for path in ["/", "/a.json", "/" + "0" * 32 + "/a.json", "/ui/index.html"]:
            self.assertEqual(self.ask(path, Origin=PUBLIC).status, 404, path)

    def test_it_listens_on_loopback_only(self):
        self.start()
        sockets = [line.split() for line in pathlib.Path("/proc/net/tcp").read_text().splitlines()]
        listening = [row[1] for row in sockets if row[3] == "0A"]
        self.assertEqual(
            [address for address in listening if address.endswith(f":{self.port:04X}")],
            [f"0100007F:{self.port:04X}"],
        )

    def test_a_download_that_is_given_up_does_not_end_it(self):
        job.write_profile("a.json", steps=2000)
        self.start("--ui", "ui")
        with socket.create_connection(("127.0.0.1", self.port)) as connection:
            connection.sendall(f"GET {self.path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        self.assertIn("traceEvents", json.load(self.ask(self.path)))

    def test_a_local_viewer_is_served_and_nothing_beside_it(self):
        os.symlink("../a.json", "ui/link")
        pathlib.Path("ui-secret").write_text("secret")
        self.start("--ui", "ui")
        self.assertNotIn("perfetto.dev", self.url)
        self.assertEqual(self.ask("/").read(), b"<title>viewer</title>")
        self.assertEqual(self.ask(self.path).status, 200)
        self.assertEqual(self.ask(self.path, Origin=PUBLIC).status, 403)
        for path in ["/../a.json", "/%2e%2e/a.json", "/link", "/../ui-secret", "/."]:
            self.assertEqual(self.ask(path).status, 404, path)

    def test_over_ssh_it_names_the_port_to_forward(self):
        os.remove("xdg-open")
        self.start(SSH_CONNECTION="set")
        self.assertIn(f"ssh -N -L 9001:127.0.0.1:{self.port} ", self.said)
        self.assertIn("url=http://127.0.0.1:9001/", self.url)
        self.assertNotIn("xdg-open", self.said)

    def test_mistakes_are_refused(self):
        self.start("--ui", "ui")
        for words, cause in [
            (["--ui", "ui", "--port", str(self.port)], "is in use"),
            (["--ui", "missing"], "cannot find the viewer"),
            (["--ui", "."], "no build of Perfetto's UI"),
            (["--ui", "file:///ui"], "not an http or https address"),
        ]:
            self.assertIn(cause, self.freshet("view", "a.json", *words, status=2).stderr)

    def serve_elsewhere(self, folder):
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server.server_port

    def test_a_browser_lets_only_the_viewer_read_it(self):
        viewer, other = self.serve_elsewhere("ui"), self.serve_elsewhere("ui")
        self.start("--ui", f"http://127.0.0.1:{viewer}/")
        browser = Browser([viewer, other, self.port])
        self.addCleanup(browser.close)
        fetch = f"fetch('{self.trace_url}').then(r => r.json()).then(t => 'read', e => 'refused')"
        for page, outcome in [(self.url, "read"), (f"http://127.0.0.1:{other}/", "refused")]:
            browser.load(page)
            self.assertEqual(browser.evaluate(fetch), outcome)

    def test_perfetto_loads_every_track(self):
        if "FRESHET_PERFETTO_UI" not in os.environ:
            self.skipTest("needs FRESHET_PERFETTO_UI, a folder with a build of Perfetto's UI")
        self.start("--ui", os.environ["FRESHET_PERFETTO_UI"])
        browser = Browser([self.port])
        self.addCleanup(browser.close)
        browser.load(self.url)
        text = browser.evaluate("""(async () => {
            while (!document.body.innerText.includes('critical path'))
                await new Promise(wake => setTimeout(wake, 100));
            return document.body.innerText;
        })()""")
        for track in ["steps", "findings", "advice", "queue depth", "copy bandwidth"]:
            self.assertIn(track, text)
        faults = "SELECT name FROM stats WHERE severity <> 'info' AND value > 0"
        self.assertEqual(
            browser.evaluate(f'app.trace.engine.query("{faults}").then(r => r.numRows())'), 0
        )


if __name__ == "__main__":
    unittest.main()
