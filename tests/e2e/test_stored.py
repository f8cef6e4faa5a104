"""A store and a spool of format 1, which every later Sonde must open. Never make them anew."""
import gzip

from support import SOURCE, SondeTest, finding_ids

KEPT = SOURCE / "tests/store/format-1"


class FormatOne(SondeTest):
    def check_measured_job(self, command):
        document = self.json(command, "--db", "store.db", "3_7")
        cpu = document["metrics"]["cpu_user"]
        self.assertEqual((cpu["min"], cpu["avg"], cpu["max"]), (10, 55, 100))
        self.assertEqual([document["job"][key] for key in ("user", "partition")],
                         ["alice", "batch"])
        return document

    def test_a_store_whose_samples_have_expired(self):
        (self.dir / "store.db").write_bytes(gzip.decompress((KEPT / "store.db.gz").read_bytes()))
        store = ["--db", "store.db"]
        for _ in range(2):
            self.assertEqual(
                [(job["id"], job["state"], job["duration_s"])
                 for job in self.json("jobs", *store)["jobs"]],
                [("13", "timeout", 3600), ("12", "completed", 600), ("81", "failed", 30)])
            digest = self.check_measured_job("digest")
            self.assertIn("cpu-underused", finding_ids(digest["findings"]))
            self.check_measured_job("stages")
            self.assertEqual(self.json("digest", *store, "81")["metrics"],
                             self.json("digest", KEPT / "record")["metrics"])
            self.assertIn("Split the job", self.sonde("cases", *store).stdout)
            system = self.json("system", *store, "--since", "2026-01-01", "--until", "2026-01-02")
            self.assertIn("cpu_user", str(system["resources"]))
            self.sonde("import", *store, "--reanalyse")

    def test_a_spool(self):
        self.sonde("import", "--db", "store.db", KEPT / "spool.batch")
        self.check_measured_job("digest")
