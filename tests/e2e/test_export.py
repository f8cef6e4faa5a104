"""sonde export: what it writes reads back, stays text, and overwrites nothing that matters."""
import csv
import json

from support import CORPUS, SondeTest, needs_corpus

EVEN = """time,node,gpu,cores,name,cpu_user,gpu_util,rate [packets/s]
1700000000,n1,,8,my run,10,,5
1700000060,n1,,8,my run,,,6
1700000120,n1,,8,my run,30,,7
1700000000,n1,0,,,,90,
1700000060,n1,0,,,,70,
1700000000,n1,1,,,,10,
1700000000,n2,,4,my run,50,,
"""
UNEVEN = "time,load\n" + "".join(f"{time / 10},{time % 7}\n" for time in
                                 [*range(10), *range(10, 50, 4), *range(150, 190, 4), 189])


class ExportTest(SondeTest):
    def assert_reads_back(self, inputs, to, figures=("min", "avg", "max", "coverage"),
                          tolerance=1e-6):
        copy = f"copy-{len(list(self.dir.iterdir()))}"
        self.sonde("export", *inputs, "--to", to, "-o", copy)
        before, after = self.json("digest", *inputs), self.json("digest", copy)
        self.assertAlmostEqual(after["job"].pop("duration_s"), before["job"].pop("duration_s"), 5)
        self.assertEqual(after["job"], before["job"])
        self.assertEqual(after["metrics"].keys(), before["metrics"].keys())
        for name, expected in before["metrics"].items():
            actual = after["metrics"][name]
            self.assertEqual(actual["unit"], expected["unit"])
            self.assertEqual(actual["scope"], expected["scope"])
            for figure in figures:
                scale = 1 if figure == "coverage" else abs(expected["max"])
                self.assertAlmostEqual(actual[figure], expected[figure], msg=f"{name} {figure}",
                                       delta=scale * tolerance)
        return self.dir / copy


class Csv(ExportTest):
    def test_layout(self):
        self.write("in.csv", EVEN)
        lines = self.sonde("export", "in.csv", "--to", "csv").stdout.splitlines()
        self.assertEqual(lines[:3], [
            'time,node,device,cpu_user,gpu_util,"rate [packets/s]",cores,gpus,job_name,job_start,'
            "job_duration", '0,n1,,10,,5,8,2,"my run",1700000000,180', "60,n1,,,,6,,,,,"])

    def test_reads_back(self):
        for text in EVEN, UNEVEN, "time,x\n0,-1.5\n":
            self.assert_reads_back([self.write("in.csv", text)], "csv")

    def test_names_stay_text(self):
        for name in ["=cmd|' /C calc'!A0", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "'=1", " =1",
                     '\x1b[2J<script>"a",b\nc', "a;=1", "\\x41"]:
            with self.subTest(name):
                self.write("job/meta.json", json.dumps({
                    "jobId": 1, "duration": 60, "metaData": {"jobName": name},
                    "resources": [{"hostname": name}]}))
                self.write("job/data.json", json.dumps({name: {"node": {
                    "timestep": 60, "series": [{"hostname": name, "data": [1]}]}}}))
                lines = self.assert_reads_back(["job"], "csv").read_bytes().decode().split("\n")
                self.assertEqual(len(lines), 3)
                self.assertTrue("".join(lines).isprintable())
                for row in csv.reader(lines):
                    self.assertFalse([cell for cell in row if cell.startswith(tuple("=+-@ "))])


class ClusterCockpit(ExportTest):
    def test_reads_back(self):
        self.assert_reads_back([self.write("in.csv", EVEN)], "clustercockpit")

    def test_hardware_threads(self):
        path = self.write("in.csv", "time,cores,threads_per_core,cpu_user\n0,4,2,150\n")
        folder = self.assert_reads_back([path], "clustercockpit")
        data = json.loads((folder / "data.json").read_text())
        self.assertEqual(data["cpu_user"]["node"]["series"][0]["data"], [75])

    def test_holds_what_the_schema_demands(self):
        self.write("in.csv", EVEN)
        self.sonde("export", "in.csv", "--to", "clustercockpit", "-o", "job")
        meta, data = (json.loads((self.dir / "job" / name).read_text())
                      for name in ("meta.json", "data.json"))
        for key in "jobId", "numNodes", "exclusive", "startTime", "duration":
            self.assertIsInstance(meta[key], int, key)
        for key in "user", "project", "cluster", "subCluster", "jobState", "shared":
            self.assertIsInstance(meta[key], str, key)
        self.assertEqual([node["hostname"] for node in meta["resources"]], ["n1", "n2"])
        self.assertLessEqual({"cpu_user", "cpu_load", "mem_used", "flops_any", "mem_bw"},
                             meta["statistics"].keys())
        self.assertEqual(meta["statistics"]["cpu_user"]["avg"], 35)
        self.assertIn("mem_bw", meta["metaData"]["sonde_unmeasured"])
        self.assertEqual(data["cpu_user"]["node"]["timestep"], 60)
        self.assertEqual(data["cpu_user"]["node"]["series"][0], {
            "hostname": "n1", "statistics": {"avg": 20, "min": 10, "max": 30},
            "data": [10, None, 30]})
        self.assertEqual([gpu["id"] for gpu in data["acc_utilization"]["accelerator"]["series"]],
                         ["0", "1"])
        self.assertEqual(data["rate"]["node"]["unit"]["base"], "")


class Guards(ExportTest):
    def setUp(self):
        super().setUp()
        self.input = self.write("in.csv", EVEN)

    def test_usage(self):
        for arguments in [], ["--to", "xml"], ["--to", "clustercockpit"]:
            message = self.sonde("export", "in.csv", *arguments, status=2).stderr
            self.assertIn("clustercockpit", message)

    def test_inputs_are_kept(self):
        (self.dir / "link").symlink_to("in.csv")
        for output in "in.csv", "./in.csv", "link":
            self.assert_fails(["export", "in.csv", "--to", "csv", "-o", output], "is an input")
        self.assertEqual(self.input.read_text(), EVEN)

    def test_archived_job_is_kept(self):
        self.sonde("export", "in.csv", "--to", "clustercockpit", "-o", "job")
        self.assert_fails(["export", "job", "--to", "clustercockpit", "-o", "job"], "already holds")
        self.assert_fails(["export", "job/meta.json", "--to", "csv", "-o", "job/data.json"],
                          "input")
        self.assertEqual(self.json("digest", "job")["metrics"]["cpu_user"]["avg"], 35)

    def test_unwritable_output(self):
        for to in "csv", "clustercockpit":
            self.assert_fails(["export", "in.csv", "--to", to, "-o", "no/such"], "no/such")
        self.assert_fails(["export", "in.csv", "--to", "csv", "-o", "/dev/full"], "No space")


class Records(ExportTest):
    def setUp(self):
        super().setUp()
        self.sonde("run", "--quiet", "-o", "job.sonde", "--", "sh", "-c",
                   "head -c 100M /dev/zero | cksum; sleep 1")

    def test_counters_read_back(self):
        # The digest averages over bins, and the last of them is cut differently in the copy.
        self.assert_reads_back(["job.sonde"], "csv", ["avg"], 0.05)
        self.assert_reads_back(["job.sonde"], "clustercockpit", [])

    def test_record_is_kept_under_any_name(self):
        self.write("in.csv", EVEN)
        record = (self.dir / "job.sonde").read_bytes()
        (self.dir / "renamed").write_bytes(record)
        for name in "job.sonde", "renamed":
            self.assert_fails(["export", "in.csv", "--to", "csv", "-o", name], "record")
            self.assertEqual((self.dir / name).read_bytes(), record)


@needs_corpus
class Corpus(ExportTest):
    def test_every_job_reads_back(self):
        jobs = CORPUS / "jobs"
        for path in [*(jobs / "tables").iterdir(), *(jobs / "clustercockpit").iterdir()]:
            with self.subTest(path.name):
                self.assert_reads_back([path], "csv")
                self.assert_reads_back([path], "clustercockpit", ["avg", "coverage"], 1e-3)
