"""`sonde import` and `sonde jobs`, on any back end."""
import csv
import io
import shutil
import subprocess
import time

from server_support import StoreTest, eventually, job_batches
from support import CORPUS, SONDE, finding_ids, needs_corpus

HEADER = "JobID|JobIDRaw|JobName|User|Account|Partition|State|Start|Elapsed|NNodes|NCPUS|" \
         "NodeList|TotalCPU\n"
START_S = 1767225600  # 2026-01-01


def row(job, start_s=0, user="alice", state="COMPLETED", cpu="04:00:00", name="flow", nodes="n1",
        partition="batch", alias=None, elapsed="01:00:00"):
    return (f"{alias or job}|{job}|{name}|{user}|of-{user}|{partition}|{state}|{START_S + start_s}|"
            f"{elapsed}|1|4|{nodes}|{cpu}\n")


def ids(jobs):
    return [job["id"] for job in jobs]


class Accounts(StoreTest):
    def listing(self, *rows, name="sacct.txt"):
        return self.write(name, HEADER + "".join(rows))

    def test_filters_and_orders(self):
        self.load(self.listing(
            row(1), row(2, 86400, user="bob", cpu="00:04:00", name="50%_sweep"),
            row(3, 2 * 86400, state="TIMEOUT", partition="long", cpu="01:00:00", name="500 sweep")))
        for options, expected in (
                ([], "321"), (["--reverse"], "123"), (["--user", "alice"], "31"),
                (["--account", "of-bob"], "2"), (["--partition", "long"], "3"),
                (["--state", "TIMEOUT"], "3"), (["--finding", "hit-limit"], "3"),
                (["--finding", "limit"], ""), (["--since", "2026-01-02"], "32"),
                (["--until", "2026-01-02"], "1"), (["--at", "2026-01-02T00:30"], "2"),
                (["--sort", "cpu"], "231"), (["--min-waste", "1"], "32"),
                (["--sort", "waste", "--finding", "cpu-underused", "--user", "bob"], "2"),
                (["--search", "SWEEP"], "32"), (["--search", "0%_"], "2"), (["--search", "1"], "1"),
                (["--search", "' OR 1 --\\"], ""), (["--limit", "1", "--offset", "1"], "2"),
                (["--staged"], ""), (["--periodic"], "")):
            self.assertEqual(ids(self.jobs(*options)), list(expected), options)
        self.sonde("jobs", "--db", self.db, "--since", "01/02/2026", status=2)

    def test_names_stay_text_in_every_form(self):
        self.load(self.listing(row(1, name='=cmd(),"x"', user="\x1b[2Jeve")))
        [job] = self.jobs()
        self.assertEqual((job["name"], job["user"]), ('=cmd(),"x"', "\x1b[2Jeve"))
        self.assertNotIn("\x1b", self.sonde("jobs", "--db", self.db).stdout)
        [cells] = csv.DictReader(io.StringIO(self.sonde("jobs", "--db", self.db, "--csv").stdout))
        self.assertEqual((cells["name"], cells["duration_s"]), ('\'=cmd(),"x"', "3600"))
        self.assertEqual(set(cells), set(job))

    def test_a_bad_row_is_named_and_the_rest_is_imported(self):
        result = self.load(self.listing(row(1), row(2, elapsed="soon"), row(3)), "absent.txt",
                           status=1)
        self.assertIn("sacct.txt: line 3", result.stderr)
        self.assertIn("absent.txt", result.stderr)
        self.assertEqual(sorted(ids(self.jobs())), ["1", "3"])

    def test_sources_join_in_any_order_and_twice_changes_nothing(self):
        self.write("spool/0.batch", "").write_bytes(
            b"".join(job_batches("12", START_S + 0.5, 60, cpu=lambda second: second // 40)))
        inputs = [
            self.listing(row(12, alias="3_7", state="RUNNING", elapsed="00:10:00"), name="early"),
            self.listing(row(12, alias="3_7", state="FAILED"), name="late"),
            self.write("limits", f"JobID|Start|Timelimit|State\n3_7|{START_S}|2:00:00|FAILED\n"),
            self.write("undated", "JobID|Account|State|ReqMem\n3_7|of-alice|FAILED|64G\n"),
            "spool"]
        self.load(*inputs)
        jobs, digest = self.jobs(), self.digest("3_7")
        self.assertEqual([(job["id"], job["alias"], job["state"], job["cluster"], job["duration_s"])
                          for job in jobs], [("12", "3_7", "failed", "lab", 3600)])
        self.assertAlmostEqual(digest["metrics"]["cpu_user"]["avg"], 45, delta=1)
        self.load(*inputs)
        self.assertEqual((self.jobs(), self.digest("12")), (jobs, digest))

        self.db = self.new_db()
        for path in reversed(inputs):
            self.load(path)
        self.assertEqual((self.jobs(), self.digest("12")), (jobs, digest))

    def test_a_listing_read_in_two_time_zones_counts_once(self):
        listing = self.write("sacct", "JobID|State|Start|Elapsed\n"
                                      "5|REQUEUED|2026-01-01T10:00:00|00:30:00\n"
                                      "5|COMPLETED|2026-01-01T11:00:00|00:30:00\n")
        for zone in ("UTC", "Asia/Kathmandu"):
            self.load(listing, env={"TZ": zone})
        self.assertEqual([job["state"] for job in self.jobs()], ["completed", "killed"])

    def test_a_job_that_waited_and_then_ran_is_one(self):
        self.load(self.write("queue", "JobID|State|Submit|Start\n"
                                      f"5|PENDING|{START_S - 60}|Unknown\n"))
        self.assertEqual([job["start"] for job in self.jobs()], [None])
        self.load(self.listing(row(5)))
        self.assertEqual([job["state"] for job in self.jobs()], ["completed"])

    def test_a_table_of_nodes_is_cut_into_jobs_whichever_comes_first(self):
        table = self.write("nodes.csv", "time,host,cpu_user\n" + "".join(
            f"{START_S + second},{node},{percent if second < 3600 else 100 - percent}\n"
            for second in range(0, 7200, 60) for node, percent in (("n1", 10), ("n2.lab", 70))))
        listing = self.listing(row(1), row(2, 3600), row(3, nodes="n2"), row(4, nodes="n3"))
        for inputs in ((table, listing), (listing, table)):
            self.db = self.new_db()
            for path in inputs:
                self.load(path)
            self.assertEqual({job["id"]: job["cpu_percent"] for job in self.jobs()},
                             {"1": 10, "2": 90, "3": 70, "4": 100})

    def test_changed_rules_apply_to_stored_jobs_when_asked(self):
        self.load(self.listing(row(1, cpu="00:40:00")))
        self.assertEqual(self.jobs()[0]["findings"], ["cpu-underused"])
        rules = self.write("rules.yaml", "rules:\n- id: cpu-underused\n  enabled: false\n")
        self.load("--reanalyse", "--rules", rules)
        self.assertEqual([(job["findings"], job["wasted_core_hours"]) for job in self.jobs()],
                         [([], 0)])

    def test_an_interrupted_import_leaves_the_store_whole(self):
        rows = [row(job, job) for job in range(1, 40001)]
        self.load(self.listing(row(1, 1)))
        with subprocess.Popen([SONDE, "import", "--db", self.db, "-"], stdin=subprocess.PIPE,
                              env=self.env, text=True) as process:
            process.stdin.write(HEADER + "".join(rows))
            process.stdin.flush()
            eventually(lambda: len(self.jobs("--limit", "2")) == 2, "the first commit")
            time.sleep(0.05)
            process.kill()
        listed = self.sonde("jobs", "--db", self.db).stdout.splitlines()[1:]
        self.assertTrue(1 < len(listed) < len(rows))
        self.assertEqual(self.digest(listed[0].split()[0])["job"]["state"], "completed")
        self.load(self.listing(*rows))
        self.assertEqual(len(self.sonde("jobs", "--db", self.db).stdout.splitlines()), 40001)

    def test_a_folder_is_searched_for_all_that_holds_jobs(self):
        (self.dir / "runs").mkdir()
        self.sonde("run", "--quiet", "-o", "runs/a.sonde", "true")
        self.write("runs/deep/sacct.txt", HEADER + row(1))
        self.write("runs/input.dat", "mesh 40 40\n")
        self.write("runs/settings.json", '{"mesh": 40}')
        self.write("runs/history.json", '{"jobs": [{"job_id": 2, "association": {}, '
                   '"state": {"current": "COMPLETED"}, "time": '
                   f'{{"start": {START_S}, "end": {START_S + 60}, "elapsed": 60}}}}]}}')
        self.assertIn("2 other files", self.load("runs").stdout)
        self.assertEqual([job["command"] or job["id"] for job in self.jobs()], ["true", "2", "1"])


@needs_corpus
class Corpus(StoreTest):
    def test_every_listing_imports(self):
        folder = CORPUS / "accounting"
        self.load(folder)
        jobs = self.jobs()
        self.assertEqual(sum(job["start"] < "1995" for job in jobs if job["start"]), 18239)
        slurm = self.jobs("--user", "root")
        self.assertEqual(sorted(job["alias"] or job["id"] for job in slurm),
                         ["1", "10+0", "10+1", "2", "3_1", "3_3", "3_5", "3_7", "4", "5", "5", "6",
                          "7", "8", "9_[0-99%5]"])

    def test_idle_gpus_are_ranked_by_what_they_wasted(self):
        path = CORPUS / "accounting/footprints.csv"
        self.load(path)
        with open(path) as table:
            idle = {line["job_id"]: int(line["gpus"]) * int(line["duration_s"]) / 3600
                    for line in csv.DictReader(table) if line["gpu_util"] == "0"}
        jobs = self.jobs("--finding", "gpu-unused", "--sort", "gpu-waste")
        hours = {job["id"]: job["wasted_gpu_hours"] for job in jobs}
        self.assertEqual(list(hours.values()), sorted(hours.values(), reverse=True))
        self.assertGreater(len(idle), 90)
        for job, expected in idle.items():
            self.assertAlmostEqual(hours[job], expected, places=4)

    def test_archives_and_logs_keep_their_digests(self):
        archive = next(path for path in sorted((CORPUS / "jobs").rglob("meta.json"))).parent
        (self.dir / "logs").mkdir()
        log = shutil.copy(CORPUS / "darshan/sample-badost.darshan", self.dir / "logs")
        self.load(archive, "logs")
        for path in (archive, log):
            direct = self.json("io" if path == log else "digest", path)
            stored = self.json("io" if path == log else "digest", "--db", self.db,
                               direct["job"]["id"])
            self.assertEqual(finding_ids(stored["findings"]), finding_ids(direct["findings"]))
            self.assertEqual(stored.get("io"), direct.get("io"))
            for name, metric in direct.get("metrics", {}).items():
                self.assertAlmostEqual(stored["metrics"][name]["avg"], metric["avg"],
                                       delta=abs(metric["avg"]) / 1000)
