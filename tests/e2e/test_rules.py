"""Where rule files come from, and `sonde rules`."""
from support import SondeTest, finding_ids


class RulesTest(SondeTest):
    def test_every_rule_is_explained(self):
        rules = self.json("rules")["rules"]
        self.assertIn("memory-growth", [rule["id"] for rule in rules])
        for rule in rules:
            with self.subTest(rule["id"]):
                self.assertRegex(self.sonde("rules", rule["id"]).stdout, r"(?s)\nMeaning .*\nDo ")
        self.assertRegex(self.sonde("rules", "--features").stdout, r"\nwaiting +% ")
        self.assert_fails(["rules", "nonsense"], "nonsense")

    def test_later_files_override_earlier_ones(self):
        job = self.table("idle.csv", 60, cpu_user=0)

        def advice(*options, **env):
            return self.json("digest", *options, job, env=env)["findings"][0]["advice"]
        self.write("config/sonde/rules.yaml", "- id: idle\n  advice: user\n")
        self.write("a.yaml", "- id: idle\n  advice: variable\n")
        self.write("b.yaml", "- id: idle\n  advice: option\n")
        self.assertEqual(advice(), "user")
        self.assertEqual(advice(SONDE_RULES="a.yaml"), "variable")
        self.assertEqual(advice("--rules", "b.yaml", SONDE_RULES="a.yaml"), "option")
        self.assertRegex(self.sonde("rules", "--rules", "b.yaml").stdout, r"idle .*\[b.yaml:1\]")

    def test_the_example_in_the_help_works(self):
        example = self.sonde("rules", "--help").stdout.split("like this:\n\n")[1].split("\n\n")[0]
        job = self.table("big.csv", 60, cpu_user=25, cores=4, memory_used=2e11)
        self.assertEqual(finding_ids(self.json("digest", job)["findings"]), ["cores-unused"])
        document = self.json("digest", "--rules", self.write("r.yaml", example), job)
        self.assertEqual(finding_ids(document["findings"]), ["hungry"])
        self.assertEqual(document["findings"][0]["evidence"], "memory_used.max is 200 GB.")

    def test_a_bad_file_is_named_with_its_line(self):
        job = self.table("idle.csv", 60, cpu_user=0)
        self.write("bad.yaml", "rules:\n  - id: mine\n    when: cpu > 5\n")
        self.assert_fails(["digest", "--rules", "bad.yaml", job], "bad.yaml:3", "'cpu'")
        self.assert_fails(["rules", "--rules", "absent.yaml"], "absent.yaml", "No such file")
        self.assert_fails(["rules", "--rules", "/dev/zero"], "at most 1 MiB")

    def test_blanks_that_cannot_be_seen_are_named(self):
        for text, words in (("- id: idle\n\ttitle: x\n", "not tabs"),
                            ("- id: idle\n  when: load\u00a0> 1\n", "no-break space")):
            (self.dir / "bad.yaml").write_bytes(text.encode())
            self.assert_fails(["rules", "--rules", "bad.yaml"], "bad.yaml:2", words)

    def test_a_bad_file_does_not_cost_a_job_its_status_or_its_record(self):
        self.write("config/sonde/rules.yaml", "- id: idle\n  enabled: perhaps\n")
        result = self.sonde("run", "-o", "job.sonde", "--", "sh", "-c", "exit 3", status=3)
        self.assertIn("rules.yaml:2", result.stderr)
        self.assertTrue((self.dir / "job.sonde").exists())
