"""`sonde compare`."""
from support import SondeTest


class CompareTest(SondeTest):
    def setUp(self):
        super().setUp()
        self.table(
            "slow.csv",
            150,
            cores=8,
            cpu_user=lambda row: 98 if row < 100 else 10,
            io_write=lambda row: 0 if row < 100 else 5e8,
        )
        self.table("fast.csv", 100, cores=8, cpu_user=98, io_write=0)

    def test_before_and_after(self):
        document = self.json("compare", "slow.csv", "fast.csv")
        after = document["runs"][1]
        self.assertAlmostEqual(after["slowdown"], -1 / 3)
        self.assertEqual(
            after["changes"]["stages"],
            [
                {"label": "compute", "before_s": 6000, "after_s": 6000},
                {"label": "io", "before_s": 3000, "after_s": None},
            ],
        )
        self.assertEqual(set(after["changes"]["metrics"]), {"cpu_user", "io_write"})
        self.assertEqual(
            {(f["id"], f["status"]) for f in after["changes"]["findings"]},
            {("cpu-underused", "gone"), ("io-bound", "gone")},
        )
        self.assertIsNone(document["chosen_size"])
        text = self.sonde("compare", "slow.csv", "fast.csv").stdout
        self.assertIn("The second run took 33% less time: 100 min against 150 min.", text)
        self.assertRegex(text, r"gone +io-bound +45 min +-\n")

    def test_a_slow_down_can_fail_a_build(self):
        self.sonde("compare", "fast.csv", "slow.csv")
        self.sonde("compare", "--fail-slower", "50%", "fast.csv", "slow.csv")
        self.sonde("compare", "--fail-slower", "0", "slow.csv", "fast.csv")
        self.assert_fails(
            ["compare", "--fail-slower", "10", "fast.csv", "slow.csv"], "slow.csv", "50.0%"
        )
        self.sonde("compare", "--fail-slower", "much", "fast.csv", "slow.csv", status=2)
        self.sonde("compare", "fast.csv", status=2)

    def test_a_run_that_crashed_does_not_pass_for_a_fast_one(self):
        self.sonde("run", "--quiet", "-o", "crash.sonde", "--", "false", status=1)
        self.assert_fails(
            ["compare", "--fail-slower", "10", "fast.csv", "crash.sonde"], "did not finish"
        )

    def test_sizes(self):
        minutes = {32: 140, 8: 480, 64: 120, 16: 250}
        paths = [
            self.table(f"{cores}.csv", rows, cores=cores, cpu_user=98)
            for cores, rows in minutes.items()
        ]
        document = self.json("compare", *paths)
        self.assertEqual((document["chosen_size"], document["size_unit"]), (32, "cores"))
        largest = document["runs"][2]
        self.assertEqual(
            (largest["speedup"], largest["efficiency"], largest["core_hours"]), (4, 0.5, 128)
        )
        self.assertRegex(
            self.sonde("compare", *paths).stdout, r"^Choose 32 cores(?s:.*)3\.43 +86% +75 .*choose"
        )
