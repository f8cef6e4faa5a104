"""Input past each stated limit of the readers, under a cap on memory and on CPU time."""
import gzip
import json
import resource
import signal
import struct

from darshan_support import Log
from support import BUILD, SondeTest
from traces import Clog2

MIB = 1 << 20
SADF = "# hostname;interval;timestamp;"
MOMENT = "2024-03-01 10:00:00 UTC"
META = {"jobId": 1, "resources": [{"hostname": "n1"}]}
SACCT_JSON = '{"jobs": [{"association": 1, "job_id": 8, "x": '
JOB = ("JobId=2 UserId=ann(5) Name=a JobState=COMPLETED Partition=p StartTime=100 EndTime=160 "
       "NodeList=n1 ProcCnt=2 WorkDir=/a")


def cap():
    # The address sanitizer reserves terabytes of address space.
    if "SONDE_SANITIZE:STRING=address" not in (BUILD / "CMakeCache.txt").read_text():
        resource.setrlimit(resource.RLIMIT_AS, (400 * MIB, 400 * MIB))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def numbered(pattern, count):
    return "".join(map(pattern.format, range(count)))


def bomb(start, piece, mebibytes):
    """Gzip's members may follow each other, so only one need be compressed."""
    return gzip.compress(start) + gzip.compress(piece * (MIB // len(piece))) * mebibytes


def archive(**series):
    return json.dumps({"m": {"node": {"timestep": 60, "series": [{"data": [1], **series}]}}})


class LimitTest(SondeTest):
    def save(self, contents, name="input"):
        (self.dir / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return name

    def capped(self, *arguments, **options):
        return self.sonde(*arguments, preexec_fn=cap, **options)

    def refused(self, *cases):
        """Each case is a file's contents, and the words that name its limit."""
        for contents, words in cases:
            with self.subTest(words, start=contents[:50]):
                self.assert_one_line(self.capped("digest", self.save(contents), status=1), words)

    def assert_one_line(self, result, words):
        self.assertEqual((len(result.stderr.splitlines()), result.stdout), (1, ""), result.stderr)
        self.assertIn(words, result.stderr)


class Files(LimitTest):
    def test_gzip(self):
        words = "limit of 64 MiB plus 200 times its size"
        clog2 = Clog2(["n1"]).contents()
        self.refused((bomb(b"time,load\n0,1\n", b" " * 63 + b"\n", 1000), words),
                     (bomb(b'{"m": {"series": ', b" ", 1000), words),
                     (bomb(clog2, b"\0", 1000), words))

    def test_folders(self):
        self.write("a/" * 34 + "job.csv", "time,load\n0,1\n")
        self.assert_one_line(self.capped("digest", "a", status=1), "nested more than 32 deep")


class Series(LimitTest):
    def test_tables(self):
        self.refused(
            ("time,load\n0," + "1" * 2 * MIB, "limit of 1 MiB"),
            ('time,load\n0,1\n1,"' + "line\n" * 300_000, "limit of 1 MiB"),
            ("time" + ",x" * 2000 + "\n", "limit of 2000 columns"),
            ("time," + "a_" * 400_000 + "\n0,1\n", "limit of 1024 bytes"),
            ("time,load\n" + "\n" * MIB + "0,1\n", "limit of 128 KiB"),
            ("\n" * 8 * MIB + "time,load\n0,1\n", "needs a header"),
            ("time,node,load\n0," + "n" * 256 + ",1\n", "limit of 255 bytes"),
            ("time,node,load\n" + numbered("0,n{},1\n", 200_001), "limit of 200000 nodes"),
            ("time,device,x\n" + numbered("0,{},1\n", 8193), "limit of 8192 series"))

    def test_empty_rows_are_not_held(self):
        rows = self.save("time,load\n0,1\n" + ("," * 63 + "\n") * 300_000 + "60,3\n")
        self.assertEqual(self.json("digest", rows, preexec_fn=cap)["job"]["duration_s"], 120)

    def test_sadf(self):
        self.refused(
            (SADF + "x;" * 200, "limit of 128 columns"),
            (f"{SADF}x\n{'n' * 256};1;{MOMENT};1\n", "limit of 255 bytes"),
            (f"{SADF}CPU;%user\nn;1;{MOMENT};8192;1\n", "limit of 8192 CPUs"),
            (f"{SADF}DEV;x\nn;1;{MOMENT};{'d' * 4097};1\n", "limit of 4096 bytes"),
            (f"{SADF}x\n" + numbered("n{0};1;2e9;1\nn{0};-1;2e9;LINUX-RESTART\n", 200_001),
             "limit of 200000 nodes"))

    def test_line_protocol(self):
        first = "m,host=n x=1 1\n"
        self.refused(
            (first + "m,host=n" + numbered(",t{}=1", 64) + " x=1 2\n", "more than 64 tags"),
            (first + "m,host=n x=1" + numbered(",f{}=1", 1024) + " 2\n", "more than 1024 fields"),
            (first + "m" * 900_000 + ",host=n x=1" + numbered(",f{}=1", 1000) + " 2\n",
             "limit of 1024 bytes"),
            (first + f"m,host=n,device={'d' * 4097} x=1 2\n", "limit of 4096 bytes"),
            (first + f"m,host={'n' * 256} x=1 2\n", "limit of 255 bytes"),
            (first + 'm,host=n x="' + "\n" * 2000, "limit of 1000 lines"),
            (numbered("m,host=n f{}=1 1\n", 8193), "limit of 8192 series"))

    def test_llio(self):
        head = "Meta SharedTmp NodeTotal Count Time(us)\n"
        self.refused((head + "x" * 1025, "limit of 1024 bytes"),
                     (head + "Node ID 1\n" * 200_001, "limit of 200000 nodes"))

    def test_clustercockpit(self):
        self.refused(
            ('{"jobId": ' + "[" * MIB, "limit of 32"),
            ('{"series": ' + "[" * MIB, "limit of 32"),
            ('{"jobId": [' + "0," * 5_000_000 + "0]}", "limit of 4194304 values"),
            ('{"jobId": "' + "a" * 65 * MIB, "limit of 64 MiB"),
            ('{"series": "' + "a" * 9 * MIB, "limit of 8 MiB"),
            ('{"series": {' + numbered('"s{}": {{}},', 2001), "limit of 2000 metrics"),
            (json.dumps({**META, "resources": [{"hostname": "n" * 256}]}), "limit of 255 bytes"),
            (archive(hostname="n" * 5000), "limit of 255 bytes"),
            (archive(hostname="n").replace('"m"', f'"{"m" * 1025}"'), "limit of 1024 bytes"))

    def test_many_short_series_beside_a_long_one(self):
        series = [{"hostname": "n", "data": [1]}] * 100_000
        series.append({"hostname": "n", "data": [1] * 200_000})
        data = self.save(json.dumps({"m": {"core": {"timestep": 1, "series": series}}}))
        self.assertEqual(self.json("digest", data, preexec_fn=cap)["job"]["duration_s"], 200_000)


class Accounts(LimitTest):
    def imported(self, contents):
        result = self.capped("import", "--db", "jobs.db", self.save(contents), status=None)
        self.assertIn(result.returncode, (0, 1), result.stderr)
        return result.stderr

    def test_json(self):
        self.refused((SACCT_JSON + "[" * MIB, "limit of 32"),
                     (SACCT_JSON + '"' + "a" * 9 * MIB, "limit of 8 MiB"))

    def test_lines(self):
        self.refused(("JobID|State\n1|" + "x" * 2 * MIB, "limit of 1 MiB"),
                     ("job_id,state\n1" + ",x" * 2000, "limit of 2000 columns"))

    def test_texts_of_many_lines(self):
        self.assertIn("limit of 1 MiB or 1000 lines", self.imported(JOB + "\nx" * 500_000))
        listing = "JobID|JobName|State\n" + ("1|a" + "\n" * 60_000) * 20
        self.assertIn("the row has 2 cells", self.imported(listing))

    def test_steps(self):
        head = "JobID|State|NodeList\n1|CD|n[1-9]\n"
        self.assertIn("limit of 1048576 steps", self.imported(head + "1.0||\n" * (MIB + 1)))
        nodes = ",".join(["n" * 200] * 1000)
        self.assertIn("limit of 16 MiB", self.imported(head + numbered(f"1.0||{nodes}{{}}\n", 90)))

    def test_clusters(self):
        job = self.table("job.csv", 3, load=1)
        node = "NodeName=n{0} Sockets=1 CoresPerSocket=1 Partitions="
        for contents, words in (
                ("partitions: " + "[" * MIB, "limit of 32"),
                ("partitions: [" + "a," * MIB, "limit of 64000 keys and values"),
                ("partitions:\n" + numbered("- name: p{}\n", 1001), "limit of 1000 partitions"),
                (numbered("PartitionName=p{}\n", 1001), "limit of 1000 partitions"),
                (numbered(node + "p{0}\n", 1001), "limit of 1000 partitions"),
                (json.dumps({"subClusters": [{}] * 1001}), "limit of 1000 partitions"),
                (numbered(node + "p\n", 200_001), "limit of 200000 nodes")):
            with self.subTest(words, start=contents[:50]):
                env = {"SONDE_CLUSTER": self.save(contents)}
                self.assert_one_line(self.capped("digest", job, status=1, env=env), words)


class Binary(LimitTest):
    """test_darshan.py has the counts and the compression within Darshan's records."""

    def test_darshan(self):
        self.refused((Log(ranks=2**24 + 1).bytes(), "limit is 16777216"))
        largest = self.save(Log(ranks=2**24).posix("/a", 2**24 - 1, written=9).bytes())
        self.assertIn("/a", self.capped("io", largest).stdout)

    def test_clog2(self):
        trace = Clog2(["n1"])
        trace.state("a", 0, 0, 1)
        whole = trace.contents()
        trace.ranks = MIB
        for number in range(2, 40):
            trace.add(0, 0, 9, struct.pack(">5id20x", 100, number, MIB - 1, 0, number, 0))
        self.refused(
            (whole.replace(b"world_size=\x001\0", b"world_size=\x001048577\0"), "1 to 1048576"),
            (whole.replace(b"block_size=\x0065536", b"block_size=\x00999999999"), "to 67108864"),
            (trace.contents(), "more than 33554432 members"))

    def test_events_inside_one_call(self):
        trace = Clog2(["n1"])
        trace.state("MPI_Recv", 0, 0, 2)
        trace.records[-1] = (1, struct.pack(">d4i", 1, 0, 0, 0, 1))  # the block ends instead
        block = struct.pack(">d6i", 1, 0, 0, 0, 5, 5000, 0) * 2047 + trace.records[-1][1] + bytes(8)
        self.refused((trace.contents()[:-4] + block * 1025, "more than 2097152 events"))

    def test_states_nested_too_deeply_are_ended(self):
        trace = Clog2(["n1"])
        for level in range(1025):
            trace.state("a", 0, level, 3000 - level)
        digest = self.capped("digest", self.save(trace.contents())).stdout
        self.assertIn("nested too deeply", digest)

    def test_an_otf2_anchor_that_claims_millions_of_properties(self):
        trace = Clog2(["n1"])
        trace.state("a", 0, 0, 1)
        self.sonde("export", self.save(trace.contents()), "--to", "otf2", "-o", "t.otf2")
        anchor = bytearray((self.dir / "t.otf2").read_bytes())
        struct.pack_into("<I", anchor, anchor.index(b"\0", anchor.index(b"Sonde ")) + 2, 2**29)
        self.assert_one_line(self.sonde("digest", self.save(anchor, "t.otf2"), status=1), "damaged")

    def test_an_otf2_export_clears_what_a_killed_one_left(self):
        trace = Clog2(["n1"])
        for second in range(1000):
            trace.state("a", 0, second, second + 0.5)
        export = "export", self.save(trace.contents()), "--to", "otf2", "-o", "out"
        self.sonde(*export, status=-signal.SIGXFSZ, preexec_fn=lambda: (
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))))
        left, = (self.dir / "out").iterdir()
        self.assertEqual(left.stat().st_mode & 0o77, 0)
        self.sonde(*export)
        self.assertEqual(sorted(path.name for path in (self.dir / "out").iterdir()),
                         ["traces", "traces.def", "traces.otf2"])

    def test_slog2(self):
        header = struct.pack(">H10s12x" + "qi" * 5, 10, b"SLOG 2.0.6", *[0, 2**30] * 5)
        self.refused((header.ljust(108, b"\0"), "limit is 67108864"))
