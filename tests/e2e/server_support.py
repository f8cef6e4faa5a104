"""A real server on loopback, and batches made as docs/file-formats.md describes them."""
import collections
import http.client
import itertools
import json
import struct
import subprocess
import time
import urllib.parse
import zlib

from support import SONDE, SondeTest

Reply = collections.namedtuple("Reply", "status text headers")
SENDER, LAYOUT, BLOCK, NOTE = 48, 49, 50, 51


def varint(number):
    out = bytearray()
    while number >= 0x80:
        out.append(number & 0x7f | 0x80)
        number >>= 7
    return bytes(out) + bytes([number])


def signed(number):
    return varint(2 * number if number >= 0 else -2 * number - 1)


def counted(data):
    return varint(len(data)) + data


def fields(**values):
    out = b""
    for name, value in values.items():
        kind, data = ((1, value.encode() + b"\0") if isinstance(value, str) else
                      (2, signed(value)) if isinstance(value, int) else
                      (3, struct.pack("<d", value)))
        out += name.encode() + b"\0" + varint(kind) + counted(data)
    return out


def frame(kind, payload):
    head = struct.pack("<II", len(payload), kind)
    return head + struct.pack("<I", zlib.crc32(head + payload)) + payload


def column(values):
    steps = b"".join(signed(after - before) for before, after in zip(values, values[1:]))
    return varint(0) + signed(values[0]) + (varint(1) + steps if steps else b"")


def sender(node, cluster="lab"):
    return frame(SENDER, fields(version=1, cluster=cluster, node=node))


def block(job, origin_s, times_s, **columns):
    """cpu_* columns are counters of percent-seconds, and the others gauges."""
    layout = b"".join(counted(fields(name=name, scope="job" if job else "node", factor=1.0,
                                     kind="counter" if name.startswith("cpu_") else "trailing",
                                     quantum=1.0)) for name in columns)
    body = varint(len(times_s)) + column([round(time_s * 1e6) for time_s in times_s])
    for channel, values in enumerate(columns.values()):
        body += varint(channel) + column([round(value) for value in values])
    return frame(LAYOUT, layout) + frame(
        BLOCK, job.encode() + b"\0" + signed(round(origin_s * 1e6)) + b"\0" + body)


def note(**values):
    return frame(NOTE, fields(**values))


def job_batches(job, start_s, minutes=10, node="n1", cluster="lab", user="alice", ended=True,
                cpu=lambda second: 100, step_s=10, **described):
    """One batch a minute of a job on 4 cores, whose CPU use in percent is a function of time."""
    batches, used = [], 0
    for minute in range(minutes):
        times_s = range(60 * minute + (step_s if minute else 0), 60 * minute + 61, step_s)
        spent = (cpu(second) * step_s if second else 0 for second in times_s)
        totals = list(itertools.accumulate(spent, initial=used))[1:]
        used = totals[-1]
        is_last = ended and minute == minutes - 1
        batches.append(
            sender(node, cluster)
            + block(job, start_s, times_s, cpu_user=totals, cpu_system=[0] * len(totals),
                    memory_used=[2e9] * len(totals))
            + note(source="agent", id=job, user=user, start_unix_s=float(start_s), cores=4.0,
                   duration_s=60.0 * (minute + 1), state="unknown" if is_last else "running",
                   ended=int(is_last), as_of_unix_s=start_s + 60.0 * (minute + 1), **described))
    return batches


def scheduler_note(job, start_s, duration_s, cluster="lab", **described):
    told = {"state": "completed", "user": "alice", "node_list": "n1", "nodes": 1.0, "cpus": 4.0,
            **described}
    return sender("head", cluster) + note(
        source="scheduler", id=job, start_unix_s=float(start_s), duration_s=float(duration_s),
        end_unix_s=float(start_s + duration_s), as_of_unix_s=start_s + duration_s + 1.0, **told)


def eventually(function, what, timeout_s=30):
    """The first true result."""
    deadline = time.monotonic() + timeout_s
    while not (result := function()):
        if time.monotonic() > deadline:
            raise AssertionError(f"timed out waiting for {what}")
        time.sleep(0.05)
    return result


class Server:
    def __init__(self, test, db, *options, listen="127.0.0.1:0", prefix=(), context=None,
                 program=SONDE):
        self.log_path = test.dir / f"server-{time.monotonic_ns()}.log"
        self.context = context
        with open(self.log_path, "w") as log:
            self.process = subprocess.Popen(
                [*prefix, program, "serve", "--db", db, "--listen", listen, *map(str, options)],
                cwd=test.dir, env=test.env, stdout=subprocess.PIPE, stderr=log, text=True)
        test.addCleanup(self.kill)
        self.url = self.process.stdout.readline().strip()
        test.assertTrue(self.url, self.log())
        self.place = urllib.parse.urlsplit(self.url).netloc

    def log(self):
        return self.log_path.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def stop(self):
        self.process.terminate()
        return self.process.wait(30)

    def ask(self, path, body=None, token=None, method=None, headers=None, source=None):
        options = {"timeout": 60, "source_address": source and (source, 0)}
        connection = (http.client.HTTPSConnection(self.place, context=self.context, **options)
                      if self.context else http.client.HTTPConnection(self.place, **options))
        sent = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        try:
            connection.request(method or ("GET" if body is None else "POST"),
                               path if path.startswith("/") else f"/api/v1/{path}", body, sent)
            reply = connection.getresponse()
            return Reply(reply.status, reply.read().decode(errors="replace"), reply.headers)
        finally:
            connection.close()

    def json(self, path, **options):
        reply = self.ask(path, **options)
        assert reply.status == 200, reply
        return json.loads(reply.text)

    def deliver(self, *batches, **options):
        for batch in batches:
            reply = self.ask("batches", batch, **options)
            assert reply.status == 200, reply
        return reply.text

    def jobs(self, query="", **options):
        return self.json(f"jobs?{query}", **options)["jobs"]

    def await_jobs(self, holds, **options):
        """The list of jobs, once it passes that test."""
        return eventually(lambda: holds(jobs := self.jobs(**options)) and jobs, "the list of jobs")


class StoreTest(SondeTest):
    """self.db is an empty store. Every such test must pass on every back end."""

    def setUp(self):
        super().setUp()
        self.db = self.new_db()
        self.now_s = int(time.time())

    def new_db(self):
        return str(self.dir / f"store-{time.monotonic_ns()}.db")

    def serve(self, *options, **more):
        return Server(self, self.db, *options, **more)

    def load(self, *inputs, status=0, **options):
        return self.sonde("import", "--db", self.db, *inputs, status=status, **options)

    def jobs(self, *options):
        return self.json("jobs", "--db", self.db, *options)["jobs"]

    def digest(self, job, *options):
        return self.json("digest", "--db", self.db, job, *options)
