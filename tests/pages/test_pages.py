"""The HTML pages, as a browser shows them."""

import contextlib
import os
import pathlib
import sqlite3
import unittest

import job
from browser import Browser

HOSTILE = "'\"></title></style></svg><img src=//x.invalid onerror=alert(1)><script>x</script>&lt;"
TAGS = (
    "html head meta link style title body h1 h2 p table tbody tr th td div span b code pre details "
    "summary svg rect path text marker"
)
ATTRIBUTES = (
    "lang charset http-equiv content name rel href class style title colspan xmlns id viewBox x y "
    "d width height fill stroke stroke-width stroke-dasharray shape-rendering text-anchor refX "
    "refY markerWidth markerHeight orient"
)


class Pages(job.Test):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open(self, *words, status=0):
        self.freshet(*words, "-f", "-o", "page.html", status=status)
        url = pathlib.Path("page.html").resolve().as_uri()
        self.browser.load(url)
        tags = self.each("*", "e.localName")
        attributes = self.each("*", "e.getAttributeNames()")
        self.assertLessEqual(set(tags), set(TAGS.split()))
        self.assertLessEqual({name for own in attributes for name in own}, set(ATTRIBUTES.split()))
        self.assertEqual(self.browser.requests(), [url])
        self.assertEqual(self.browser.messages(), [])
        text = self.browser.evaluate("document.body.textContent")
        self.assertNotRegex(text, r"\b(nan|inf)\b|\(null\)")
        return text

    def each(self, selector, value="e.textContent"):
        return self.browser.evaluate(
            f"[...document.querySelectorAll({selector!r})].map(e => {value})"
        )

    def rows(self, first_cell):
        rows = self.each("tr", "[...e.cells].map(cell => cell.textContent)")
        return [row for row in rows if row[0] == first_cell]

    def test_a_report_leads_with_its_conclusion(self):
        job.write_profile("a.json")
        printed = self.freshet("report", "a.json").stdout
        self.assertIn("8 steady steps: median 10.0 ms", self.open("report", "a.json"))
        self.assertEqual(self.each("h1"), printed.splitlines()[:1])
        self.assertEqual(
            self.each("h2"),
            ["Step times", "Where a step goes", "The best fix, before and after", "What to change"],
        )
        self.assertEqual(self.rows("Kernels")[0][2], "2.70 ms")
        self.assertEqual(self.rows("Copies, exposed")[0][2], "1.00 ms")
        shares = [text for text in self.each("td.number") if text.endswith("%")]
        self.assertAlmostEqual(sum(float(text[:-1]) for text in shares), 100, delta=0.3)

    def test_bars_are_as_high_as_steps_are_long(self):
        job.write_profile("a.json", slow_step=5)
        self.open("report", "a.json")
        heights = self.each("svg:first-of-type rect", "e.getBoundingClientRect().height")
        self.assertEqual(len(heights), 8)
        self.assertAlmostEqual(heights[4] / heights[3], 1.5, delta=0.01)
        part = self.open("report", "a.json", "--until", "20ms")
        self.assertIn("median 10.0 ms, slowest 15.0 ms", part)

    def test_one_long_step_does_not_flatten_the_others(self):
        job.write_profile("a.json", slow_step=5, slow_load_us=5_000_000)
        self.assertIn("longer than the scale", self.open("report", "a.json"))
        heights = self.each("svg:first-of-type rect", "e.getBoundingClientRect().height")
        self.assertGreater(heights[3], heights[4] / 4)

    def test_many_steps_share_bars_and_the_slowest_shows(self):
        job.write_profile("a.json", steps=700, slow_step=333)
        self.assertIn("Each bar is the slowest of 3.", self.open("report", "a.json"))
        self.assertIn("step 333, steady: 15.0 ms", self.each("rect title"))

    def test_the_timeline_after_a_fix_is_as_long_as_predicted(self):
        job.write_profile("a.json")
        self.open("advise", "a.json")
        predicted = self.each("h1")[0].split(" to about ")[1].split(" (")[0]
        before, after = self.each("text.title")
        self.assertIn("as recorded: 10.0 ms", before)
        self.assertIn(f"as simulated: {predicted}", after)
        self.assertNotEqual(predicted, "10.0 ms")

    def test_ranks_are_side_by_side_in_order(self):
        os.mkdir("ranks")
        for rank in [10, 2, 1]:
            job.write_profile(f"ranks/{rank}.json", rank=rank)
        self.open("report", "ranks")
        names = [text for text in self.each("td.label") if text.startswith("rank")]
        self.assertEqual(names, [f"rank {rank} cuda:0" for rank in [1, 2, 10]])
        self.open("report", "ranks", "--rank", "2")
        self.assertNotIn("Ranks side by side", self.each("h2"))

    def test_hostile_names_stay_text(self):
        name = "<i>'&.json"
        job.write_profile(name, mark=HOSTILE)
        for words in [("report", name), ("advise", name)]:
            self.assertIn("load" + HOSTILE, self.open(*words))
            self.assertIn(name, self.browser.evaluate("document.title"))

    def test_a_diff_leads_with_its_verdict_and_draws_both_runs(self):
        job.write_profile("base.json", syncs=False, mark=HOSTILE)
        job.write_profile("new.json", slow_step=5, mark=HOSTILE)
        self.assertIn("load" + HOSTILE, self.open("diff", "base.json", "new.json", status=1))
        self.assertRegex(self.each("h1")[0], "^freshet diff: fail, 1 error")
        self.assertIn("[new-sync]", self.each("pre")[0])
        self.assertEqual([text.split(":")[0] for text in self.each("text.title")], ["base", "new"])
        heights = self.each("svg:not(:last-of-type) rect", "e.getBoundingClientRect().height")
        self.assertAlmostEqual(heights[8 + 4] / heights[4], 1.5, delta=0.01)

    def test_a_diff_with_a_baseline_draws_the_new_run(self):
        job.write_profile("a.json")
        self.freshet("diff", "a.json", "--save", "baseline")
        self.assertIn("the new run alone", self.open("diff", "baseline", "a.json"))
        self.assertEqual(len(self.each("text.title")), 1)

    def test_the_timeline_page_keeps_hostile_names_as_text(self):
        job.write_profile("a.json", steps=2, mark=HOSTILE)
        self.assertIn("load" + HOSTILE, self.open("timeline", "a.json"))

    def test_real_traces(self):
        if "FRESHET_TRACES" not in os.environ:
            self.skipTest("needs FRESHET_TRACES")
        traces = pathlib.Path(os.environ["FRESHET_TRACES"])
        for name in ["kineto/dlrm_8ranks", "kineto/a100_nccl.json.gz", "nsys/rtx6000_old.sqlite"]:
            for command in ["report", "advise"]:
                self.assertIn("Kernels", self.open(command, traces / name))
                self.assertLess(os.path.getsize("page.html"), 1 << 20)


class Files(job.Test):
    def test_a_page_replaces_nothing_unasked(self):
        job.write_profile("a.html")
        pathlib.Path("old.html").write_text("old")
        for command in ["report", "advise"]:
            for words, cause in [
                (["-f", "-o", "a.html"], "both an input and the output"),
                (["-o", "old.html"], "old.html"),
                (["-o", "page.txt"], "must end in .html"),
            ]:
                run = self.freshet(command, "a.html", *words, status=2)
                self.assertIn(cause, run.stderr)
                self.assertEqual(run.stdout, "")
        self.assertEqual(sorted(os.listdir()), ["a.html", "old.html"])
        self.assertEqual(pathlib.Path("old.html").read_text(), "old")

    def test_an_emulated_trace_gets_no_picture_of_its_times(self):
        job.write_profile("a.json")
        self.freshet("import", "a.json", "-o", "a.db")
        with contextlib.closing(sqlite3.connect("a.db")) as db, db:
            db.execute("INSERT OR REPLACE INTO meta VALUES ('emulated', 1)")
        for command in ["report", "advise"]:
            self.freshet(command, "a.db", "-f", "-o", "page.html")
            page = pathlib.Path("page.html").read_text()
            self.assertIn("Emulated", page)
            self.assertNotIn("<svg", page)


if __name__ == "__main__":
    unittest.main()
