"""The limits on files of rules and on `sonde view`, each tried under a cap on memory."""
import contextlib
import http.client
import json
import os
import resource
import socket
import stat
import struct
import subprocess
import urllib.parse
from pathlib import Path

from support import SONDE, SondeTest, finding_ids
from traces import Clog2, known_trace

MIB = 1 << 20
RULE = "- {id: r%d, when: load > 1%s}\n"


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (256 * MIB, 256 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def repeated(text, times):
    return "[" + ", ".join([text] * times) + "]"


def depth_of(findings):
    return max((1 + depth_of(finding["causes"]) for finding in findings), default=0)


class RuleLimits(SondeTest):
    def check(self, within, beyond, *words):
        """The first file is read, and the second refused in one line that has the words."""
        self.sonde("rules", "--rules", self.write("within.yaml", within), preexec_fn=cap)
        self.write("beyond.yaml", beyond)
        message = self.sonde("rules", "--rules", "beyond.yaml", status=1, preexec_fn=cap).stderr
        self.assertEqual(len(message.splitlines()), 1, message)
        for word in "beyond.yaml", *words:
            self.assertIn(word, message)

    def test_size(self):
        self.check("#" * MIB, "#" * (MIB + 1), "at most 1 MiB")

    def test_nesting(self):
        for opening in "[", "{a: ", "- ", "? ":
            self.check("", opening * (MIB // 4), "nested more than 16 deep")

    def test_rules(self):
        room = 1000 - len(self.json("rules")["rules"])
        self.check("".join(RULE % (i, "") for i in range(room)),
                   "".join(RULE % (i, "") for i in range(room + 1)), "at most 1000 rules")

    def test_lists_and_texts(self):
        self.check(RULE % (0, ", advice: " + repeated("a", 32)),
                   RULE % (0, ", advice: " + repeated("a", 33)), "at most 32 items")
        self.check(RULE % (0, ", advice: " + "a" * 2000),
                   RULE % (0, ", advice: " + "a" * 2001), "1 to 2000 bytes")

    def test_anchors_and_tag_lines(self):
        def anchors(count):
            return "".join(RULE % (i, f", title: &a{i} x") for i in range(count))
        self.check(anchors(256), anchors(257), "at most 256 anchors")
        self.check("", "".join(f"%TAG !t{i}! x\n" for i in range(60000)) + "---\n", "%TAG")

    def test_aliases_cannot_stand_for_more_than_a_file_holds(self):
        def aliased(count):
            case = f"&case {{advice: [&text {'a' * 2000}, {', '.join(['*text'] * 31)}]}}"
            return RULE % (0, f", cases: {case}") + "".join(
                RULE % (i, ", cases: " + repeated("*case", 8)) for i in range(1, count))
        self.check(aliased(2), aliased(900), "aliases", "1 MiB")
        self.check("", "- &a {id: r, when: load > 1, cases: [*a]}", "a case has no key 'id'")

    def test_text_is_not_cut_short_at_a_nul(self):
        self.check("- {id: idle, advice: a}", '- {id: idle, advice: "a\\0b"}', "expected text")

    def test_a_long_chain_of_causes_is_broken(self):
        job = self.table("job.csv", 60, load=2)
        for step in 1, -1:
            rules = self.write("chain.yaml", "".join(
                RULE % (i, f", explains: r{i + step}" if 0 <= i + step < 200 else "")
                for i in range(200)))
            findings = self.json("digest", "--rules", rules, job, preexec_fn=cap)["findings"]
            self.assertEqual(depth_of(findings), 9)
            self.assertEqual(sum(name[1:].isdigit() for name in finding_ids(findings)), 200)


class ViewerLimits(SondeTest):
    @contextlib.contextmanager
    def view(self, trace):
        """Gives the process and its address, and kills it afterwards."""
        (self.dir / "trace.clog2").write_bytes(trace)
        (self.dir / "tmp").mkdir()
        # Each thread's own heap would reserve 64 MiB of the addresses that are capped.
        env = {**self.env, "TMPDIR": str(self.dir / "tmp"), "MALLOC_ARENA_MAX": "1"}
        with subprocess.Popen([SONDE, "view", "trace.clog2"], cwd=self.dir, env=env, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              preexec_fn=cap) as server:
            try:
                yield server, urllib.parse.urlsplit(server.stdout.readline().strip())
            finally:
                server.kill()

    def ask(self, address, path="", method="GET", **options):
        with contextlib.closing(http.client.HTTPConnection(address.netloc, timeout=60)) as client:
            client.request(method, address.path + path, **options)
            reply = client.getresponse()
            return reply.status, reply.read()

    def test_requests(self):
        with self.view(known_trace()) as (_, address):
            self.assertEqual(self.ask(address, "tiles/" + ",".join("0" * 64))[0], 200)
            self.assertEqual(self.ask(address, "tiles/" + ",".join("0" * 65))[0], 404)
            self.assertEqual(self.ask(address, "tiles/" + "9" * 4000)[0], 404)
            self.assertEqual(self.ask(address, "x" * 17000)[0], 414)
            self.assertEqual(self.ask(address, headers={"Cookie": "x" * 17000})[0], 431)
            body = [bytes(MIB)] * 250
            self.assertEqual(self.ask(address, method="POST", body=body)[0], 405)
            self.assertEqual(self.ask(address)[0], 200)

    def test_connections_past_256_wait_their_turn(self):
        with self.view(known_trace()) as (_, address), contextlib.ExitStack() as stack:
            def connect():
                client = socket.create_connection((address.hostname, address.port), timeout=60)
                client.sendall(b"HEAD / HTTP/1.1\r\nHost: localhost\r\n\r\n")
                return stack.enter_context(client)
            clients = [connect() for _ in range(257)]
            for client in clients[:-1]:
                self.assertIn(b" 403 ", client.recv(1000))
            clients[-1].settimeout(0.2)
            self.assertRaises(socket.timeout, clients[-1].recv, 1000)
            clients[0].close()
            clients[-1].settimeout(60)
            self.assertIn(b" 403 ", clients[-1].recv(1000))

    def test_deep_states_are_flattened_and_impossible_times_left_out(self):
        trace = Clog2(["host"])
        for depth in range(300):
            trace.state("deep", 0, depth, 1000 - depth)
        trace.state("late", 0, 53 * 86400, 54 * 86400)
        with self.view(trace.contents()) as (_, address):
            page = self.ask(address)[1].decode()
        timeline = json.loads(page.split('id="data">')[1].split("</script>")[0])["timeline"]
        self.assertEqual((timeline["flattened"], timeline["left_out"]), (300 - 256, 1))

    def test_its_temporary_files_are_private_and_do_not_outlive_a_kill(self):
        trace = Clog2(["host"])
        for step in range(130000):
            trace.add(step, 0, 6, struct.pack(">2i32s", 5001, 0, b"%031d" % step))
        with self.view(trace.contents()) as (server, _):
            files = [link for link in Path(f"/proc/{server.pid}/fd").iterdir()
                     if os.readlink(link).startswith(str(self.dir / "tmp"))]
            self.assertTrue(files)
            self.assertEqual({stat.S_IMODE(link.stat().st_mode) for link in files}, {0o600})
        self.assertEqual(os.listdir(self.dir / "tmp"), [])
