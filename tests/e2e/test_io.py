"""What `sonde io` and the digest conclude from real logs and real runs."""
import shutil
import unittest

from support import CORPUS, SondeTest, finding_ids, needs_corpus

LOGS = CORPUS / "darshan"


def find(findings, name):
    for finding in findings:
        found = finding if finding["id"] == name else find(finding["causes"], name)
        if found:
            return found
    return None


@needs_corpus
class LogTest(SondeTest):
    def test_one_rank_and_its_stripe_count(self):
        findings = self.json("digest", LOGS / "imbalanced-io.darshan")["findings"]
        self.assertEqual(find(findings, "io-one-rank")["where"]["ranks"], [0])
        self.assertIsNone(find(findings, "io-small-requests"))
        text = " ".join(self.sonde("digest", LOGS / "imbalanced-io.darshan").stdout.split())
        for words in ("Rank 0 moved", "3981085427 has a stripe count of 1", "truncated"):
            self.assertIn(words, text)

    def test_the_slow_target_is_named_only_where_there_is_one(self):
        self.assertIn("OST 14", self.json("digest", LOGS / "sample-badost.darshan")["verdict"])
        self.assertNotIn("OST", self.sonde("io", LOGS / "sample-goodost.darshan").stdout)

    def test_areas_add_up_to_the_records_and_every_log_fits_the_screen(self):
        for log in sorted(LOGS.glob("*.darshan")):
            with self.subTest(log.name):
                io = self.json("io", log).get("io", {"files": [], "areas": []})
                if not io.get("truncated") and "MPI-IO" not in io.get("modules", {}):
                    meta_s = sum(
                        max(row["counters"][row["module"] + "_F_META_TIME"], 0)
                        for row in io["files"]
                        if row["path"] != "<STDIN>"
                    )
                    self.assertAlmostEqual(sum(a["meta_s"] for a in io["areas"]), meta_s, 3)
                for command in ("io", "digest"):
                    lines = self.sonde(command, log).stdout.splitlines()
                    self.assertLessEqual(max(map(len, lines)), 80)

    def test_a_log_does_not_pretend_to_know_the_cores(self):
        document = self.json("digest", LOGS / "sample.darshan")
        self.assertAlmostEqual(document["time_shares"]["io"], 85.49 / 117, places=2)
        self.assertIsNone(document["time_shares"]["compute"])
        self.assertIsNone(document["job"]["cores"])

    def test_logs_of_a_jobs_processes_add_up_and_the_same_log_twice_does_not(self):
        def read_bytes(*logs):
            return self.json("io", *logs)["io"]["total"]["read_bytes"]

        logs = sorted(LOGS.glob("python3_*.darshan"))
        self.assertEqual(read_bytes(*logs), sum(map(read_bytes, logs)))
        self.assertEqual(self.json("io", *logs)["io"]["ranks"], 4)
        self.assertEqual(read_bytes(logs[0], logs[0]), read_bytes(logs[0]))

    def test_llio_metadata_gets_advice_on_the_area(self):
        document = self.json("digest", CORPUS / "llio/meta-sharedtmp.txt")
        self.assertEqual(finding_ids(document["findings"]), ["io-metadata"])
        self.assertIn("LocalTmp", document["findings"][0]["advice"])
        self.assertIsNone(document["findings"][0]["lost_s"])
        self.assertIn("asynchronous close", document["warnings"][0])


class RunTest(SondeTest):
    def record(self, *command):
        self.sonde("run", "--quiet", "-o", "job.sonde", "--", *command)
        return self.json("io", "job.sonde")

    def test_a_record_and_its_own_log_count_once(self):
        alone = self.record("dd", "if=/dev/zero", "of=out", "bs=1M", "count=8")
        self.sonde("export", "job.sonde", "--to", "darshan", "-o", "job.darshan")
        for inputs in (["job.sonde", "job.darshan"], ["job.darshan", "job.sonde"]):
            both = self.json("io", *inputs)
            self.assertEqual(
                (both["io"]["total"], both["job"]), (alone["io"]["total"], alone["job"])
            )

    def test_pipes_are_not_files(self):
        document = self.record("sh", "-c", "(sleep 2.5; echo x) | cat | wc -c")
        self.assertLess(document["time_shares"]["io"], 0.1)

    @unittest.skipUnless(shutil.which("fio"), "needs fio")
    def test_a_sync_after_every_write_is_named_with_its_file(self):
        document = self.record(
            "fio",
            "--name=db",
            "--rw=write",
            "--bs=4k",
            "--size=8m",
            "--fsync=1",
            "--time_based",
            "--runtime=4",
        )
        syncs = find(document["findings"], "io-sync")
        self.assertEqual(syncs["where"]["files"], [str(self.dir / "db.0.0")])
        self.assertIsNotNone(find([find(document["findings"], "io-bound")], "io-sync"))
