"""The site, in a browser: tests/browser/site.mjs."""
import subprocess

from centre_support import DAY_S, DESCRIPTION, HOSTILE, START_S, history, measured_hour
from server_support import Server
from support import SOURCE, SondeTest


class Site(SondeTest):
    """The site knows only the API, so one kind of store will do."""

    def test_the_page_holds_no_data_and_has_a_strict_policy(self):
        page = Server(self, "site.db", "--token-file", self.write("tokens", "secret")).ask("/")
        self.assertEqual(page.status, 200)
        self.assertRegex(page.headers["Content-Security-Policy"],
                         "^default-src 'none'; script-src 'sha256-[^ ]*; style-src 'sha256-")

    def test_in_a_browser(self):
        (self.dir / "spool.batch").write_bytes(b"".join(measured_hour(START_S + 3 * DAY_S)))
        self.sonde("import", "--db", "site.db", self.write("lab.yaml", DESCRIPTION),
                   self.write("jobs.csv", history()), "spool.batch")
        tokens = self.write("tokens", "chief-secret\nbob-secret user bob")
        server = Server(self, "site.db", "--token-file", tokens, "--keep", "100000d")
        env = {**self.env, "SONDE_SITE": server.url, "SONDE_HOSTILE": HOSTILE,
               "SONDE_EMPTY_SITE": Server(self, "empty.db").url}
        subprocess.run(["npm", "--prefix", SOURCE / "web", "run", "--silent", "tools"], check=True)
        result = subprocess.run(["node", "--test", SOURCE / "tests/browser/site.mjs"], text=True,
                                env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(result.returncode, 0, result.stdout)
