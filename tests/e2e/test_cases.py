"""The case base, on any back end."""
import json

from centre_support import HOSTILE
from server_support import StoreTest, eventually, job_batches

WORDS = ["--cause", "It waits for a licence", "--fix", f"Ask for one {HOSTILE}"]


def goes_idle(second):
    return 100 if second <= 600 else 0


class Cases(StoreTest):
    def setUp(self):
        super().setUp()
        jobs = [("7001", "alice", goes_idle), ("7002", "bob", goes_idle),
                ("7003", "bob", lambda second: 100), ("7004", "bob", lambda second: 25)]
        (self.dir / "spool.batch").write_bytes(b"".join(
            batch for job, user, cpu in jobs
            for batch in job_batches(job, self.now_s - 9000, 20, user=user, cpu=cpu, name=user)))
        self.load("spool.batch")

    def cases(self, *arguments, **options):
        return self.sonde("cases", "--db", self.db, *arguments, **options)

    def listed(self):
        return self.json("cases", "--db", self.db)["cases"]

    def test_a_digest_mentions_the_cases_that_it_resembles(self):
        self.assertEqual(self.listed(), [])
        self.cases("save", "7001", *WORDS)
        self.cases("save", "7001", *WORDS)
        [case] = self.listed()
        self.assertEqual((case["sign"], case["job"]["id"], case["job"]["cores"]),
                         (self.digest("7001")["findings"][0]["id"], "7001", 4))
        self.assertEqual([(it["id"], it["fix"]) for it in self.digest("7002")["cases"]],
                         [(case["id"], WORDS[3])])
        self.assertIn(WORDS[1], self.sonde("digest", "--db", self.db, "7002").stdout)
        self.sonde("report", "--db", self.db, "7002", "-o", "job.html")
        self.assertIn(WORDS[1], (self.dir / "job.html").read_text())
        self.assertTrue(self.digest("7004")["findings"])
        for other in "7003", "7004":
            self.assertNotIn("cases", self.digest(other))

        exported = self.cases("export").stdout
        self.cases("remove", case["id"])
        self.assertNotIn("cases", self.digest("7002"))
        self.cases("import", "-", input=exported)
        self.cases("import", self.write("cases.json", exported))
        self.assertEqual(self.listed(), [case])

    def test_so_does_one_whose_samples_have_expired(self):
        server = self.serve("--keep", "1s")
        eventually(lambda: "expired" in server.ask("/jobs/7002").text, "the samples to expire")
        before = self.digest("7002")
        self.cases("save", "7001", *WORDS)
        after = server.json("jobs/7002")
        self.assertEqual(after, self.digest("7002"))
        self.assertEqual((after.pop("cases")[0]["cause"], after), (WORDS[1], before))
        self.assertIn(WORDS[1], self.sonde("digest", "--server", server.url, "7002").stdout)

    def test_what_is_wrong_is_refused_and_changes_nothing(self):
        good = {"sign": "idle", "cause": "a", "fix": "b"}
        asked = ["cases", "--db", self.db]
        for text, words in [("{", "cut short"), ("[]", "no list"),
                            (json.dumps({"cases": [good, {**good, "fix": 3}]}), "case 2"),
                            (json.dumps({"cases": [{**good, "fix": "x" * 4001}]}), "4000 bytes"),
                            (json.dumps({"cases": [good] * 100_000}), "4 MiB"),
                            (json.dumps({"cases": [{**good, "traits": [None]}]}), "traits")]:
            self.assert_fails([*asked, "import", self.write("bad.json", text)], "bad.json", words)
        self.assert_fails([*asked, "save", "9", *WORDS], "no such job")
        self.assert_fails([*asked, "save", "7003", *WORDS], "no finding")
        self.assert_fails([*asked, "save", "7001", "--sign", "swapping", *WORDS], "swapping")
        self.assert_fails([*asked, "remove", "abc"], "abc")
        for arguments in ["save", "7001"], ["remove"], ["forget", "abc"]:
            self.cases(*arguments, status=2)
        self.assertEqual(self.listed(), [])

    def test_only_operators_change_cases_and_no_user_learns_of_anothers_job(self):
        tokens = self.write("tokens", "chief-secret\nbob-secret user bob\nown-secret user alice\n")
        server = self.serve("--token-file", tokens)
        chief, bob = (["--server", server.url, "--token-file", self.write(name, f"{name}-secret")]
                      for name in ("chief", "bob"))
        self.assert_fails(["cases", *bob, "save", "7002", *WORDS], "operator")
        self.sonde("cases", *chief, "save", "7001", *WORDS)
        [case] = server.json("cases", token="own-secret")["cases"]
        self.assertEqual(case["job"]["id"], "7001")
        self.assert_fails(["cases", *bob, "remove", case["id"]], "operator")
        for path in "cases", "cases?format=text", "cases?format=csv", "jobs/7002", "dossiers/7002":
            text = server.ask(path, token="bob-secret").text
            self.assertIn(WORDS[1], text)
            self.assertNotRegex(text, r"alice|\b7001\b")
        self.sonde("cases", *chief, "remove", case["id"])
        self.assertEqual(self.listed(), [])
