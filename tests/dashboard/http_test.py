"""What `talweg dashboard` answers, and to whom."""

import http.client
import json
import socket
import subprocess
import unittest
from pathlib import Path
from urllib.parse import urlsplit

from local_cluster import LocalCluster
from support import write_rows


class HttpTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(LocalCluster())
        write_rows(cls.cluster.folder / "rows.svm", 50, seed=1)
        cls.job = cls.cluster.talweg("submit", "rows.svm")  # With no worker, it waits.
        cls.process, link = cls.cluster.start_dashboard()
        cls.link = urlsplit(link)

    def request(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(self.link.netloc, timeout=30)
        self.addCleanup(connection.close)
        connection.request(method, path, headers=headers)
        return connection.getresponse()

    def refusal(self, *flags):
        done = subprocess.run(
            ["talweg", "dashboard", *flags],
            env=self.cluster.environment,
            capture_output=True,
            text=True,
            timeout=30,
            check=False,
        )
        self.assertEqual(done.stdout, "")
        return done.returncode, done.stderr

    def test_nothing_is_served_without_the_token(self):
        root = self.link.path
        for wrong in ("/", root[:-2] + "/", root[:-2] + "x/", root[:-1] + "0/"):
            for path in ("", "main.js", "api/jobs", f"api/cancel?job={self.job}"):
                for method in ("GET", "POST"):
                    self.assertEqual(self.request(wrong + path, method).status, 403)
        self.assertNotEqual(self.cluster.report("status", self.job)["state"], "cancelled")

    def test_each_start_has_a_new_token_that_the_process_list_does_not_show(self):
        token = self.link.path.strip("/")
        self.assertRegex(token, "^[0-9a-f]{64}$")
        self.assertNotIn(token, self.cluster.start_dashboard()[1])
        self.assertNotIn(token, Path(f"/proc/{self.process.pid}/cmdline").read_text())

    def test_only_names_of_loopback_are_answered(self):
        for host in ("localhost:1234", "127.0.0.1", "[::1]:80"):
            self.assertEqual(self.request(self.link.path, Host=host).status, 200, host)
        for host in ("site.example", "localhost.site.example", "127.0.0.1.site.example:80", ""):
            self.assertEqual(self.request(self.link.path, Host=host).status, 403, host)

    def test_it_listens_on_loopback_alone(self):
        lines = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines())
        port = f":{self.link.port:04X}"
        listening = [line[1] for line in lines if line[1].endswith(port) and line[3] == "0A"]
        self.assertEqual(listening, ["0100007F" + port])

    def test_its_port_cannot_be_shared(self):
        code, message = self.refusal("--port", str(self.link.port))
        self.assertEqual(code, 1)
        self.assertIn(f"127.0.0.1:{self.link.port}: Address already in use", message)
        with socket.socket() as other, self.assertRaises(OSError):
            other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            other.bind(("127.0.0.1", self.link.port))

    def test_bad_flags_and_refused_credentials_end_it_at_once(self):
        self.assertEqual(self.refusal("--port", "65536")[0], 2)
        wrong_role = self.cluster.folder / "state/talweg/worker.credentials"
        code, message = self.refusal("--credentials", wrong_role)
        self.assertEqual(code, 1)
        self.assertIn("refused the credentials", message)

    def test_only_post_cancels(self):
        job = self.cluster.talweg("submit", "rows.svm")
        path = f"{self.link.path}api/cancel?job={job}"
        for method, status in (("GET", 404), ("HEAD", 404), ("PUT", 405), ("DELETE", 405)):
            self.assertEqual(self.request(path, method).status, status)
        self.assertNotEqual(self.cluster.report("status", job)["state"], "cancelled")
        self.assertEqual(json.load(self.request(path, "POST"))["state"], "cancelled")

    def test_every_answer_confines_the_browser(self):
        for path in ("/", self.link.path, self.link.path + "api/model?job=%3Cb%3E%0D%0Aa:b%FF"):
            headers = self.request(path).headers
            self.assertIn("default-src 'none'", headers["Content-Security-Policy"])
            self.assertNotIn("unsafe", headers["Content-Security-Policy"])
            self.assertEqual(headers["Referrer-Policy"], "no-referrer")
            self.assertEqual(headers["X-Content-Type-Options"], "nosniff")
            self.assertEqual(headers.get_content_type() == "text/html", path == self.link.path)

    def test_failures_have_a_status_and_a_reason(self):
        for path, status, reason in (
            ("api/history?job=nothing", 404, b"nothing"),
            (f"api/model?job={self.job}", 409, b"no model"),
            ("../state/talweg/client.credentials", 404, b"no such page"),
            ("x" * 8000, 404, b"no such page"),
        ):
            response = self.request(self.link.path + path)
            self.assertEqual(response.status, status)
            self.assertIn(reason, response.read())

    def test_answers_are_whole_and_uncompressed(self):
        headers = {"Accept-Encoding": "br, gzip", "Range": "bytes=5-9,999999-"}
        jobs = json.load(self.request(self.link.path + "api/jobs", **headers))
        self.assertEqual(jobs[0]["job"], self.job)


if __name__ == "__main__":
    unittest.main(verbosity=2)
