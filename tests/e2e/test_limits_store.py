"""Parts, records, spools and requests at and past their limits, with little memory to spare."""
import contextlib
import ctypes
import gzip
import os
import resource
import socket
import sqlite3
import struct
import subprocess
import zlib

from agent_support import QUICK, Node
from batches import ZSTD
from server_support import (BLOCK, LAYOUT, Server, counted, eventually, fields, frame, job_batches,
                            sender, signed, varint)
from support import SONDE, SOURCE, SondeTest

KEPT = SOURCE / "tests/store/format-1"
MB = 1 << 20
CHANNEL, SAMPLES, PROGRAM, UNAVAILABLE, END, LAUNCH = 5, 6, 7, 8, 10, 34
DEFINITIONS, PROFILE, TRACE = 17, 18, 19


def cap(memory_mb):
    """For `prefix`. A loop without end meets the second limit."""
    return ["prlimit", f"--data={memory_mb * MB}", "--cpu=20"]


def packed(body):
    room = ctypes.create_string_buffer(len(body) + 100)
    return b"\1" + room[:ZSTD.ZSTD_compress(room, len(room), body, len(body), 1)]


def entry(kind, *numbers, texts=b""):
    return varint(kind) + counted(b"".join(map(signed, numbers)) + texts)


def process(number, size=1, rank=0, world=1):
    return frame(PROFILE, varint(number) + b"\0" + entry(
        5, world, rank, size, 9, 0, 1, 1, 0, 10 ** 9, 0, texts=b"MPICH\0"))


class Capped(SondeTest):
    def digest(self, path, status=0, memory_mb=200):
        """All that it prints."""
        result = subprocess.run([*cap(memory_mb), SONDE, "digest", "--json", path],
                                env=self.env, capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stdout + result.stderr


class Parts(Capped):
    def part(self, *frames, node="n1"):
        header = fields(version=1, run_id="r", node=node, boot_id="b", leads=int(node == "n1"))
        path = self.write(f"a.sonde.parts/{node}.part", "")
        path.write_bytes(b"\x89sonde\r\n" + frame(1, header) + b"".join(frames) + frame(END, b""))
        os.utime(path, (1, 1))  # or it would pass for a running job's
        return path.parent

    def test_what_is_too_large_ends_the_part(self):
        region = entry(1, 60000, 0, texts=b"state\0a\0\0\0")
        for name, frames in {
                "frame": [frame(99, bytes(16 * MB + 1))],
                "block": [frame(SAMPLES, packed(b"\1\0\0" + bytes(11 * MB)))],
                "rows": [frame(SAMPLES, b"\0" + varint(1025) + bytes(1027))],
                "channels": [frame(CHANNEL, fields(channel=1024))],
                "processes": [process(i << 20) for i in range(100)],
                "threads": [frame(TRACE, varint(i) + varint(10 ** 6) + b"\1") for i in range(100)],
                "regions": [frame(DEFINITIONS, varint(i) + b"\0" + region) for i in range(1000)],
        }.items():
            with self.subTest(name):
                self.assertIn("cut or damaged", self.digest(self.part(*frames)))
        self.assertNotIn("cut or damaged", self.digest(self.part(frame(99, bytes(16 * MB)))))

    def test_launches_of_millions_of_ranks_that_left_no_data(self):
        launches = (frame(LAUNCH, fields(key=str(i), size=1 << 24)) for i in range(1000))
        self.digest(self.part(*launches))
        worlds = (process(i, size=1 << 23, world=i) for i in range(100))
        self.assertIn("67,108,864 members", self.digest(self.part(*worlds), memory_mb=400))

    def test_floods_of_names_are_cut_short(self):
        text = self.digest(self.part(
            frame(UNAVAILABLE, b"".join(fields(warning=f"w{i}.") for i in range(1100))),
            *(frame(PROGRAM, fields(name=f"p{i}", user_s=1.0)) for i in range(2000))))
        for words in ("Further warnings", "w900.", "other programs"):
            self.assertIn(words, text)
        self.assertNotIn("w1050.", text)


class Records(Capped):
    def changed(self, script, kept="record"):
        path = self.dir / "a.sonde"
        path.write_bytes((KEPT / kept).read_bytes())
        with contextlib.closing(sqlite3.connect(path)) as record:
            record.executescript(script)
        return path

    def test_tables_that_would_give_more_than_the_file_holds(self):
        rows = "WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 50000) "
        for script, words in (
                ("DROP TABLE warnings; CREATE VIEW warnings AS SELECT 1", "view"),
                ("ALTER TABLE warnings ADD more AS (length(hex(zeroblob(9000000))));", "computed"),
                ("DROP TABLE warnings; CREATE VIRTUAL TABLE warnings USING fts4(text)", "computed"),
                (rows + "INSERT INTO warnings SELECT NULL FROM n;"
                 f"ALTER TABLE warnings ADD more DEFAULT '{'x' * 8000}'", '"warnings"'),
                ("ALTER TABLE blocks RENAME TO old; CREATE TABLE blocks AS " + rows
                 + "SELECT old.* FROM n, old WHERE series = 1", "lacks its key"),
                (f"UPDATE job SET command = hex(zeroblob({16 * MB + 1}))", "too big"),
                ("".join(f"ALTER TABLE job ADD c{i};" for i in range(120)), "columns"),
                ("".join(f"CREATE VIEW v{i} AS SELECT 1;" for i in range(1500)), "no end")):
            with self.subTest(words):
                path = self.changed(f"BEGIN; {script}; COMMIT")
                self.assertIn(words, self.digest(path, status=1))

    def test_pages_that_lead_to_one_another(self):
        """Each of 12 pages has the next as all of its 100 children."""
        path = self.changed("CREATE TABLE room (data); INSERT INTO room VALUES (zeroblob(20000))")
        with contextlib.closing(sqlite3.connect(path)) as record:
            roots = dict(record.execute("SELECT name, rootpage FROM sqlite_master"))
        data = bytearray(path.read_bytes())
        last = len(data) // 1024
        pages = [roots["warnings"], *range(last - 10, last + 1), roots["programs"]]
        for page, child in zip(pages, pages[1:]):
            head = struct.pack(">BHHHBI", 5, 0, 100, 1000, 0, child) + struct.pack(">H", 1000) * 100
            data[(page - 1) * 1024:page * 1024] = (
                head.ljust(1000, b"\0") + struct.pack(">IB", child, 1).ljust(24, b"\0"))
        path.write_bytes(data)
        self.assertIn('damaged in its table "warnings"', self.digest(path, status=1))

    def test_a_node_with_too_many_series(self):
        path = self.changed("""
            WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 2048)
            INSERT INTO series (node, name, scope, kind, quantum)
            SELECT 0, 's' || i, 'job', 'trailing', 1 FROM n""")
        with contextlib.closing(sqlite3.connect(path)) as record, record:
            rows, checksum = record.execute("SELECT * FROM series"), 0
            for row in rows:
                known = {name: it for (name, *_), it in zip(rows.description, row)
                         if it is not None}
                checksum = zlib.crc32(fields(**known) + b"\0", checksum)
            record.execute("UPDATE checksums SET checksum = ? WHERE name = 'series'", [checksum])
        self.assertIn("over 2048 series", self.digest(path, status=1))

    def test_communicators_that_pack_to_nothing(self):
        members = packed(varint(1 << 23) + bytes(1 << 23)).hex()
        path = self.changed("DELETE FROM mpi_communicators;" + "".join(
            f"INSERT INTO mpi_communicators VALUES ({i}, 1, 0, x'{members}');" for i in range(100)),
            "mpi-record")
        self.assertIn("mpi_communicators", self.digest(path, status=1, memory_mb=600))


class Requests(SondeTest):
    def test_each_is_refused_and_the_server_goes_on(self):
        server = Server(self, "store.db", prefix=cap(400))
        channel = counted(fields(name="load", scope="job", kind="trailing", quantum=1.0))
        column = b"\0\0\1" + bytes(1023)
        block = frame(BLOCK, b"7\0\0" + packed(varint(1024) + column + (b"\0" + column) * 1000))
        for path, body, status, words in (
                ("batches", bytes(8 * MB + 1), 413, "at most"),
                ("batches", sender("n1") + frame(LAYOUT, channel * 1000) + block * 1000, 413,
                 "256 MiB"),
                ("batches", sender("n1") + frame(LAYOUT, channel * 1025) + block, 400, "1024"),
                ("write", bytes(16 * MB + 1), 413, "at most"),
                ("records", bytes(64 * MB + 1), 413, "at most"),
                ("records", bytes(64 * MB), 400, "not a record"),
                ("cases/import", b"[" * 500000, 400, ""),
                ("session", bytes(2049), 413, "at most"),
                ("watch", b"x", 413, "at most")):
            with self.subTest(path=path, words=words):
                reply = server.ask(path, body)
                self.assertEqual(reply.status, status, reply.text)
                self.assertIn(words, reply.text)

        reply = server.ask("write", gzip.compress(bytes(MB)) * 1000,
                           headers={"Content-Encoding": "gzip"})
        self.assertEqual((reply.status, "16 MiB" in reply.text), (413, True))
        for head, status in ((b"GET /%s HTTP/1.1\r\n\r\n", b" 414 "),
                             (b"GET / HTTP/1.1\r\nA: %s\r\n\r\n", b" 431 ")):
            with socket.create_connection(server.place.split(":"), 60) as link:
                link.sendall(head % (b"a" * 17000))
                self.assertIn(status, link.recv(100))
        server.deliver(*job_batches("7", 1767225600, 2))
        self.assertEqual([job["id"] for job in server.await_jobs(len)], ["7"])

    def test_token_files(self):
        for text, words in (("#" * MB + "\n", "1 MiB"), ("a" * 1025, "1024"),
                            ("a user " + "b" * 128, "too long"),
                            ("".join(f"{i}\n" for i in range(20001)), "20000 tokens")):
            self.assert_fails(["serve", "--db", "store.db", "--token-file",
                               self.write("tokens", text)], words)


class Spools(SondeTest):
    def test_an_agent_sends_what_it_can_of_a_huge_file_and_reads_no_endless_settings(self):
        node, server = Node(self.dir / "node"), Server(self, "store.db")
        node.put({"etc/slurm/site.conf": "Include site.conf\n" * 1000})
        huge = self.write("spool/0000000000000001.batch", "")
        with open(huge, "wb") as file:
            file.write(b"".join(job_batches("7", 1767225600, 2)))
            file.truncate(1000 * MB)
        with subprocess.Popen([*cap(100), SONDE, "agent", "--root", node.path, *QUICK, "--spool",
                               huge.parent, "--spool-size", "2GB", "--server", server.url],
                              env=self.env, stderr=subprocess.PIPE, text=True) as agent:
            try:
                eventually(lambda: not huge.exists(), "the file to be sent")
            finally:
                agent.terminate()
            self.assertIn("damaged", agent.stderr.read())
        self.assertEqual(agent.returncode, 0)
        self.assertEqual([job["id"] for job in server.await_jobs(len)], ["7"])

    def test_import_refuses_a_huge_file(self):
        with open(self.dir / "1.batch", "wb") as file:
            file.write(sender("n1"))
            file.truncate(1000 * MB)
        result = self.sonde("import", "--db", "store.db", "1.batch", status=1, preexec_fn=lambda: (
            resource.setrlimit(resource.RLIMIT_DATA, (200 * MB,) * 2)))
        self.assertIn("64 MiB", result.stderr)
