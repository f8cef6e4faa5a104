"""Whatever befalls the agent, its server or its disk, nothing spooled is lost or doubled."""
import os
import random
import resource
import shutil
import ssl
import subprocess
import time

from agent_support import AgentTest
from support import BUILD, SONDE

TOKEN = "k3y-0123456789abcdef"


class Sending(AgentTest):
    def assert_each_once(self, got, job=""):
        times = got.times(job)
        self.assertEqual(times, sorted(set(times)))

    def assert_all_arrived(self, spooled, server):
        self.wait(lambda: set(spooled.times("")) <= set(server.batches().times("")), "the spool")
        self.assert_each_once(server.batches())

    def test_the_token_is_shown_to_the_server_alone_and_can_be_replaced(self):
        server = self.server().start()
        server.status, server.answer = 401, f"no such token: {TOKEN}\n"
        file = self.write("token", f"\ufeff# the agents'\r\n\r\n  {TOKEN} agent\r\nother\r\n")
        agent = self.start_agent("--server", server.url + "/", "--token-file", file,
                                 env={"http_proxy": self.server().url})
        self.wait(lambda: "answers 401" in self.log(), "the refusal")
        self.assertEqual(server.requests[0], ("/api/v1/batches", f"Bearer {TOKEN}", 401))
        refused = self.spooled()
        file.write_text("fresh")
        self.wait(lambda: len(server.requests) > 1, "another try")
        server.status = 200
        self.stop(agent)
        self.assertEqual(server.requests[-1][1], "Bearer fresh")
        self.assert_all_arrived(refused, server)
        self.assertNotIn(TOKEN, self.log())
        self.assertEqual(list(self.spool.glob("*.batch")), [])

    def test_a_server_that_is_away_gets_everything_later(self):
        server = self.server()
        self.node.job(1)
        self.start_agent("--server", server.url)
        self.wait(lambda: len(self.spooled().times("1")) > 10, "samples")
        self.node.end(1)
        self.wait(lambda: self.spooled().ended("1"), "the end")
        waiting = self.spooled()
        server.start()
        self.assert_all_arrived(waiting, server)
        self.wait(lambda: server.batches().ended("1"), "the end at the server")
        self.assertEqual(server.batches().times("1"), waiting.times("1"))
        self.assertEqual(self.log().count("cannot reach"), 1)

    def test_it_fails_over_and_stays_with_the_server_that_answers(self):
        away, busy, good = self.server(), self.server().start(), self.server().start()
        busy.status = 503
        self.start_agent(*(word for one in (away, busy, good) for word in ("--server", one.url)))
        self.wait(lambda: len(good.bodies) >= 3, "three bodies")
        self.assertEqual(len(busy.requests), 1)
        good.status, busy.status = 500, 200
        self.wait(lambda: busy.bodies, "the other server")
        self.assertLess(good.batches().times("")[-1], busy.batches().times("")[0])

    def test_a_server_that_hangs_holds_up_neither_samples_nor_the_agents_end(self):
        server = self.server().start()
        server.may_answer.clear()
        agent = self.start_agent("--server", server.url)
        self.wait(lambda: server.requests, "a request")
        self.wait(lambda: len(self.spooled().blocks) >= 5, "more samples")
        self.stop(agent)
        self.assertEqual(len(server.requests), 1)
        self.assertLessEqual(set(server.batches().times("")), set(self.spooled().times("")))

    def test_retry_after_is_heeded(self):
        server = self.server().start()
        server.status, server.headers = 429, {"Retry-After": 100}
        self.start_agent("--server", server.url)
        self.wait(lambda: len(self.spooled().blocks) >= 15, "longer than the first back-off")
        self.assertEqual(len(server.requests), 1)

    def test_a_rejected_body_is_set_aside_and_counted(self):
        server = self.server().start()
        server.status, server.answer = 422, "a block is malformed\n"
        self.start_agent("--server", server.url)
        self.wait(lambda: list(self.spool.glob("*.rejected")), "a file set aside")
        server.status = 200
        self.wait(lambda: any(note["lost_bytes"] for note in server.batches().notes), "the count")
        self.assertIn("422, so the batches are set aside: a block is malformed", self.log())

    def test_tls_needs_a_certificate_that_is_trusted(self):
        key, certificate = self.dir / "key.pem", self.dir / "certificate.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=t",
                        "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out",
                        certificate], check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        server = self.server(tls=tls).start()
        agent = self.start_agent("--server", server.url)
        self.wait(lambda: "certificate" in self.log(), "the complaint")
        self.stop(agent)
        self.assertEqual(server.requests, [])
        waiting = self.spooled()
        self.start_agent("--server", server.url, "--ca-file", certificate)
        self.assert_all_arrived(waiting, server)

    def test_a_watched_job_is_sampled_closely_for_a_while_and_no_other(self):
        server = self.server().start()
        server.answer = "watch 99 20 60\nlater words\nwatch 1 50 1\nwatch 2 x 5\n"
        self.node.job(1)
        self.node.job(2)
        self.start_agent("--server", server.url, pace=("--send-every", "100ms"))
        self.wait(lambda: len(server.batches().times("1")) >= 8, "close samples")
        server.answer = ""
        self.wait(lambda: (times := server.batches().times("1"))[-1] - times[-2] > 0.4, "the end")
        times = server.batches().times("2")
        self.assertGreater(min(b - a for a, b in zip(times, times[1:])), 0.4)

    def test_a_start_and_an_end_are_sent_without_waiting_for_the_minute(self):
        server = self.server().start()
        self.start_agent("--server", server.url, pace=())
        self.node.job(1, user_s=2)
        self.wait(lambda: server.batches().runs("1"), "the start")
        self.node.end(1)
        self.wait(lambda: server.batches().ended("1"), "the end")

    def test_sigkill_at_any_moment(self):
        server = self.server().start()
        self.node.job(1)
        chance, spooled = random.Random(1), set()
        for _ in range(12):
            agent = self.start_agent("--server", server.url,
                                     pace=("--interval", "10ms", "--send-every", "50ms"))
            time.sleep(chance.uniform(0, 0.1))
            if chance.random() < 0.5:  # stored, but not acknowledged
                server.may_answer.clear()
                time.sleep(0.06)
            agent.kill()
            agent.wait()
            server.may_answer.set()
            spooled.update(self.spooled().times("1"))
            for path in sorted(self.spool.glob("*.batch"))[-1:]:  # as if killed while writing
                with open(path, "ab") as file:
                    file.write(path.read_bytes()[:chance.randrange(1, 30)])
        agent = self.start_agent("--server", server.url)
        self.wait(lambda: spooled <= set(server.batches().times("1")), "all that was spooled")
        self.stop(agent)
        self.assertTrue(spooled)
        self.assert_each_once(server.batches(), "1")
        self.assertEqual(len(server.batches().runs("1")), 1)
        self.assertEqual(list(self.spool.glob("*.batch")), [])

    def test_a_full_disk_loses_nothing_while_memory_or_a_server_can_stand_in(self):
        server = self.server().start()
        server.status = 503
        # The log is a pipe, which the limit on files does not touch.
        agent = self.start_agent("--server", server.url,
                                 wrapper=("bash", "-c", 'exec "$@" 2> >(cat >&2)', "bash"))
        self.wait(lambda: self.spooled().blocks, "a sample")
        resource.prlimit(agent.pid, resource.RLIMIT_FSIZE, (50, -1))
        self.node.job(1, user_s=5)
        self.wait(lambda: "wait in memory" in self.log(), "the complaint")
        server.status = 200
        self.wait_for_value(1, "cpu_user", 5, server.batches)
        server.status = 503
        self.node.use(1, 6)
        resource.prlimit(agent.pid, resource.RLIMIT_FSIZE, (-1, -1))
        self.wait_for_value(1, "cpu_user", 6)
        server.status = 200
        self.stop(agent)
        self.assert_each_once(server.batches())
        self.assertEqual(server.batches().values("1", "cpu_user")[0], 0)
        self.assertEqual({note.get("lost_bytes", 0) for note in server.batches().notes}, {0})


class RealServer(AgentTest):
    def serve(self, address="127.0.0.1:0"):
        server = self.enterContext(subprocess.Popen(
            [SONDE, "serve", "--db", self.dir / "served.db", "--listen", address], env=self.env,
            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True))
        self.addCleanup(server.kill)
        return server, server.stdout.readline().split()[-1]

    def cpu_s(self, *source):
        digest = self.json("digest", *source, 1)
        cpu = digest["metrics"]["cpu_user"]
        return cpu["avg"] / 100 * 8 * cpu["coverage"] * digest["job"]["duration_s"]

    def test_both_are_killed_and_the_job_is_there_once_as_from_an_import(self):
        server, url = self.serve()
        agent = self.start_agent("--server", url, pace=("--send-every", "100ms"))
        self.node.job(1, "0-15")
        self.wait(lambda: self.json("jobs", "--server", url)["jobs"], "the job")
        self.sonde("watch", "--server", url, "--interval", "100ms", 1)
        self.wait(lambda: "watch" in self.log(), "the watch")
        server.kill()
        self.wait(lambda: len(self.spooled().times("1")) > 2, "close samples")
        self.node.use(1, 0.5)
        self.wait_for_value(1, "cpu_user", 0.5)
        agent.kill()
        agent.wait()
        copy = shutil.copytree(self.spool, self.dir / "copy")

        self.serve(url.removeprefix("http://").rstrip("/"))
        for spool_again in (False, True):
            if spool_again:  # as if no answer had arrived
                shutil.copytree(copy, self.spool, dirs_exist_ok=True)
            self.stop(self.start_agent("--server", url))
            self.assertEqual(list(self.spool.glob("*.batch")), [])
        self.assertEqual(len(self.json("jobs", "--server", url)["jobs"]), 1)
        self.assertAlmostEqual(self.cpu_s("--server", url), 0.5, delta=0.02)
        self.sonde("import", "--db", "imported.db", copy)
        self.assertAlmostEqual(self.cpu_s("--db", "imported.db"), 0.5, delta=0.02)


class Keeping(AgentTest):
    def test_the_spool_keeps_to_its_bound_and_counts_what_it_drops(self):
        for job in range(12):
            self.node.job(job)
        agent = self.start_agent("--spool-size", "64KiB")
        self.wait(lambda: any(note.get("lost_bytes") for note in self.spooled().notes), "a loss")
        self.stop(agent)
        self.assertLessEqual(sum(path.stat().st_size for path in self.spool.glob("*.batch")), 65536)
        self.assertEqual(self.log().count("drops the oldest"), 1)

    def test_a_clock_that_steps_moves_the_node_and_not_the_job(self):
        shift = self.write("shift", "0")
        self.node.job(1)
        agent = self.start_agent(env={"LD_PRELOAD": str(BUILD / "tests/libset_clock.so"),
                                      "CLOCK_SHIFT_FILE": str(shift)})
        for count, seconds in enumerate([-3600, 86400], 1):
            self.wait(lambda: len(self.spooled().origins("")) == count, "the node's samples")
            os.replace(self.write("next", str(seconds)), shift)
        self.wait(lambda: len(self.spooled().origins("")) == 3, "the node's samples")
        self.stop(agent)
        got = self.spooled()
        self.assertEqual([round((origin - got.origins("")[0]) / 3600e6)
                          for origin in got.origins("")], [0, -1, 24])
        self.assertEqual(len(got.origins("1")), 1)
        self.assertLess(got.runs("1")[0]["duration_s"], 600)
        for job in ("1", None):
            dates = [note["as_of_unix_s"] for note in got.notes if note.get("id") == job]
            self.assertEqual(dates, sorted(set(dates)))

    def run_and_kill(self, *jobs):
        for job in jobs:
            self.node.job(job, user_s=100)
        agent = self.start_agent()
        self.wait(lambda: len(self.spooled().runs()) == len(jobs), "the jobs")
        agent.kill()
        agent.wait()

    def test_a_new_agent_goes_on_with_a_job_and_ends_one_that_is_gone(self):
        self.run_and_kill(1, 2)
        self.node.end(2)
        self.node.use(1, 200)
        self.start_agent()
        self.wait(lambda: self.spooled().ended("2"), "the end")
        got = self.spooled()
        self.assertEqual({run["id"]: run["state"] for run in got.runs()},
                         {"1": "running", "2": "unknown"})
        self.assertEqual((len(got.runs()), len(got.origins("1"))), (2, 2))
        self.assertEqual(set(got.values("1", "cpu_user")), {0})  # no spike from the time away

    def test_a_node_that_restarts_fails_its_jobs(self):
        self.run_and_kill(1)
        self.node.put({"proc/sys/kernel/random/boot_id": "second-boot\n",
                       "proc/stat": "cpu  1 0 1 1 0 0 0 0 0 0\n"})
        shutil.rmtree(self.node.path / "sys/fs/cgroup/system.slice")
        self.start_agent()
        self.node.job(1, user_s=1, SLURM_RESTART_COUNT=1)
        self.wait_for_value(1, "cpu_user", 1)
        self.assertEqual([(run["state"], run["ended"]) for run in self.spooled().runs("1")],
                         [("node_fail", 1), ("running", 0)])
        self.assertEqual(len(self.spooled().origins("")), 2)

    def test_wrong_settings_are_told_at_once(self):
        agent = ["agent", "--spool", self.spool, "--root", self.node.path]
        server = ["--server", self.server().url]
        for wrong in (["agent"], [*agent, "--interval", "soon"], [*agent, "--budget", "0.1"],
                      [*agent, "--spool-size", "10"], [*agent, "--node", ""], [*agent, "word"]):
            self.sonde(*wrong, status=2)
        self.assert_fails([*agent, "--server", "127.0.0.1:1"], "127.0.0.1:1", "address")
        self.assert_fails([*agent, "--server", "http://a:b@127.0.0.1:1"], "password")
        self.assert_fails([*agent, *server, "--token-file", "none"], "none")
        self.assert_fails([*agent, *server, "--token-file", self.write("t", "# x\n")], "no token")
        self.assert_fails([*agent, *server, "--ca-file", "none.pem"], "none.pem")
        self.assert_fails([*agent, "--skip", "sound"], "sound")
        self.assert_fails(["agent", "--spool", self.spool, "--root", self.dir], "root")
        self.assert_fails([*agent, "--spool", self.write("file", "")], "file")
        self.start_agent()
        self.assert_fails(agent, "another agent")
