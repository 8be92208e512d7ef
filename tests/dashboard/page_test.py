"""The dashboard in a browser, against a real server."""

import csv
import random
import unittest

from browser import Browser
from local_cluster import LocalCluster
from support import wait_for, write_rows

MARKUP = "<img src=x onerror=alert(1)></script>\"'&amp;"
ENDLESS = ["--method", "sgd", "--steps", "1e12", "--constraint", "l2-ball:3", "--no-intercept"]


class PageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(Browser())

    def setUp(self):
        self.cluster = self.enterContext(LocalCluster())
        write_rows(self.cluster.folder / "rows.svm", 300, seed=1)
        self.dashboard, self.link = self.cluster.start_dashboard()

    def tearDown(self):
        """Every test also shows that the page broke no policy, and asked only its own server."""
        fetched = self.browser.execute_script(
            "return performance.getEntriesByType('resource').map((entry) => entry.name)"
        )
        self.browser.get("about:blank")
        faults = [line for line in self.browser.get_log("browser") if line["source"] != "network"]
        self.assertEqual(faults, [])
        self.assertEqual([name for name in fetched if not name.startswith(self.link)], [])

    def finished(self, *arguments):
        self.cluster.start_worker(MARKUP)
        job = self.cluster.talweg("submit", *arguments)
        return self.cluster.report("wait", job)

    def rewrite_jobs(self, expression):
        """Changes the list of `jobs` on its way to the page."""
        self.browser.execute_script(
            f"""const real = fetch;
                window.fetch = async (path, options) => {{
                  const response = await real(path, options);
                  if (!path.startsWith("api/jobs")) return response;
                  const jobs = await response.json();
                  return Response.json({expression});
                }};"""
        )

    def test_a_job_from_waiting_to_cancelled(self):
        page = self.browser
        page.get(self.link)
        page.await_text("#no-jobs")
        page.await_text("#workers", "None")

        job = self.cluster.talweg("submit", "rows.svm", *ENDLESS)
        page.await_text("#notes", "worker")
        self.cluster.start_worker("first")
        page.await_text("#title", "running")
        wait_for("three curves", lambda: all(page.curves().values()))
        steps = page.curves()["bound"][-1]["x"]
        wait_for("them to grow", lambda: page.curves()["bound"][-1]["x"] > steps)
        scale = page.execute_script("return Chart.getChart('curves').scales.y.type")
        self.assertEqual(scale, "logarithmic")
        page.await_count(".weight", 10)
        about = page.texts("#weights-about")
        wait_for("newer weights", lambda: page.texts("#weights-about") != about)
        load = "return document.querySelector('.load progress').value"
        wait_for("a load", lambda: page.execute_script(load) > 0)
        self.assertEqual(page.texts("#download"), [])

        page.click("#cancel")
        page.click("#keep")
        self.assertEqual(self.cluster.report("status", job)["state"], "running")
        page.click("#cancel")
        page.click("#confirm-cancel")
        page.await_text("#title", "cancelled")
        self.assertEqual(self.cluster.report("status", job)["state"], "cancelled")

        self.cluster.talweg("delete", job)
        page.await_text("#unknown-job")

    def test_a_finished_job_agrees_with_the_command_line(self):
        status = self.finished("rows.svm", "--l2", "1,0.1,0.01")
        page = self.browser
        page.get(self.link)
        page.await_count(".weight", 10)
        model = self.cluster.report("weights", status["job"])
        weights = sorted(
            zip(model["features"], model["weights"][0], strict=True), key=lambda w: -abs(w[1])
        )
        self.assertEqual(page.texts(".feature"), [feature for feature, _ in weights])
        for shown, (_, weight) in zip(page.texts(".weight .number"), weights, strict=True):
            self.assertAlmostEqual(float(shown.replace("−", "-")) / weight, 1, delta=1e-3)
        page.await_text("#plot")
        last = {"x": status["steps"], "y": status["objective"]}
        self.assertEqual(page.curves()["objective"][-1], last)
        self.assertEqual(page.curves()["bound"], [])
        self.assertEqual(page.texts("#validation tbody td:first-child"), ["1", "0.1", "0.01"])
        self.assertEqual(float(page.texts(".best td")[0]), status["validation"]["l2"])

        def gap_colour():
            return page.execute_script(
                "return Chart.getChart('curves').data.datasets[1].borderColor"
            )

        page.prefer("light")
        light = gap_colour()
        page.prefer("dark")
        wait_for("the dark colours", lambda: gap_colour() != light)

    def test_users_text_stays_text_and_the_download_is_the_model(self):
        chance = random.Random(1)
        with (self.cluster.folder / "table.csv").open("w", newline="") as file:
            rows = ([MARKUP + chance.choice("abc"), chance.choice("uv")] for _ in range(99))
            csv.writer(file).writerows([["y", MARKUP], *rows])
        name = f"../../{MARKUP}\u200f.exe"
        job = self.finished("table.csv", "--label", "y", "--name", name)["job"]
        page = self.browser
        page.get(self.link)
        page.await_text(".feature > bdi", MARKUP + "=u")
        for place in ("#title", "#jobs", "#workers", "#notices", ".class"):
            page.await_text(place, MARKUP)

        downloads = self.cluster.folder / "downloads"
        behaviour = {"behavior": "allow", "downloadPath": str(downloads)}
        page.execute_cdp_cmd("Browser.setDownloadBehavior", behaviour)
        page.click("#download")
        [file] = wait_for("the download", lambda: list(downloads.glob("*.model")))
        self.assertEqual(file.name, "img-src-x-onerror-alert-1-script-amp-exe.model")
        self.cluster.talweg("model", job, "-o", "fetched")
        fetched = (self.cluster.folder / "fetched").read_bytes()
        wait_for("the same bytes", lambda: file.read_bytes() == fetched)

        (self.cluster.folder / "bad.svm").write_text("1 1:1\n0 1:<img>\n")
        failed = self.cluster.talweg("submit", "bad.svm")
        page.click(f"a[href='#{failed}']")
        page.await_text(".note.bad", "1:<img>")
        self.assertEqual(page.find_elements("css selector", ".columns img, .columns script"), [])

    def test_a_thousand_jobs_are_paged_and_filtered(self):
        self.finished("rows.svm")
        page = self.browser
        page.get(self.link)
        self.rewrite_jobs(
            """[...jobs, ...Array.from({ length: 999 }, (_, i) => ({
                 ...jobs[0], job: `j${i}`, name: `run ${i}`, state: i ? "failed" : "queued" }))]"""
        )
        page.await_text("#page", "1–50 of 1,000")
        self.assertEqual(page.texts("#jobs bdi")[:3], ["run 0", "run 998", "run 997"])
        page.click("#older")
        page.await_text("#page", "51–100")
        page.await_count("#jobs a", 50)
        page.find_element("id", "filter").send_keys("RUN 77")
        page.await_count("#jobs a", 11)

    def test_a_large_model_is_fetched_only_on_request(self):
        page = self.browser
        page.get(self.link)
        self.rewrite_jobs("jobs.map((job) => ({ ...job, features: 5e6 }))")
        self.finished("rows.svm")
        page.await_text("#weights", "only on request")
        page.click("#fetch-weights")
        page.await_count(".weight", 10)

    def test_it_outlasts_the_server(self):
        self.cluster.kill_server()
        self.dashboard, self.link = self.cluster.start_dashboard()
        page = self.browser
        page.get(self.link)
        page.await_text("#outage", "the server at " + self.cluster.environment["TALWEG_SERVER"])
        for _ in range(2):
            self.cluster.start_server()
            page.await_text("#connection", "live")
            self.assertEqual(page.texts("#outage"), [])
            self.cluster.kill_server()
            page.await_text("#connection", "retrying")
        self.dashboard.kill()
        page.await_text("#outage", "talweg dashboard has stopped")


if __name__ == "__main__":
    unittest.main(verbosity=2)
