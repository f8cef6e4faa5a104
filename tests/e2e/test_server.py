"""What the server makes of agents' batches, on any back end."""
import http.client
import random
import threading
import time

from server_support import (StoreTest, block, eventually, job_batches, note, scheduler_note,
                            sender)
from support import finding_ids


def half_idle(second):
    return 100 if second <= 600 else 5


def all_ended(count):
    return lambda jobs: len(jobs) == count and all(job["state"] != "running" for job in jobs)


class Jobs(StoreTest):
    def words(self, server, job):
        return " ".join(self.sonde("digest", "--server", server.url, job).stdout.split())

    def test_threads_that_lack_a_core_are_told_from_threads_that_sleep(self):
        server, times_s = self.serve(), range(0, 601, 10)
        for job, load, piped in (("7", 4, 5e8), ("8", 2, 0)):
            start_s = self.now_s - 2000
            server.deliver(
                sender("n1")
                + block(job, start_s, times_s, cpu_user=[55 * t for t in times_s],
                        load=[load] * len(times_s), context_switches=[100] * len(times_s),
                        io_read=[piped] * len(times_s))
                + note(source="agent", id=job, start_unix_s=float(start_s), cores=4.0, ended=1,
                       duration_s=600.0, state="unknown", as_of_unix_s=start_s + 600.0))
        server.await_jobs(all_ended(2))
        self.assertIn("Threads wait for a core", self.words(server, "7"))
        self.assertNotIn("io-bound", self.words(server, "7"))
        self.assertNotIn("Threads wait for a core", self.words(server, "8"))

    def test_an_ended_job_is_analysed_and_listed(self):
        server = self.serve()
        server.deliver(*job_batches("7", self.now_s - 2000, 20, cpu=half_idle))
        [job] = server.await_jobs(all_ended(1))
        self.assertEqual((job["id"], job["cluster"], job["user"], job["duration_s"], job["cores"]),
                         ("7", "lab", "alice", 1200, 4))
        self.assertTrue(job["staged"])
        self.assertAlmostEqual(job["wasted_core_hours"], 4 * 600 * 0.95 / 3600, delta=0.05)
        digest = server.json("jobs/7")
        self.assertAlmostEqual(digest["metrics"]["cpu_user"]["avg"], 52.5, places=1)
        self.assertEqual([round(stage["end_s"], -1) for stage in digest["stages"]], [600, 1200])
        self.assertEqual(set(job["findings"]), set(finding_ids(digest["findings"])))
        self.assertEqual(self.json("digest", "--server", server.url, "7"), digest)
        self.assertEqual(self.digest("7"), digest)
        self.assertEqual(self.jobs(), self.json("jobs", "--server", server.url)["jobs"])
        self.assertIn('"verdict"', server.ask("/jobs/7").text)
        self.assertIn("sonde_samples_total 363\n", server.ask("/metrics").text)
        self.assertEqual(server.stop(), 0)

    def test_a_running_job_is_analysed_on_request_and_can_be_watched(self):
        server = self.serve()
        batches = job_batches("7", self.now_s - 300, 5, ended=False)
        server.deliver(*batches)
        server.await_jobs(lambda jobs: [job["duration_s"] for job in jobs] == [300])
        digest = server.json("jobs/7")
        self.assertEqual((digest["job"]["state"], digest["job"]["complete"]), ("running", False))
        self.assertEqual(digest["metrics"]["cpu_user"]["avg"], 100)
        self.assertIn("may still be with the agents", self.words(server, "7"))
        self.assertIn('sonde_jobs_running{cluster="lab"} 1\n', server.ask("/metrics").text)

        self.sonde("watch", "--server", server.url, "--interval", "200ms", "--for", "5m", "7")
        line = eventually(lambda: server.deliver(batches[0]), "the watch")
        self.assertRegex(line, r"^watch 7 200 (300|2[789]\d)\n$")
        self.assertEqual(server.deliver(sender("n1", "other") + block("", 1, [0], load=[1])), "")
        self.assert_fails(["watch", "--server", server.url, "8"], "No job 8")
        self.sonde("watch", "--server", server.url, "--interval", "1ms", "7", status=2)

    def test_the_scheduler_names_the_job_and_its_idle_node(self):
        server, start_s = self.serve(), self.now_s - 2000
        server.deliver(*job_batches("7", start_s + 0.4))
        server.await_jobs(all_ended(1))
        for node, percent in (("n2", 0), ("n3", 90)):
            times_s = range(0, 900, 30)
            server.deliver(
                sender(node) + note(source="agent", cores=4.0, as_of_unix_s=float(start_s))
                + block("", start_s - 100, times_s, cpu_user=[percent * t for t in times_s]))
        server.deliver(scheduler_note("7", start_s, 601, state="timeout", partition="batch",
                                      account="physics", alias="3_1", node_list="n[1-3]",
                                      nodes=3.0, cpus=12.0, time_limit_s=600.0))
        [job] = server.await_jobs(lambda jobs: [job["state"] for job in jobs] == ["timeout"])
        self.assertEqual((job["partition"], job["account"], job["nodes"]), ("batch", "physics", 3))
        digest = self.digest("3_1")
        [unused] = [found for found in digest["findings"] if found["id"] == "node-unused"]
        self.assertEqual(unused["where"]["nodes"], ["n2"])
        self.assertIn("hit-limit", job["findings"])
        self.assertIn("On 1 of its nodes the agent saw no step", self.words(server, "7"))

    def test_requeued_jobs_and_other_clusters_stay_apart(self):
        server, start_s = self.serve(), self.now_s - 9000
        server.deliver(*job_batches("7", start_s, cpu=lambda _: 30),
                       *job_batches("7", start_s + 620, cpu=lambda _: 60),
                       *job_batches("7", start_s + 100, cluster="other", cpu=lambda _: 90))
        jobs = server.await_jobs(all_ended(3))
        self.assertEqual([(job["cluster"], job["cpu_percent"]) for job in jobs],
                         [("lab", 60), ("other", 90), ("lab", 30)])
        for job in jobs:
            digest = self.digest("7", "--cluster", job["cluster"], "--at", job["start"])
            self.assertEqual(digest["metrics"]["cpu_user"]["avg"], job["cpu_percent"])
        self.assertEqual(server.ask("jobs/7").status, 409)
        self.assert_fails(["digest", "--server", server.url, "7"], "lab", "other")
        self.assert_fails(["digest", "--db", self.db, "8"], "8", "no such job")

    def test_a_record_joins_its_job(self):
        server = self.serve()
        self.sonde("run", "--quiet", "-o", "r.sonde", "--", "sh", "-c",
                   "dd if=/dev/zero of=data bs=1000 count=50 status=none; sleep 0.3",
                   env={"SLURM_JOB_ID": "7", "SLURMD_NODENAME": "n1", "PATH": "/usr/bin:/bin"})
        server.deliver(*job_batches("7", self.now_s - 30, 1))
        for _ in range(2):
            self.assertIn("job 7", self.sonde("upload", "--server", server.url, "r.sonde").stdout)
        [job] = server.await_jobs(lambda jobs: jobs and jobs[0]["command"])
        self.assertEqual(job["duration_s"], 60)
        document = self.json("io", "--server", server.url, "7")
        self.assertEqual([file["counters"]["POSIX_BYTES_WRITTEN"]
                          for file in document["io"]["files"] if file["path"].endswith("/data")],
                         [50000])
        self.assertEqual(document["metrics"]["cpu_user"]["avg"], 100)
        self.assert_fails(["upload", "--server", server.url, self.write("x", "text")],
                          "not a record")

    def test_the_digest_and_thinned_series_outlast_the_raw_samples(self):
        server = self.serve("--keep", "forever")
        server.deliver(b"".join(job_batches("7", self.now_s - 9 * 86400, 60, step_s=1,
                                            cpu=lambda second: 100 if second % 4 else 20)))
        server.await_jobs(all_ended(1))
        digest, text = server.json("jobs/7"), self.sonde("digest", "--db", self.db, "7").stdout
        self.assertAlmostEqual(digest["stages"][0]["period_s"], 4, delta=0.1)
        server.stop()

        server = self.serve("--keep", "5d")
        eventually(lambda: "expired" in str(self.json("stages", "--db", self.db, "7")), "expiry")
        self.assertEqual(server.json("jobs/7"), digest)
        self.assertEqual(self.digest("7"), digest)
        self.assertIn(self.sonde("digest", "--db", self.db, "7").stdout.strip(), text)
        thinned = self.json("stages", "--db", self.db, "7")["metrics"]["cpu_user"]
        self.assertEqual((thinned["min"], round(thinned["avg"], 1), thinned["max"]), (20, 80, 100))
        rows = self.sonde("export", "--db", self.db, "7", "--to", "csv").stdout.splitlines()
        self.assertTrue(500 < len(rows) < 700, len(rows))


class Faults(StoreTest):
    def reference(self, batches):
        """The digest of the same batches, each sent once and in order."""
        self.write("spool/0.batch", "").write_bytes(b"".join(batches))
        other = self.new_db()
        self.sonde("import", "--db", other, "spool")
        return self.json("digest", "--db", other, "7")

    def test_batches_that_come_twice_or_late_count_once(self):
        server, batches = self.serve(), job_batches("7", self.now_s - 2000, 20, cpu=half_idle)
        shuffled = batches[:3] + batches[4:] * 2
        random.Random(1).shuffle(shuffled)
        server.deliver(*shuffled)
        server.await_jobs(all_ended(1))
        server.deliver(batches[3], batches[0])
        self.assertEqual(server.json("jobs/7"), self.reference(batches))
        self.assertEqual(len(server.jobs()), 1)

    def test_nothing_acknowledged_is_lost_when_the_server_is_killed(self):
        noise = random.Random(2)
        batches = job_batches("7", self.now_s - 90000, 400, cpu=lambda _: noise.randint(0, 100))
        waiting, kills = list(batches), 0
        while waiting:
            server = self.serve()
            killer = threading.Timer(noise.uniform(0, 0.03 * 1.3 ** kills), server.process.kill)
            killer.start()
            try:
                while waiting:
                    server.deliver(waiting[0])
                    waiting.pop(0)
            except (OSError, http.client.HTTPException):
                kills += 1
            killer.join()
        self.assertGreater(kills, 0)
        server = self.serve()
        [job] = server.await_jobs(all_ended(1))
        digest = server.json("jobs/7")
        self.assertEqual(digest, self.reference(batches))
        self.assertAlmostEqual(job["cpu_percent"], digest["metrics"]["cpu_user"]["avg"], places=3)

    def test_an_agent_that_starts_again_leaves_a_gap_and_no_spike(self):
        server, start_s = self.serve(), self.now_s - 2000
        server.deliver(*job_batches("7", start_s, 5, ended=False, cpu=lambda _: 50),
                       *job_batches("7", start_s + 600, 10, cpu=lambda _: 50))
        [job] = server.await_jobs(all_ended(1))
        self.assertEqual(job["duration_s"], 1200)
        cpu = server.json("jobs/7")["metrics"]["cpu_user"]
        self.assertEqual((cpu["min"], cpu["max"], cpu["coverage"]), (50, 50, 0.75))

    def test_a_job_whose_node_fell_silent_is_interrupted(self):
        self.write("spool/0.batch", "").write_bytes(
            b"".join(job_batches("7", self.now_s - 9000, ended=False))[:-5])
        self.load("spool")
        [job] = self.jobs()
        self.assertEqual((job["state"], job["complete"], job["cpu_percent"]),
                         ("interrupted", False, 100))

    def test_a_node_with_a_wrong_clock_joins_its_job(self):
        server, start_s = self.serve(), self.now_s - 9000
        server.deliver(*job_batches("7", start_s), *job_batches("7", start_s + 3600, node="n2"),
                       scheduler_note("7", start_s, 600, node_list="n[1-2]", nodes=2.0, cpus=8.0))
        server.await_jobs(lambda jobs: [job["state"] for job in jobs] == ["completed"])
        digest = server.json("jobs/7")
        self.assertEqual(digest["metrics"]["cpu_user"]["coverage"], 1)
        self.assertIn("clock of n2", " ".join(digest["warnings"]))

    def test_two_servers_share_one_store(self):
        servers = [self.serve(), self.serve()]
        batches = job_batches("7", self.now_s - 2000, 20, cpu=half_idle)
        for index, batch in enumerate(batches):
            servers[index % 2].deliver(batch)
        for server in servers:
            server.await_jobs(all_ended(1))
            self.assertEqual(server.json("jobs/7"), self.reference(batches))
        time.sleep(0.5)
        self.assertEqual(len(self.jobs()), 1)
