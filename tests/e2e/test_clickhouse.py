"""Every StoreTest of the other files once more, on two real shards; and what only they have."""
import contextlib
import importlib
import itertools
import random
import subprocess
import tempfile
import time
import unittest
import urllib.parse
from pathlib import Path

import clickhouse
import server_support
from server_support import eventually, job_batches, scheduler_note
from support import SONDE

STARTED = contextlib.ExitStack()
DATABASES = (f"store{number}" for number in itertools.count())
SORTS = ("start", "waste", "core-hours", "duration", "cpu", "user", "state")
shards = None


def setUpModule():
    global shards
    if not clickhouse.PROGRAM:
        raise unittest.SkipTest("clickhouse-server is not installed")
    folder = STARTED.enter_context(tempfile.TemporaryDirectory(prefix="sonde-test-"))
    shards = STARTED.enter_context(clickhouse.Shards(Path(folder)))


def tearDownModule():
    STARTED.close()


class OnShards:
    def setUp(self):
        self.databases = []
        self.addCleanup(self.drop_databases)
        super().setUp()

    def new_db(self):
        self.databases.append(next(DATABASES))
        return shards.url(self.databases[-1])

    def drop_databases(self):
        for shard, database in itertools.product(shards.all, self.databases):
            shard.sql(f"DROP DATABASE IF EXISTS {database}")


def store_tests():
    for path in sorted(Path(__file__).parent.glob("test_*.py")):
        if path.stem != __name__ and "StoreTest" in path.read_text():
            for case in vars(importlib.import_module(path.stem)).values():
                if (isinstance(case, type) and issubclass(case, server_support.StoreTest)
                        and case.__module__ == path.stem):
                    name = f"{path.stem[len('test_'):]}_{case.__name__}"
                    yield name, type(name, (OnShards, case), {"__module__": __name__})


globals().update(store_tests())


class ShardTest(OnShards, server_support.StoreTest):
    def listing(self, seed, count=300, users=("ann", "bob", "Zoe")):
        """The same job ids each time. Many tie in every column, and some have no CPU time."""
        chance, rows = random.Random(seed), ["JobID|User|State|Start|ElapsedRaw|NCPUS|TotalCPU"]
        for job in range(count):
            minutes = chance.choice((10, 20, 90))
            rows.append(f"{job + 1}|{chance.choice(users)}|{chance.choice(('COMPLETED', 'FAILED'))}"
                        f"|2025-01-01T00:{job // 6 % 60:02}:{chance.choice((0, 0, 1)):02}"
                        f"|{60 * minutes}|4|{chance.choice(('', '05:00', f'{minutes // 2}:00'))}")
        return self.write(f"sacct{seed}.txt", "\n".join(rows) + "\n")

    def count(self, table):
        return shards.numbers(f"SELECT count() FROM {self.databases[0]}.{table}")


class Queries(ShardTest):
    def test_lists_are_those_of_sqlite_while_old_versions_lie_unmerged(self):
        servers = [self.serve(), server_support.Server(self, self.dir / "same.db")]
        for shard in shards.all:
            shard.sql("SYSTEM STOP MERGES")
            self.addCleanup(shard.sql, "SYSTEM START MERGES")
        for seed, db in itertools.product(range(4), (self.db, "same.db")):
            self.sonde("import", "--db", db, self.listing(seed))
        self.assertGreater(min(self.count("jobs")), 400)
        for query in (
                *(f"sort={sort}&{page}" for sort in SORTS
                  for page in ("limit=7", "limit=20&offset=250", "reverse=1&limit=30", "")),
                "user=bob", "user=bob&state=failed&limit=5", "search=ZO", "search=17",
                "min-waste=1&sort=cpu&limit=9", "at=2025-01-01T01:00", "user=nobody&limit=3"):
            ours, theirs = (server.jobs(query) for server in servers)
            self.assertEqual(ours, theirs, query)
            self.assertEqual(bool(ours), "nobody" not in query, query)

    def test_users_text_stays_text(self):
        names = ["o'brien", "a\\", "') OR 1=1 --", "%_", "\\x41", "`ü`\t;", "A", "{x:String}"]
        server = self.serve()
        server.deliver(*(scheduler_note(f"{name}1", self.now_s - 900, 60, user=name)
                         for name in names))
        server.await_jobs(lambda jobs: len(jobs) == len(names))
        for name, parameter in itertools.product(names, ("user", "search")):
            jobs = server.jobs(urllib.parse.urlencode(
                {parameter: name if parameter == "user" else f"{name}1"}))
            self.assertEqual([job["user"] for job in jobs], [name])
        self.assertEqual(len(server.jobs("search=%25")), 1)

    def test_an_answer_too_long_for_memory(self):
        self.load(self.listing(1, 45000))
        lines = self.sonde("jobs", "--db", self.db, "--format", "csv").stdout.splitlines()
        self.assertEqual(len(set(lines)), 45001)


class Addresses(ShardTest):
    def test_a_single_server_needs_only_its_address(self):
        self.databases.append("sonde")
        self.db = f"http://{shards.all[1].address}"
        self.assert_fails(["jobs", "--db", self.db], "no store")
        self.load(self.listing(1))
        self.assertEqual(len(self.jobs()), 300)
        self.assert_fails(["import", "--db", shards.url("sonde"), self.listing(1)], "shard 1 of")

    def test_any_shard_leads_to_the_others_and_none_may_be_missing(self):
        self.load(self.listing(1))
        database, (first, second) = self.databases[0], shards.all
        self.assertGreater(min(self.count("jobs")), 100)
        self.db = f"http://{second.address}/{database}"
        self.assertEqual(len(self.jobs()), 300)
        self.assert_fails(["jobs", "--db", f"http://{second.address},{first.address}/{database}"],
                          "in that order")
        first.sql(f"DROP DATABASE {database}")
        for db in (self.db, shards.url(database)):
            self.assert_fails(["serve", "--db", db], first.address, "lacks its part")

    def test_servers_that_start_at_once_share_one_store(self):
        imports = [subprocess.Popen([SONDE, "import", "--db", self.db, self.listing(seed)],
                                    env=self.env, stdout=subprocess.DEVNULL) for seed in range(3)]
        self.assertEqual([process.wait() for process in imports], [0, 0, 0])
        one, other = self.serve(), self.serve()
        for number, batch in enumerate(job_batches("900", self.now_s - 2000)):
            (one, other)[number % 2].deliver(batch)
        self.assertEqual(other.json("jobs/900")["metrics"]["cpu_user"]["coverage"], 1)

    def test_other_databases_and_newer_stores_are_left_alone(self):
        self.load(self.listing(1))
        shards.all[1].sql(f"INSERT INTO {self.databases[0]}.sonde_store VALUES (99, 1, '')")
        self.assert_fails(["jobs", "--db", self.db], "newer Sonde")
        self.assert_fails(["serve", "--db", shards.url("system")], "not a store")

    def test_a_password_comes_from_the_environment_and_is_never_shown(self):
        self.load(self.listing(1))
        place, secret = self.db[len("http://"):], urllib.parse.quote(clickhouse.PASSWORD, safe="")
        self.sonde("jobs", "--db", f"http://{clickhouse.USER}:{secret}@{place}")
        self.sonde("jobs", "--db", f"http://{clickhouse.USER}@{place}",
                   env={"SONDE_DB_PASSWORD": clickhouse.PASSWORD})
        self.assert_fails(["jobs", "--db", f"http://{clickhouse.USER}@{place}"],
                          "SONDE_DB_PASSWORD")
        for url in (f"http://{clickhouse.USER}:s3cret@{place}", f"tcp://u:s3cret@{place}",
                    f"http://u:s3cret?x@{place}", f"http://{place}?password=a@s3cret",
                    f"http://u:s3cret@{place}/more"):
            for arguments in (["jobs", "--db", url], ["import", "--db", self.db, url]):
                self.assertNotIn("s3cret", self.sonde(*arguments, status=1).stderr)


class Upkeep(ShardTest):
    def test_with_a_shard_down_nothing_is_taken_and_nothing_is_answered(self):
        server, batches = self.serve(), job_batches("7", self.now_s - 2000)
        self.load(self.listing(1))
        server.deliver(*batches[:5])
        down = shards.all[1]
        down.kill()
        try:
            for reply in (*(server.ask("batches", batch) for batch in batches[5:]),
                          server.ask("write", b"load,host=n1 value=1"),
                          *map(server.ask, ("jobs", "jobs?limit=1", "jobs/7", "jobs/8"))):
                self.assertEqual(reply.status, 503)
                self.assertIn(f"{down.address} does not answer", reply.text)
            result = self.sonde("jobs", "--db", self.db, "--json", status=1)
            self.assertEqual((result.stdout, down.address in result.stderr), ("", True))
        finally:
            down.start()
        server.deliver(*batches[5:])
        server.await_jobs(lambda jobs: len(jobs) == 301 and jobs[0]["state"] != "running")
        self.assertEqual(server.json("jobs/7")["metrics"]["cpu_user"]["coverage"], 1)

    def test_old_days_and_finished_tasks_are_dropped(self):
        self.load(self.listing(1))
        old = time.time_ns() - 5 * 3600 * 10 ** 9
        later = old + 3600 * 10 ** 9
        shards.all[0].sql(f"INSERT INTO {self.databases[0]}.tasks VALUES "
                          f"('job', 'done', 0, {old}, {2 ** 63 + old + 1}, 1), "
                          f"('job', 'put off', 9e9, {later}, {2 ** 63 + later}, 0)")
        self.serve("--keep", "5d").deliver(*job_batches("800", self.now_s - 9 * 86400, 1),
                                           *job_batches("900", self.now_s - 2000, 1))
        eventually(lambda: len(self.jobs()) == 302, "the jobs")
        self.serve("--keep", "3s")
        eventually(lambda: sum(shards.numbers(
            f"SELECT count() FROM {self.databases[0]}.blocks WHERE job = '800'")) == 0, "expiry")
        self.assertEqual(shards.all[0].sql(f"SELECT subject FROM {self.databases[0]}.tasks "
                                           f"WHERE version <= {later}"), "put off\n")

    def test_a_store_is_copied_there_and_back(self):
        self.write("spool/0.batch", "").write_bytes(b"".join(
            job_batches(str(900 + day), self.now_s - 86400 * (day + 1), 2)[part]
            for day in range(120) for part in range(2)))
        self.sonde("import", "--db", "first.db", "spool", self.listing(1))
        subprocess.run(["timeout", "-s", "KILL", "0.3", SONDE, "import", "--db", self.db,
                        self.dir / "first.db"], stdout=subprocess.DEVNULL)
        for _ in range(2):
            self.assertRegex(self.load("first.db").stdout, r"^Copied \d+ rows")
        self.sonde("import", "--db", "back.db", self.db)
        for question in (["jobs"], ["digest", "901"], ["stages", "1019"], ["digest", "5"]):
            first, *copies = (self.json(*question, "--db", db)
                              for db in ("first.db", self.db, "back.db"))
            self.assertEqual(copies, [first, first])
