"""sonde doctor, against what the machine says of itself."""
import os

from support import SondeTest


class DoctorTest(SondeTest):
    def test_text_names_every_source_within_80_columns(self):
        text = self.sonde("doctor").stdout
        report = self.json("doctor")
        for source in report["sources"]:
            heading = "\nMeasured\n" if source["available"] else "\nNot measured\n"
            self.assertIn(source["name"], text.split(heading)[1].split("\n\n")[0])
        path = report.get("cgroup", {}).get("path", "no path")
        self.assertEqual([line for line in text.splitlines()
                          if len(line) > 80 and path not in line], [])

    def test_what_is_missing_has_a_reason_and_a_remedy(self):
        report = self.json("doctor", env={"SONDE_HARDWARE_ROOT": str(self.dir)})
        sources = {metric: source for source in report["sources"]
                   for metric in source["metrics"]}
        self.assertTrue(sources["cpu_user"]["available"])
        self.assertTrue(sources["memory_used"]["available"])
        self.assertFalse(sources["gpu_util"]["available"])
        for source in sources.values():
            self.assertEqual(bool(source["reason"]), not source["available"])
            self.assertEqual(bool(source["remedy"]), not source["available"])

    def test_cores_follow_the_affinity(self):
        cpu = min(os.sched_getaffinity(0))
        report = self.json("doctor", preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
        self.assertEqual(report["cores"], min(1, report["cpu_quota_cores"] or 1))
        self.assertEqual(report["memory_total_bytes"],
                         os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE"))

    def test_usage(self):
        self.assertIn("Example", self.sonde("doctor", "--help").stdout)
        self.sonde("doctor", "surplus", status=2)
