"""Who may do what, and what the server refuses."""
import os
import random
import shutil
import ssl
import subprocess
import unittest

from server_support import (BLOCK, StoreTest, block, eventually, frame, job_batches, note, sender)
from support import needs_root

TOKENS = """\ufeff# who may come in\r
chief-secret\r
node-secret agent   # every node has this\r
\r
alice-secret\tuser alice\r
scrape-secret METRICS"""
CHIEF, AGENT, ALICE = "chief-secret", "node-secret", "alice-secret"


def ids(jobs):
    return sorted(job["id"] for job in jobs)


class Secrets(StoreTest):
    def test_a_token_file_that_all_can_read_is_pointed_out(self):
        tokens = self.write("tokens", TOKENS)
        for mode, is_public in ((0o644, True), (0o640, False)):
            tokens.chmod(mode)
            self.assertEqual("every user read" in self.serve("--token-file", tokens).log(),
                             is_public)


class Guarded(StoreTest):
    def serve_jobs(self, *options, **more):
        """Job 1 is alice's, and job 2 is of the user who runs the tests."""
        self.user = subprocess.check_output(["id", "-un"], text=True).strip()
        server = self.serve("--token-file", self.write("tokens", TOKENS), *options, **more)
        server.deliver(*job_batches("1", self.now_s - 30, 1),
                       *job_batches("2", self.now_s - 30, 1, user=self.user), token=AGENT)
        server.await_jobs(lambda jobs: len(jobs) == 2, token=CHIEF)
        return server


class Roles(Guarded):
    def test_each_role_reaches_only_its_routes(self):
        server = self.serve_jobs()
        tokens = (None, "wrong", AGENT, "scrape-secret", ALICE, CHIEF)
        for path, body, statuses in (
                ("batches", sender("n1"), (401, 401, 200, 403, 403, 200)),
                ("jobs", None, (401, 401, 403, 403, 200, 200)),
                ("jobs/1", None, (401, 401, 403, 403, 200, 200)),
                ("jobs/2", None, (401, 401, 403, 403, 404, 200)),
                ("dossiers/2", None, (401, 401, 403, 403, 404, 200)),
                ("/jobs/2", None, (401, 401, 403, 403, 404, 200)),
                ("watch?job=1", b"", (401, 401, 403, 403, 403, 404)),
                ("/metrics", None, (401, 401, 403, 200, 403, 200))):
            self.assertEqual(tuple(server.ask(path, body, token).status for token in tokens),
                             statuses, path)
        self.assertEqual(ids(server.jobs(token=ALICE)), ["1"])
        self.assertEqual(server.jobs(f"user={self.user}", token=ALICE), [])
        self.assertEqual(server.jobs("search=2", token=ALICE), [])
        self.assertEqual(server.ask("jobs/2", token=ALICE).text,
                         server.ask("jobs/3", token=ALICE).text)
        self.assertNotIn("secret", server.log())

    def test_a_user_can_add_a_record_only_to_their_own_job(self):
        server = self.serve_jobs()
        alice = ["--server", server.url, "--token-file", self.write("mine", ALICE + "\n")]
        for job in "12":
            self.sonde("run", "--quiet", "-o", f"{job}.sonde", "true",
                       env={"SLURM_JOB_ID": job, "PATH": "/usr/bin:/bin"})
        self.assert_fails(["upload", *alice, "2.sonde"], "not yours")
        self.sonde("upload", *alice, "1.sonde")
        jobs = server.await_jobs(lambda jobs: any(job["command"] for job in jobs), token=CHIEF)
        self.assertEqual({job["id"]: (job["user"], job["command"]) for job in jobs},
                         {"1": ("alice", "true"), "2": (self.user, None)})

    def test_only_the_named_proxy_is_believed(self):
        server = self.serve_jobs("--proxy", "127.0.0.2", "--operators", "carol,bob")
        for user, seen in (("alice", ["1"]), ("bob", ["1", "2"]), ("bo", [])):
            headers = {"X-Remote-User": user}
            self.assertEqual(ids(server.jobs(headers=headers, source="127.0.0.2")), seen)
            self.assertEqual(server.ask("jobs", headers=headers).status, 401)
        self.assertEqual(server.ask("jobs", source="127.0.0.2").status, 401)

    def test_a_browser_signs_in_with_a_token(self):
        server = self.serve_jobs()
        self.assertIsNone(server.json("session")["role"])
        self.assertEqual(server.ask("session", AGENT).status, 403)
        cookie = server.ask("session", ALICE).headers["Set-Cookie"]
        self.assertIn("HttpOnly; SameSite=Strict", cookie)
        self.assertEqual(ids(server.jobs(headers={"Cookie": cookie.split(";")[0]})), ["1"])

    @unittest.skipUnless(shutil.which("munged"), "needs munge")
    def test_munge_tells_who_a_user_is(self):
        socket, key = self.dir / "munge.sock", self.dir / "munge.key"
        key.write_bytes(os.urandom(64))
        key.chmod(0o600)
        munged = subprocess.Popen(
            ["munged", "-Ff", "-S", socket, f"--key-file={key}", f"--pid-file={self.dir}/pid",
             f"--seed-file={self.dir}/seed"], stderr=subprocess.DEVNULL)
        self.addCleanup(munged.wait)
        self.addCleanup(munged.kill)
        eventually(socket.exists, "munged")
        server = self.serve_jobs(f"--munge={socket}", "--operators", "nobody")
        env = {"SONDE_MUNGE_SOCKET": str(socket), "SONDE_SERVER": server.url}
        self.assertEqual(ids(self.json("jobs", env=env)["jobs"]), ["2"])
        self.assertEqual(self.json("digest", "2", env=env)["job"]["user"], self.user)
        self.assertIn("under your name", self.sonde("digest", "1", env=env, status=1).stderr)

        def status_with(payload, times):
            credential = subprocess.check_output(["munge", "-S", socket, "-s", payload], text=True)
            headers = {"Authorization": f"Munge {credential.strip()}"}
            return [server.ask("jobs", headers=headers).status for _ in range(times)]
        self.assertEqual(status_with("sonde", 2), [200, 401])
        self.assertEqual(status_with("slurm", 1), [401])

    def test_tls(self):
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:prime256v1", "-nodes", "-subj", "/CN=sonde", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem"],
                       cwd=self.dir, check=True, capture_output=True)
        server = self.serve_jobs("--tls-cert", "cert.pem", "--tls-key", "key.pem",
                                 context=ssl.create_default_context(cafile=self.dir / "cert.pem"))
        asking = ["--server", server.url, "--token-file", "tokens"]
        self.assertEqual(ids(self.json("jobs", *asking, "--ca-file", "cert.pem")["jobs"]),
                         ["1", "2"])
        self.assert_fails(["jobs", *asking], "certificate")
        self.assert_fails(["serve", "--db", self.db, "--listen", "127.0.0.1:0", "--tls-cert",
                           "cert.pem", "--tls-key", "tokens"], "must be a pair")


class Refusals(StoreTest):
    def test_an_open_server_stays_on_loopback(self):
        self.assert_fails(["serve", "--db", self.db, "--listen", "0.0.0.0:0"], "--token-file")
        server = self.serve()
        self.assertEqual(server.ask("jobs", headers={"Host": "rebound.example"}).status, 403)
        self.assertEqual(server.ask("jobs", headers={"Host": "127.rebound.example"}).status, 403)
        self.assertEqual(server.ask("batches", sender("n1"),
                                    headers={"Origin": "http://other.example"}).status, 403)

    def test_a_faulty_token_file_is_named_and_not_repeated(self):
        for text, cause in (("", "no token"), ("agent secret\n", "line 1"),
                            ("a\n\nsecret user\n", "line 3"), ("secret,agent\n", "comma"),
                            ("secret\nsecret agent\n", "same token"), ("s\0e\0", "UTF-8")):
            message = self.sonde("serve", "--db", self.db, "--token-file",
                                 self.write("tokens", text), status=1).stderr
            self.assertIn(cause, message)
            self.assertNotIn("secret", message)

    def test_malformed_requests_get_4xx_and_store_nothing(self):
        server = self.serve()
        good = b"".join(job_batches("7", self.now_s - 600, 2))
        node = sender("n1")
        for body, cause in (
                (good[:-1], "cut short"), (b"GET / HTTP/1.1", "cut short"),
                (good[len(node):], "sender"), (node + frame(BLOCK, b"7\0\0"), "layout"),
                (good + block("7", 1, [5, 4], load=[1, 1]), "out of order"),
                (good + block("7", 1, [0, 901], load=[1, 1]), "900 s"),
                (good + frame(BLOCK, b"7\0\0\1junk"), "malformed"),
                (good + note(id="7"), "source"), (sender("n" * 300), "longer")):
            reply = server.ask("batches", body)
            self.assertEqual(reply.status, 400)
            self.assertIn(cause, reply.text)
        for body in (bytes(9 << 20), iter([bytes(1 << 20)] * 9)):
            reply = server.ask("batches", body)
            self.assertEqual((reply.status, str(8 << 20) in reply.text), (413, True))
        for path, status in (("batches", 405), ("nothing", 404), ("jobs/", 404),
                             ("jobs?limit=-1", 400), ("jobs?colour=red", 400),
                             ("jobs?since=soon", 400), ("jobs?sort=%1b", 400), ("jobs/%ff'", 404)):
            self.assertEqual(server.ask(path).status, status, path)
        self.assertEqual(server.ask("jobs/7").status, 404)
        server.deliver(good)
        self.assertEqual(server.ask("jobs/7").status, 200)

    def test_one_address_cannot_crowd_out_the_others(self):
        server = self.serve("--read-rate", "0.2")
        replies = [server.ask("jobs") for _ in range(6)]
        self.assertEqual((replies[0].status, replies[-1].status), (200, 429))
        self.assertIn("Retry-After", replies[-1].headers)
        self.assertEqual(server.ask("jobs", source="127.0.0.2").status, 200)
        server.deliver(sender("n1"))

    def test_other_files_are_not_taken_for_stores(self):
        self.sonde("run", "--quiet", "-o", "r.sonde", "true")
        for path in (self.write("notes.txt", "some words\n" * 200), self.dir / "r.sonde"):
            before = path.read_bytes()
            self.assert_fails(["serve", "--db", path], path.name, "not a store")
            self.assertEqual(path.read_bytes(), before)
        self.assert_fails(["jobs", "--db", "absent.db"], "absent.db", "No such file")
        self.assertFalse((self.dir / "absent.db").exists())

    @needs_root
    def test_a_full_disk_refuses_batches_and_loses_none(self):
        (self.dir / "disk").mkdir()
        self.db = "disk/store.db"
        script = ('mount -t tmpfs -o size=3m none disk && head -c 2500000 /dev/zero >disk/other '
                  '&& exec "$@"')
        server = self.serve(prefix=["unshare", "-m", "sh", "-c", script, "sh"])
        noise, refusals = random.Random(3), []
        for batch in job_batches("7", self.now_s - 9000, 40, cpu=lambda _: noise.randint(1, 99)):
            while (reply := server.ask("batches", batch)).status != 200:
                refusals.append(reply)
                self.assertEqual(server.ask("jobs").status, 200)
                os.unlink(f"/proc/{server.process.pid}/cwd/disk/other")
        self.assertEqual([(reply.status, "full" in reply.text) for reply in refusals],
                         [(503, True)])
        self.assertEqual(server.json("jobs/7")["metrics"]["memory_used"]["coverage"], 1)
