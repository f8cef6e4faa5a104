"""Other tools' traces: read as their own tools list them, written back, and cut or damaged."""
import collections
import json
import random
import re
import shutil
import subprocess

from hosts import needs_programs
from support import CORPUS, SondeTest, needs_corpus

TRACES = CORPUS / "traces"
# MPE's marks of its own work, which are no part of the program.
INTERNAL = ("MPE_", "CLOG_")


class Listing:
    """The lengths of the spans of each name, and the bytes of each message that was sent."""

    def __init__(self, trace):
        self.spans, self.sent = collections.defaultdict(list), []
        self.open = collections.defaultdict(list)
        text = subprocess.run(["zstd", "-dc", TRACES / "expected" / f"{trace.name}.txt.zst"],
                              capture_output=True, check=True).stdout.decode("latin-1")
        getattr(self, "read_" + (trace.suffix[1:] or "otf2"))(text)

    def mark(self, thread, name, time_s, enters):
        if enters:
            self.open[thread, name].append(time_s)
        elif self.open[thread, name]:
            self.spans[name].append(time_s - self.open[thread, name].pop())

    def read_clog2(self, text):
        # A log that was never finished lacks the definitions of MPE's own states.
        defined = re.findall(r"s_et=(\d+) e_et=(\d+) .* name=(.*?) fmt=", text) or [
            (140, 141, "MPI_Irecv"), (144, 145, "MPI_Isend"), (212, 213, "MPI_Waitall")]
        states = {int(event): (name, enters) for start, end, name in defined
                  for event, enters in ((start, True), (end, False))}
        for time, thread, event in re.findall(r"ts=(\S+) (.*) type=(?:bare|cago) et=(\d+)", text):
            if int(event) in states:
                name, enters = states[int(event)]
                self.mark(thread, name, float(time), enters)
        self.sent = [int(size) for size in re.findall(r"et=send .* rank=\d+ .* sz=(\d+)", text)]

    def read_clog(self, text):
        states = {int(event): (name, enters) for start, end, name in re.findall(
            r"startetype=(\d+), endetype=(\d+),.* description=(User.*) \]", text)
            for event, enters in ((start, True), (end, False))}
        for time, rank, event in re.findall(
                r"timestamp=(\S+),.* taskID=(\d+) \]\nRecRaw\[ etype=(\d+)", text):
            if int(event) in states:
                name, enters = states[int(event)]
                self.mark(rank, name, float(time), enters)
        self.sent = [int(size) for size in re.findall(r"etype=-101,.* msg_size=(\d+)", text)]

    def read_slog2(self, text):
        for start, end, name, shape, rest in re.findall(
                r"Primitive\[ infobox\[ TimeBBox\((\S+),(\S+)\) .*? name=(.*?), topo=(\w+)(.*)",
                text):
            if shape == "Arrow":
                self.sent.append(int(re.search(r"msg_size=(\d+)", rest)[1]))
            elif shape == "State" and name.startswith(("MPI_", "User", "outer", "inner")):
                self.spans[name].append(float(end) - float(start))

    def read_otf2(self, text):
        ticks_per_s = int(re.search(r"Ticks per Seconds: (\d+)", text)[1])
        origin = int(re.search(r"^ENTER +\d+ +(\d+)", text, re.M)[1])
        for kind, thread, ticks, name in re.findall(
                r'^(ENTER|LEAVE) +(\d+) +(\d+) +Region: "(MPI_\w+)"', text, re.M):
            self.mark(thread, name, (int(ticks) - origin) / ticks_per_s, kind == "ENTER")
        self.sent = [int(size) for size in re.findall(
            r"^MPI_I?SEND +\d+ +\d+ +Receiver: \d{1,6} .* Length: (\d+)", text, re.M)]


def corpus_traces():
    return sorted(TRACES / path.name.removesuffix(".txt.zst")
                  for path in (TRACES / "expected").iterdir())


def tallies(mpi):
    return {**mpi.get("calls", {}), **mpi.get("states", {})}


@needs_corpus
class Reading(SondeTest):
    def test_each_trace_matches_its_listing(self):
        for trace in corpus_traces():
            with self.subTest(trace.name):
                listing, mpi = Listing(trace), self.json("mpi", trace)["mpi"]
                spans = {name: lengths for name, lengths in listing.spans.items()
                         if not name.startswith(INTERNAL)}
                self.assertTrue(spans)
                for name, lengths in spans.items():
                    found = tallies(mpi)[name]
                    unfinished = sum(len(starts) for (_, open_name), starts in listing.open.items()
                                     if open_name == name)
                    self.assertEqual(found["count"], len(lengths) + unfinished, name)
                    # Listings round to a microsecond, and a corrected clock runs a little faster.
                    self.assertAlmostEqual(found["time_s"], sum(lengths), msg=name,
                                           delta=1e-6 * len(lengths) + 1e-3 * sum(lengths))
                messages = mpi["messages"]
                self.assertEqual(messages["matched"] + messages["unmatched_sends"],
                                 len(listing.sent))
                if not messages["unmatched"]:
                    self.assertEqual(messages["bytes"], sum(listing.sent))
                self.assertEqual(messages["backward"], 0)

    def test_planted_waits_are_blamed_on_the_late_rank(self):
        # The program's sleeps. Its four ranks shared two cores, so the waits are not exactly those.
        planted = {"late_sender": (0, 0.1), "late_receiver": (3, 0.08), "barrier": (3, 0.18),
                   "late_broadcast": (0, 0.18), "all_to_all": (3, 0.12)}
        for name in ("waits.clog2", "waits.slog2"):
            causes = self.json("mpi", TRACES / name)["mpi"]["waits"]["causes"]
            for kind, (culprit, time_s) in planted.items():
                with self.subTest(name=name, kind=kind):
                    cause = next(cause for cause in causes if cause["kind"] == kind)
                    self.assertEqual(cause["culprit"], culprit)
                    self.assertAlmostEqual(cause["time_s"], time_s, delta=0.25 * time_s)

    def test_a_state_nested_in_itself_is_paired_by_a_stack(self):
        events = json.loads(self.sonde("export", "--to=perfetto", TRACES / "states.clog2").stdout)
        lengths = sorted(event["dur"] / 1e6 for event in events["traceEvents"]
                         if event["name"] == "outer")
        expected = sorted(Listing(TRACES / "states.clog2").spans["outer"])
        self.assertEqual(len(lengths), len(expected))
        for length, wanted in zip(lengths, expected):
            self.assertAlmostEqual(length, wanted, delta=2e-6)

    def test_unmatched_messages_are_counted_and_give_no_waits(self):
        document = self.json("mpi", TRACES / "otf2-eztrace-ring")
        self.assertEqual(document["mpi"]["messages"]["matched"], 0)
        self.assertEqual(document["mpi"]["waits"]["late_sender_s"], 0)
        self.assertIn("800 nonblocking receives", " ".join(document["warnings"]))

    def cut(self, name, inner, share):
        copy = self.dir / f"cut-{name}"
        (shutil.copytree if inner else shutil.copy)(TRACES / name, copy)
        file = copy / inner if inner else copy
        file.chmod(0o600)
        data = file.read_bytes()
        file.write_bytes(data[:int(share * len(data))])
        return copy

    def test_a_cut_trace_gives_what_precedes_the_cut(self):
        for name, inner, share in (("ring.clog2", None, 0.5), ("fpilog.clog", None, 0.2),
                                   ("otf2-pingpong", "traces/0.evt", 0.5)):
            with self.subTest(name):
                whole, cut = (self.json("mpi", path)
                              for path in (TRACES / name, self.cut(name, inner, share)))
                self.assertIn("cut short", " ".join(cut["warnings"]))
                self.assertFalse(cut["job"]["complete"])
                self.assertTrue(
                    0 < cut["mpi"]["messages"]["matched"] < whole["mpi"]["messages"]["matched"])

    def test_damage_gives_a_digest_or_one_line(self):
        generator = random.Random(1)
        for name, inner in (("comms.clog2", None), ("fpilog.clog", None), ("states.slog2", None),
                            ("otf2-pingpong", "traces/0.evt"),
                            ("otf2-pingpong-papi", "traces.def")):
            copy = self.cut(name, inner, 1)
            file = copy / inner if inner else copy
            data = file.read_bytes()
            for attempt in range(20):
                damaged = bytearray(data)
                for _ in range(8):
                    damaged[generator.randrange(min(len(data), 12000))] = generator.randrange(256)
                file.write_bytes(damaged)
                result = self.sonde("mpi", copy, status=None, errors="replace")
                self.assertIn((result.returncode, len(result.stderr.splitlines())),
                              [(0, 0), (1, 1)], (name, attempt, result.stderr))


@needs_corpus
class Writing(SondeTest):
    def assert_same(self, trace, copy):
        before, after = (self.json("mpi", path)["mpi"] for path in (trace, copy))
        self.assertEqual(after["messages"]["matched"], before["messages"]["matched"])
        for name, tally in tallies(before).items():
            self.assertEqual(tallies(after)[name]["count"], tally["count"], name)
            self.assertAlmostEqual(tallies(after)[name]["time_s"], tally["time_s"], delta=1e-5)
        for kind in ("late_sender_s", "late_receiver_s"):
            self.assertAlmostEqual(after["waits"][kind], before["waits"][kind], delta=1e-5)

    def test_clog2_reads_back(self):
        for trace in corpus_traces():
            with self.subTest(trace.name):
                self.sonde("export", "--to=clog2", "-o", f"{trace.name}.copy", trace)
                self.assert_same(trace, f"{trace.name}.copy")

    @needs_programs("otf2-print")
    def test_otf2_reads_back_and_passes_its_own_tool(self):
        for trace in corpus_traces():
            with self.subTest(trace.name):
                anchor = self.dir / f"{trace.name}.otf2"
                self.sonde("export", "--to=otf2", "-o", anchor, trace)
                printed = subprocess.run(["otf2-print", "-A", "-Werror", anchor],
                                         capture_output=True)
                self.assertEqual((printed.returncode, printed.stderr), (0, b""))
                self.assert_same(trace, anchor)

    def test_perfetto_has_every_call_and_both_ends_of_every_arrow(self):
        events = json.loads(self.sonde("export", "--to=perfetto", TRACES / "ring.clog2").stdout)
        kinds = collections.Counter((event["ph"], event["name"]) for event in events["traceEvents"])
        self.assertEqual([kinds["X", "MPI_Waitall"], kinds["s", "message"], kinds["f", "message"]],
                         [800, 800, 800])

    def test_a_job_without_a_trace_is_refused(self):
        table = self.table("job.csv", 20, cpu_user=50)
        for kind in ("clog2", "otf2", "perfetto"):
            self.assert_fails(["export", "--to", kind, "-o", f"out.{kind}", table], "trace")
        self.assertEqual([path.name for path in self.dir.iterdir()], ["job.csv"])
