"""The server, built with ThreadSanitizer, while all of its threads have work."""
import concurrent.futures
import contextlib
import http.client
import itertools
import json
import sqlite3
import threading
import time
import unittest

from centre_support import DESCRIPTION, node_batches
from server_support import Server, eventually, job_batches, scheduler_note
from support import BUILD, SOURCE, SondeTest

PROGRAM = BUILD / "tests/sonde-site-threads"
KEPT = SOURCE / "tests/store/format-1"
START_S = 1767225600
ROUNDS = 4


@unittest.skipUnless(PROGRAM.exists(), "`make test` builds sonde-site-threads")
class Threads(SondeTest):
    def setUp(self):
        super().setUp()
        self.sonde("import", "--db", "store.db", self.write("lab.yaml", DESCRIPTION))
        self.env["TSAN_OPTIONS"] = "exitcode=66"
        tokens = self.write("tokens", "op\nal user alice\n")
        # The sanitizer needs a layout of memory that newer kernels do not always give.
        self.server = Server(self, "store.db", "--token-file", tokens, "--keep", "1s",
                             "--read-rate", "1e6", prefix=["setarch", "-R"], program=PROGRAM)
        self.is_stopping = threading.Event()

    def ask(self, path, body=None, token="op", statuses=(200,)):
        reply = self.server.ask(path, body, token)
        if not self.is_stopping.is_set():
            self.assertIn(reply.status, statuses, (path, reply.text))
        return reply

    def write_job(self, job, start_s=None):
        """In the future by default, since nothing expires while old samples keep coming."""
        start_s = start_s or int(time.time()) + 3600 + 600 * (job % 1000)
        for batch in (*job_batches(str(job), start_s, 3, cpu=lambda _: 5),
                      *node_batches("n1", start_s, 2), scheduler_note(str(job), start_s, 180)):
            self.ask("batches", batch)
        self.ask("/write?precision=s", f"load,host=n2 value=2 {start_s}\n", statuses=[204])
        self.ask("batches", b"torn", statuses=[400])

    def upload(self, number):
        record = (KEPT / ("record", "io-record", "mpi-record")[number % 3]).read_bytes()
        job = json.loads(self.ask("records", record).text or "{}")["id"]
        self.ask(f"/jobs/{job}")

    def read(self, number):
        for path in ("jobs?limit=0", "partitions", "system?since=2026-01-01&until=2026-01-02",
                     "cases", "cluster", "/metrics", "session", "jobs/1000", "dossiers/1000"):
            self.ask(path)
        self.ask("jobs?format=csv", token="al")
        self.ask("jobs", token="wrong", statuses=[401])
        self.ask("watch?job=1000", "", statuses=[404])
        self.ask("cases/save", json.dumps({"job": "1000", "cause": f"c{number}", "fix": "f"}))

    def repeat(self, action, first, has_done_enough):
        try:
            for number in itertools.count(first):
                action(number)
                if number == first + ROUNDS:
                    has_done_enough.set()
        except (OSError, ValueError, http.client.HTTPException):
            if not self.is_stopping.is_set():
                raise
        finally:
            has_done_enough.set()

    def count_old_blocks(self):
        with contextlib.closing(sqlite3.connect(self.dir / "store.db", timeout=60)) as store:
            return store.execute("SELECT count(*) FROM blocks WHERE last_unix_us < ?",
                                 [(START_S + 86400) * 10 ** 6]).fetchone()[0]

    def test_no_race_under_load_or_at_the_end(self):
        self.write_job(1000, START_S)
        self.server.await_jobs(lambda jobs: jobs[0]["state"] == "completed" if jobs else False,
                               token="op")
        clients = [(action, first, threading.Event())
                   for action in (self.write_job, self.upload, self.read) for first in (2000, 3001)]
        with concurrent.futures.ThreadPoolExecutor(len(clients)) as pool:
            results = [pool.submit(self.repeat, *client) for client in clients]
            try:
                self.write_job(1001, START_S + 3600)
                for *_, has_done_enough in clients:
                    self.assertTrue(has_done_enough.wait(200))
                eventually(lambda: not self.count_old_blocks(), "expiry", 60)
            finally:
                self.is_stopping.set()
                status = self.server.stop()
        self.assertNotIn("ThreadSanitizer", self.server.log())
        self.assertEqual(status, 0, self.server.log())
        for result in results:
            result.result()
