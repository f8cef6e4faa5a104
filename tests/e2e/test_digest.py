"""The digest and the stages, as text and JSON, of tables and of the corpus's real jobs."""
import os
import pty
import re
import subprocess

from support import CORPUS, SONDE, SondeTest, finding_ids, needs_corpus, warnings_of


class DigestTest(SondeTest):
    def checkpointing_job(self):
        def writing(row):
            return row >= 60 and row % 20 >= 15

        return self.table(
            "job.csv",
            660,
            cores=16,
            memory_used=8e9,
            cpu_user=lambda row: 0 if row < 60 else 3 if writing(row) else 98,
            io_write=lambda row: 9e8 if writing(row) else 0,
        )

    def test_the_document_has_the_published_keys(self):
        document = self.json("digest", self.checkpointing_job())
        self.assertEqual(document["schema"], 1)
        self.assertLessEqual(
            {"id", "command", "start", "duration_s", "nodes", "cores", "exit_code", "complete"},
            set(document["job"]),
        )
        self.assertEqual(set(document["time_shares"]), {"compute", "io", "mpi", "idle"})
        self.assertAlmostEqual(sum(document["time_shares"].values()), 1, places=6)
        self.assertLessEqual(
            {"unit": "%", "scope": "job", "min": 0, "max": 98, "coverage": 1}.items(),
            document["metrics"]["cpu_user"].items(),
        )
        self.assertEqual(
            finding_ids(document["findings"]),
            ["cpu-underused", "io-bound", "io-frequent-checkpoints", "idle"],
        )
        sign = document["findings"][0]
        self.assertEqual(set(sign["causes"][0]), set(sign))
        self.assertEqual(
            sign["where"], {"stages": [1], "nodes": [], "ranks": [], "files": [], "sites": []}
        )
        self.assertAlmostEqual(sign["lost_core_s"], 16 * sign["lost_s"], delta=1)
        self.assertIn("low-flops", [entry["id"] for entry in document["unchecked"]])

    def test_stages_have_labels_periods_and_shapes(self):
        idle, cycles = self.json("stages", self.checkpointing_job())["stages"]
        self.assertEqual((idle["label"], idle["period_s"]), ("idle", None))
        self.assertAlmostEqual(idle["end_s"], 3600, delta=120)
        self.assertAlmostEqual(cycles["period_s"], 1200, delta=30)
        self.assertEqual(set(cycles["period"]["metrics"]), {"cpu_user", "io_write"})
        self.assertIn("oscillation", cycles["shapes"]["io_write"])
        self.assertIn("plateau", cycles["shapes"]["memory_used"])
        self.assertAlmostEqual(cycles["metrics"]["io_write"]["avg"], 9e8 / 4, delta=1e7)
        self.assertLess(cycles["correlations"][0]["r"], -0.9)
        self.assertIn("cpu_user and io_write (-1.00)", self.sonde("stages", "job.csv").stdout)

    def test_the_text_fits_one_screen_and_its_shares_total_100(self):
        text = self.sonde("digest", self.checkpointing_job()).stdout
        self.assertRegex(text, r"^This job lost [\d.]+ of its 11 hours to frequent checkpoints")
        self.assertLessEqual(max(map(len, text.splitlines())), 80)
        self.assertLessEqual(len(text.splitlines()), 50)
        self.assertEqual(sum(map(int, re.findall(r" (\d+)%  #", text))), 100)
        self.assertRegex(text, r"expect 7\.\d h at best\. Then ask for --time=\d+:\d\d:00 --mem=9G")
        self.assertTrue(text.isascii() and "\x1b" not in text)

    def on_terminal(self, **env):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        environment = {name: value for name, value in self.env.items() if name != "NO_COLOR"}
        subprocess.run(
            [SONDE, "digest", self.table("t.csv", 20, cpu_user=99)],
            stdout=theirs,
            env={**environment, "TERM": "xterm", **env},
            check=True,
        )
        return os.read(ours, 4096)

    def test_colour_is_for_terminals_that_want_it(self):
        self.assertIn(b"\x1b[1m", self.on_terminal())
        self.assertNotIn(b"\x1b", self.on_terminal(NO_COLOR="1"))

    def test_names_cannot_control_the_terminal(self):
        name = "n\x1b[2J\x9b%s" + "x" * 100
        path = self.write(
            "t.csv",
            "time,node,cpu_user,a\x1b]0;b\n"
            + "".join(
                f"{row},{node},{cpu},{row}\n"
                for row in range(30)
                for node, cpu in [("ok", 99), (name, 0)]
            ),
        )
        for command in ("digest", "stages"):
            text = self.sonde(command, path).stdout
            self.assertNotRegex(text, "[\x1b\x9b]")
            self.assertLessEqual(max(map(len, text.splitlines())), 80)
        self.assertEqual(self.json("digest", path)["findings"][0]["where"]["nodes"], [name])

    def test_odd_series_give_a_sensible_digest(self):
        cases = {
            "constant": (50, 99, "no sign of waste"),
            "one sample": (1, 99, "too short"),
            "all null": (50, "", "CPU use is unknown"),
            "out of range": (50, lambda row: -5 if row % 2 else 4e6, "CPU use is unknown"),
        }
        for name, (rows, cpu, verdict) in cases.items():
            with self.subTest(name):
                path = self.table("t.csv", rows, cpu_user=cpu, power=200, huge=1e300)
                document = self.json("digest", path)
                self.assertIn(verdict, document["verdict"])
                self.assertEqual(document["findings"], [])
                for command in ("digest", "stages"):
                    self.assertNotRegex(self.sonde(command, path).stdout, r"(?i)\b(nan|inf)\b")
        self.assertIn("Dropped 50 impossible values of cpu_user", document["warnings"][0])

    def test_gaps_are_stated_and_not_taken_for_idling(self):
        path = self.table("t.csv", 200, cpu_user=lambda row: "" if 80 <= row < 120 else 98)
        document = self.json("digest", path)
        self.assertEqual(document["findings"], [])
        self.assertAlmostEqual(document["metrics"]["cpu_user"]["coverage"], 0.8)
        self.assertIn("Samples cover 80% of the job", self.sonde("digest", path).stdout)

    def test_each_surveys_a_folder_and_goes_on_past_a_bad_file(self):
        self.table("jobs/flat.csv", 200, cpu_user=98)
        self.table("jobs/steps.csv", 200, cpu_user=lambda row: 98 if row < 100 else 10)
        self.table("jobs/waves.csv", 200, cpu_user=lambda row: 98 if row % 10 < 6 else 10)

        def listed(*options):
            jobs = self.json("stages", "--each", *options, "jobs")["jobs"]
            return [os.path.basename(job["input"]) for job in jobs]

        self.assertEqual(listed(), ["flat.csv", "steps.csv", "waves.csv"])
        self.assertEqual(listed("--staged"), ["steps.csv"])
        self.assertEqual(listed("--periodic"), ["waves.csv"])
        self.assertEqual(listed("--staged", "--periodic"), ["steps.csv", "waves.csv"])
        result = self.sonde("stages", "--each", "missing.csv", "jobs/waves.csv", status=1)
        self.assertIn("missing.csv", result.stderr)
        self.assertRegex(result.stdout, r"1 +10 min .*jobs/waves.csv")

    def test_every_command_has_help_with_an_example_and_refuses_wrong_usage(self):
        commands = re.findall(r"^  (\w+) {2,}", self.sonde("--help").stdout, re.MULTILINE)
        self.assertIn("compare", commands)
        for command in commands:
            with self.subTest(command):
                self.assertRegex(
                    self.sonde(command, "--help").stdout, rf"Example.*:\n.* sonde {command}"
                )
                self.sonde(command, "--no-such-option", status=2)
        self.sonde("frobnicate", status=2)
        self.sonde("digest", status=2)
        self.assert_fails(["digest", "missing.sonde"], "missing.sonde")

    def test_every_metric_is_explained(self):
        for name, metric in self.json("metrics")["metrics"].items():
            with self.subTest(name):
                self.assertTrue(metric["meaning"] and metric["source"] and metric["availability"])
                self.assertIn(metric["bands"][-1]["name"], self.sonde("metrics", name).stdout)
        self.assert_fails(["metrics", "cpu"], "cpu")

    @needs_corpus
    def test_the_32_node_job_shows_its_cycle_and_no_fault(self):
        document = self.json("digest", CORPUS / "jobs/clustercockpit/emmy")
        self.assertAlmostEqual(document["period_s"], 16 * 60, delta=90)
        self.assertLessEqual(len(document["stages"]), 4)
        self.assertEqual(warnings_of(document), [])

    @needs_corpus
    def test_the_gpu_job_is_judged_by_its_gpus(self):
        document = self.json("digest", *sorted(CORPUS.glob("jobs/tables/*9438058*")))
        self.assertEqual(finding_ids(document["findings"]), ["gpu-underused"])
