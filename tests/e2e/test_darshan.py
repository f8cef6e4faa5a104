"""Darshan logs: reading, the text of its parsers, writing, and damage."""
import bz2
import csv
import gzip
import io
import itertools
import random
import re
import resource
import struct
import subprocess
import zlib

from darshan_support import BZIP2, LATER, NONE, START, ZLIB, Log, data_lines, values_of
from support import BUILD, CORPUS, SondeTest, needs_corpus

LINKS = BUILD / "lib" / "darshan" / "bin"
MIB = 1 << 20


def full_log(**options):
    log = Log(**options).posix("/scratch/a", 0, written=300, write_s=2.0, last_byte=299)
    log.posix("/scratch/a", 1, read=50).stripes("/scratch/a", (100, 0, 16, 0, -1, b"fast", [4, 9]))
    log.counters("STDIO", 2, "<STDOUT>", 0, [1] + [0] * 13, [0.0] * 15)
    log.trace("/scratch/a", 0, [(0, 100, 10.0, 11.0), (100, 200, 20.0, 21.0)])
    return log.trace("/scratch/a", 1, [], [(0, 50, 30.0, 30.5)])


class DarshanTest(SondeTest):
    def save(self, log, name="a.darshan"):
        (self.dir / name).write_bytes(log if isinstance(log, bytes) else log.bytes())
        return name

    def text(self, path, *options):
        return self.sonde("export", path, "--to", "darshan-text", *options,
                          env={"TZ": "UTC"}).stdout

    def tool(self, name, *arguments, status=0):
        result = subprocess.run([LINKS / name, *arguments], cwd=self.dir, capture_output=True,
                                text=True, env={**self.env, "TZ": "UTC"}, timeout=120)
        self.assertEqual(result.returncode, status, result.stderr)
        return result

    def digest_words(self, log):
        return " ".join(self.sonde("digest", self.save(log)).stdout.split())


class Reading(DarshanTest):
    def test_every_format_order_and_compression_gives_the_same_records(self):
        expected = self.text(self.save(full_log()))
        self.assertEqual(values_of(expected)["/scratch/a", 0]["POSIX_BYTES_WRITTEN"], "300")
        self.assertIn("LUSTRE_COMP1_OST_ID_1\t9\t/scratch/a\t/scratch\tlustre\n", expected)
        for version, order, compression in itertools.product(LATER, "<>", (ZLIB, BZIP2, NONE)):
            with self.subTest(version=version, order=order, compression=compression):
                text = self.text(self.save(
                    full_log(version=version, order=order, compression=compression)))
                self.assertEqual(data_lines(text), data_lines(expected))
                self.assertIn("# run time: 100.0000\n# metadata: lib_ver = 3.5.0\n"
                              "# metadata: h = a=b\n", text)

    def test_the_job_is_described_and_no_cores_are_claimed(self):
        job = self.json("digest", self.save(full_log()))["job"]
        self.assertEqual((job["id"], job["command"], job["duration_s"], job["start"], job["cores"]),
                         ("81", "./app -n 1", 100, "2023-11-14T22:13:20Z", None))

    def test_an_empty_command_line_and_more_bytes_in_mpi_io_than_in_posix(self):
        log = Log(text="").posix("/a", written=10)
        log.counters("MPI-IO", 3, "/a", 0, [1] * 15 + [1000] + [0] * 35, [0.0] * 17)
        self.assertIsNone(self.json("digest", self.save(log))["job"]["command"])

    def test_a_log_may_be_gzipped(self):
        plain = self.text(self.save(full_log()))
        self.assertEqual(self.text(self.save(gzip.compress(full_log().bytes()))), plain)

    def test_old_posix_records_keep_their_times_and_variances_in_either_order(self):
        for order, (version, integers, doubles) in itertools.product(
                "<>", ((3, 64, 17), (2, 64, 15), (1, 68, 15))):
            log = Log("3.10", order).counters("POSIX", version, "/a", -1,
                                              [7, 8] + [0] * (integers - 3) + [9],
                                              [1.0 + i for i in range(doubles)])
            record = values_of(self.text(self.save(log)))["/a", -1]
            wanted = {"OPENS": 7, "FILENOS": -1, "READS": 8, "RENAMED_FROM": 0,
                      "SLOWEST_RANK_BYTES": 9, "F_META_TIME": doubles - 6,
                      "F_OPEN_END_TIMESTAMP": 5 if version == 3 else -1,
                      "F_VARIANCE_RANK_BYTES": doubles}
            self.assertEqual({name: float(record[f"POSIX_{name}"]) for name in wanted}, wanted)

    def test_unused_lustre_components_are_left_out(self):
        log = Log().stripes("/a", (100, 0, 16, 0, 500, b"", [3]), (-1, 0, 0, 0, 0, b"", []))
        record = values_of(self.text(self.save(log)), "LUSTRE")["/a", -1]
        self.assertEqual((record["LUSTRE_NUM_COMPONENTS"], record["LUSTRE_COMP1_FLAGS"]),
                         ("1", "init"))

    def test_skipped_and_truncated_modules_are_named(self):
        log = full_log(version="3.21").add("APMPI", 1, "mpi", 0, b"?")
        log.add("MPI-IO", 9, "/scratch/a", 0, b"?").partial.append("STDIO")
        words = self.digest_words(log)
        self.assertRegex(words, r"truncated[^.]*STDIO")
        self.assertRegex(words, r"skipped: MPI-IO \(version 9\), APMPI\.")

    def test_names_cannot_reach_the_terminal_or_shift_columns(self):
        text = self.text(self.save(Log(text="a\x1b[2J\next4\t/").posix("/x\ty\n\x1b[31m")))
        self.assertNotIn("\x1b", text)
        self.assertEqual(len(values_of(text)), 1)


class Series(DarshanTest):
    def series(self, log):
        """Each metric as a list of (time, value)."""
        table = self.sonde("export", self.save(log), "--to", "csv").stdout
        rows = list(csv.DictReader(io.StringIO(table)))
        return {name: [(float(row["time"]), float(row[name])) for row in rows if row[name]]
                for name in rows[0] if name.startswith("io_")}

    def test_heat_adds_posix_and_stdio_but_not_mpi_io(self):
        log = Log(seconds=30).heat("POSIX", 0, 10, [100, 0, 0], [0, 0, 70])
        log.heat("POSIX", 1, 10, [100, 0, 0]).heat("STDIO", 0, 10, [0, 50, 0])
        series = self.series(log.heat("MPIIO", 0, 10, [999, 999, 999]))
        self.assertEqual(series, {"io_write": [(0, 20), (10, 5), (20, 0)],
                                  "io_read": [(0, 0), (10, 0), (20, 7)]})

    def test_a_trace_gives_rates_and_the_share_of_all_ranks_time(self):
        series = self.series(full_log())
        for name, total in (("io_write", 300), ("io_read", 50), ("io_time", 100 * 2.5 / 2)):
            self.assertAlmostEqual(sum(value for _, value in series[name]) * 0.1, total, delta=0.01)
        busy = [time for time, value in series["io_time"] if value > 0.01]
        self.assertEqual((busy[0], busy[-1]), (10, 30.4))
        self.assertAlmostEqual(max(value for _, value in series["io_time"]), 50)

    def test_time_in_mpi_io_and_in_the_posix_calls_under_it_counts_once(self):
        log = Log(ranks=1).trace("/a", 0, [(0, 9, 10.0, 20.0)])
        log.trace("/a", 0, [(0, 9, 5.0, 25.0)], module="DXT_MPIIO", version=2)
        self.assertAlmostEqual(self.json("digest", self.save(log))["metrics"]["io_time"]["avg"], 20,
                               delta=0.01)

    def test_there_is_no_timeline_without_a_whole_heat_map_or_trace(self):
        partial = full_log()
        partial.partial.append("DXT_POSIX")
        for log in (Log().posix("/a", written=9), partial, full_log().posix("/b", written=MIB)):
            self.assertFalse(self.json("digest", self.save(log)).get("metrics"))


class Parsers(DarshanTest):
    def test_a_partial_module_stops_the_listing_unless_it_is_asked_for(self):
        log = full_log()
        log.partial.append("STDIO")
        result = self.tool("darshan-parser", self.save(log), status=1)
        self.assertIn("STDIO module contains incomplete data", result.stderr)
        self.assertEqual(len(values_of(result.stdout)), 2)
        self.assertFalse(values_of(result.stdout, "STDIO"))
        text = self.tool("darshan-parser", "--show-incomplete", "a.darshan").stdout
        self.assertEqual(text, self.text("a.darshan"))
        self.assertIn("# *WARNING*: The STDIO module contains incomplete data!", text)

    def test_all_gives_the_four_listings(self):
        text = self.tool("darshan-parser", "--all", self.save(full_log())).stdout
        for line in ("total_POSIX_OPENS: 2", "# shared: 1 350 299", "# read_write: 1 350 299",
                     "# agg_time_by_slowest: 2.000000 # seconds"):
            self.assertIn(line, text.splitlines())
        self.assertIn("POSIX\t1\t1000\tPOSIX_BYTES_READ\t50\t/scratch/a\t/scratch\tlustre", text)

    def test_a_trace_lists_targets_and_threads(self):
        log = Log().stripes("/a", (100, 0, 0, 0, -1, b"", [4, 9, 2]))
        log.trace("/a", 1, [(150, 100, 1.0, 2.0, 77)], [(0, 1, 3.0, 4.0, 78)], version=2)
        text = self.tool("darshan-dxt-parser", self.save(log)).stdout
        self.assertIn("# DXT, number of threads: 2\n", text)
        self.assertEqual([" ".join(line.split()) for line in data_lines(text)],
                         ["X_POSIX 1 write 0 150 100 1.0000 2.0000 [9] [2] 77",
                          "X_POSIX 1 read 0 0 1 3.0000 4.0000 [4] 78"])

    def test_wrong_usage_and_other_files(self):
        self.tool("darshan-parser", status=2)
        self.tool("darshan-dxt-parser", "--total", self.save(full_log()), status=2)
        result = self.tool("darshan-parser", self.write("notes", "hello\n"), status=1)
        self.assertIn("not a Darshan log", result.stderr)


class Writing(DarshanTest):
    def test_an_old_log_becomes_a_new_one_with_the_same_records(self):
        old = full_log(version="3.21", order=">", compression=BZIP2).heat("POSIX", 0, 50, [300, 0])
        old.partial.append("STDIO")
        self.sonde("export", self.save(old), "--to", "darshan", "-o", "new.darshan")
        text = self.text("new.darshan")
        self.assertEqual(data_lines(text), data_lines(self.text("a.darshan")))
        for part in ("version: 3.41\n", "# run time: 100.0000\n", f"# start_time: {START}\n",
                     "STDIO module contains incomplete data"):
            self.assertIn(part, text)

    def test_reduce_merges_only_the_files_that_all_ranks_opened(self):
        log = Log(ranks=3).posix("/some", 0, read=1).posix("/some", 2, read=1)
        for rank, (written, write_s) in enumerate(((10, 2.0), (40, 6.0), (10, 1.0))):
            log.posix("/all", rank, written=written, write_s=write_s, last_byte=written)
        records = values_of(self.text(self.save(log), "--reduce"))
        self.assertEqual(set(records), {("/some", 0), ("/some", 2), ("/all", -1)})
        wanted = {"BYTES_WRITTEN": 60, "MAX_BYTE_WRITTEN": 40, "FASTEST_RANK": 2, "SLOWEST_RANK": 1,
                  "SLOWEST_RANK_BYTES": 40, "F_SLOWEST_RANK_TIME": 6, "F_WRITE_TIME": 9,
                  "F_VARIANCE_RANK_TIME": 4.666667, "F_VARIANCE_RANK_BYTES": 200}
        self.assertEqual({name: float(records["/all", -1][f"POSIX_{name}"]) for name in wanted},
                         wanted)

    def test_a_job_without_file_records_is_refused(self):
        table = self.table("job.csv", 5, cpu_user=50)
        self.assert_fails(["export", table, "--to", "darshan", "-o", "out"], "no file records")
        self.assertFalse((self.dir / "out").exists())
        self.sonde("export", table, "--to", "csv", "--reduce", status=2)


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (256 * MIB, 256 * MIB))


class Damage(DarshanTest):
    def run_capped(self, log, status):
        # The address sanitizer reserves terabytes of address space.
        sanitized = "SONDE_SANITIZE:STRING=address" in (BUILD / "CMakeCache.txt").read_text()
        result = self.sonde("export", self.save(log), "--to", "darshan-text", status=status,
                            preexec_fn=None if sanitized else cap_memory, errors="replace")
        self.assertIn(result.returncode, (0, 1), result.stderr)
        self.assertNotIn("out of memory", result.stderr)
        if result.returncode:
            self.assertEqual((len(result.stderr.splitlines()), result.stdout), (1, ""))
            self.assertIn("a.darshan", result.stderr)
        return result

    def refused(self, log, words):
        self.assertIn(words, self.run_capped(log, 1).stderr)

    def test_a_log_cut_anywhere(self):
        whole = full_log().bytes()
        for length in [*range(5, 1328, 111), *range(1328, len(whole), 13), len(whole) - 1]:
            self.refused(whole[:length], "cut short")

    def test_a_changed_byte_in_compressed_data_is_never_misread(self):
        for compression in (ZLIB, BZIP2):
            whole = full_log(compression=compression).bytes()
            expected = self.text(self.save(whole))
            for at in range(1328, len(whole), 11):
                result = self.run_capped(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:], None)
                self.assertIn(result.stdout, ("", expected))

    def test_absurd_numbers_anywhere_end_cleanly(self):
        whole = full_log(compression=NONE).heat("POSIX", 0, 50, [300, 0]).bytes()
        generator, refusals = random.Random(1), 0
        for _ in range(200):
            at = generator.choice([generator.randrange(300), len(whole) - generator.randrange(900)])
            value = generator.choice([-1, -2**63, 2**63 - 1, 2**31, 2**40, 0])
            refusals += self.run_capped(whole[:at] + struct.pack("<q", value) + whole[at + 8:],
                                        None).returncode
        self.assertGreater(refusals, 20)

    def test_a_bad_header(self):
        whole = full_log().bytes()
        for at, data, words in ((0, b"3.99", "format '3.99'"), (0, b"2.06", "format '2.06'"),
                                (8, b"x", "header is damaged"), (16, b"\7", "header is damaged"),
                                (64, whole[32:40], "overlap"), (64, bytes(8), "overlap"),
                                (72, struct.pack("<Q", 2**64 - 8), "limit")):
            self.refused(whole[:at] + data + whole[at + len(data):], words)

    def test_huge_counts(self):
        log = Log()
        for module, version, body, words in (
                ("HEATMAP", 1, log.pack("dq16x", 1, 2**40), "bins"),
                ("HEATMAP", 1, log.pack("dq16x", 0, 0), "bins of 0 s"),
                ("LUSTRE", 2, log.pack("qq", 2**40, 0), "components"),
                ("LUSTRE", 1, log.pack("5q", 1, 1, 0, 1, -5), "stripes"),
                ("DXT_POSIX", 1, log.pack("72xqq", 2**62, 2**62), "number of operations"),
                ("POSIX", 4, bytes(100), "middle of a record")):
            self.refused(Log().add(module, version, "/a", 0, body), words)
        self.refused(Log(ranks=2**40), "processes")
        self.refused(Log().posix("/a", rank=2), "rank 2")
        self.refused(Log().posix("/a", write_s=float("nan")), "not a number")
        self.refused(Log().posix("/" + "a" * 20000), "name is longer")
        self.refused(Log(text="a" * 5000), "longer than 4096")

    def test_decompression_bombs(self):
        record = struct.pack("<Qq", 1000, 0) + bytes(688)
        for compression, compress in ((ZLIB, zlib.compress), (BZIP2, bz2.compress)):
            for piece, words in ((bytes(MIB), "table of names"), (record * 1500, "expands past")):
                log = Log(compression=compression).posix("/a")
                self.refused(log.stored("POSIX", 4, compress(piece) * 2000), words)
        header = Log().bytes()[:64] + struct.pack("<QQ", 5000, 1000 * MIB)
        self.refused(gzip.compress(header) + gzip.compress(bytes(MIB)) * 1001, "gunzip it")


@needs_corpus
class Corpus(DarshanTest):
    """Compares with what Darshan's own parsers printed."""

    UNREAD = ("APMPI", "DFS", "DAOS")
    FIGURES = re.compile(r"#<module>|# (\*{9}|\S+ module|mount entry|DXT,|Module  |no module data)"
                         r"|#\t\[Component|# [a-z][a-z_ ]*: (?!$)|# exe:|# \*WARNING\*: The")
    EXPLANATIONS = re.compile(r"# \S+ module log format|# description")

    def figures(self, text, log):
        """The lines that hold data, less the values that Darshan's reader is known to misread."""
        head, *modules = re.split(r"(?m)^(?=# \*+\n# \S+ module data$)", text)
        misread = ["$^"]
        if "# POSIX module:" in head and re.search(r"# POSIX module: .*ver=3", head):
            misread.append("POSIX_F_VARIANCE")
        if "ppc64" in log.name and not re.search(r"# POSIX module: .*ver=4", head):
            misread.append(r"POSIX_F_(META|MAX_READ|MAX_WRITE)_TIME|total_POSIX_MAX_\w+_TIME_SIZE")
        wrong = re.compile("|".join(misread))
        kept = [part for part in modules if part.split()[3] not in self.UNREAD]
        lines = [line for line in "".join([head, *kept]).splitlines() if line and (
            line[0] != "#" or self.FIGURES.match(line) and not self.EXPLANATIONS.match(line))]
        return [line for line in lines if not wrong.search(line)] if misread[1:] else lines

    def compare(self, kind, produce):
        listings = sorted(CORPUS.glob(f"darshan/expected/*.{kind}.txt.zst"))
        self.assertTrue(listings)
        for listing in listings:
            log = CORPUS / "darshan" / listing.name.replace(f".{kind}.txt.zst", ".darshan")
            expected = subprocess.run(["zstd", "-dc", listing], capture_output=True, text=True,
                                      check=True).stdout
            with self.subTest(log=log.name):
                for ours, theirs in itertools.zip_longest(self.figures(produce(log), log),
                                                          self.figures(expected, log)):
                    if ours != theirs:
                        self.assertEqual(ours, theirs)

    def test_counters(self):
        self.compare("parser", self.text)

    def test_summaries(self):
        for kind in ("total", "file", "perf"):
            self.compare(kind, lambda log: self.tool(
                "darshan-parser", f"--{kind}", "--show-incomplete", log).stdout)

    def test_traces(self):
        self.compare("dxt", lambda log: self.tool("darshan-dxt-parser", log).stdout)

    def test_every_log_has_a_digest_and_survives_being_written(self):
        for log in sorted(CORPUS.glob("darshan/*.darshan")):
            with self.subTest(log=log.name):
                self.assertGreater(self.json("digest", log)["job"]["duration_s"], 0)
                self.sonde("export", log, "--to", "darshan", "-o", "new.darshan")
                for tool in ("darshan-parser", "darshan-dxt-parser"):
                    old, new = (data_lines(self.tool(tool, "--show-incomplete", path).stdout)
                                for path in (log, "new.darshan"))
                    self.assertTrue(old == new)
