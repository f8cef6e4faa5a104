"""The probe under MPI programs that are hard to measure, and under programs without MPI."""
import os
import shlex
import signal
import subprocess
import time
import unittest
from pathlib import Path

from mpi_support import ENV, NONE, EachMpi, Watch, watch
from support import PROGRAMS

RING = dict(Init=(1, 0), Irecv=(2, 24), Isend=(2, 24), Waitall=(2, 0), Allreduce=(2, 32),
            Sendrecv=(1, 8), Barrier=(1, 0), Finalize=(1, 0))
RING_OUTPUT = ["0 6 2", "1 6 1"]
WITHOUT_MPI = PROGRAMS / "without_mpi"
PYTHON = "/usr/bin/python3"
MPI4PY = """
from mpi4py import MPI
world = MPI.COMM_WORLD
world.Sendrecv(bytes(100), 1 - world.rank, recvbuf=bytearray(100))
assert world.sendrecv("pickled", 1 - world.rank) == "pickled"
"""


def source_line(item):
    return Path(item.place.file).read_text().splitlines()[int(item.place.line) - 1]


class Hazards(EachMpi):
    def hazard(self, name, ranks=1, **options):
        return watch(*self.launch(ranks, "hazards", name), **options).processes

    def assert_ring(self, run):
        self.assertEqual(run.lines, RING_OUTPUT)
        self.assertEqual([rank.profile() for rank in run.processes], [RING, RING])
        for row in run.processes[0].rows:
            self.assertEqual(Path(row.place.file).stem, "ring")
            # In a module, gfortran 12 gives these two the line of the program's head.
            if row.name not in ("Init", "Finalize"):
                self.assertIn(f"MPI_{row.name}(", source_line(row))

    def test_each_binding_has_the_counts_of_c_and_its_own_lines(self):
        for name in ("ring", "ring_HEADER", "ring_MODULE", "ring_MODERN"):
            with self.subTest(name):
                self.assert_ring(watch(*self.launch(2, name)))

    def test_mpi_that_arrives_by_dlopen(self):
        *launcher, program = self.launch(2, "ring")
        self.assert_ring(watch(*launcher, WITHOUT_MPI, program + ".so"))

    def test_another_tool_keeps_its_calls(self):
        run = watch(*self.launch(2, "ring"), env={"WATCH_PRELOAD": str(PROGRAMS / "libtool.so")})
        self.assertEqual(run.lines, [*RING_OUTPUT, "tool", "tool"])
        self.assertEqual([rank.profile() for rank in run.processes], [RING, RING])

    def test_launches_of_one_script_have_keys_of_their_own(self):
        launch = shlex.join(self.launch(2, "ring"))
        keys = [rank.key for rank in watch("sh", "-c", f"{launch}; {launch}").processes]
        self.assertEqual(sorted(keys[:2]), sorted(keys[2:]))
        self.assertEqual(len(set(keys) - {0}), 2)

    def test_files_have_the_rank_that_no_variable_tells(self):
        (rank,) = watch(self.program("hazards"), "writes").processes
        self.assertEqual({counter.rank for counter in rank.counters}, {0})
        self.assertIn("POSIX_WRITES", [counter.name for counter in rank.counters])

    def test_time_in_files_is_not_also_mpi_time(self):
        (rank,) = self.hazard("writes")
        in_calls_s = sum(row.ns for row in rank.rows) / 1e9
        self.assertGreater(in_calls_s - rank.threads[0].mpi_s, 0.5 * rank.io_s)
        self.assertLess(in_calls_s - rank.threads[0].mpi_s, 1.01 * rank.io_s)

    def test_threads_are_counted_exactly(self):
        for rank, threads in zip(self.hazard("threads", 2), (2, 4), strict=True):
            calls = 500 * threads
            self.assertEqual(rank.profile("to_self"), dict(
                Irecv=(calls, 4 * calls), Isend=(calls, 4 * calls), Waitall=(calls, 0)))
            self.assertEqual(len(rank.threads), 1 + threads)
            self.assertEqual(len(rank.details("receive")), calls)
            self.assertEqual(len({(event.thread, event.tag) for event in rank.details("receive")}),
                             threads)

    def test_failed_tests_fold(self):
        (rank,) = self.hazard("polls")
        self.assertEqual((rank.row("Test").count, rank.row("Iprobe").count), (10**6, 10**6))
        spans = [call for call in rank.details("call") if call.name in ("Test", "Iprobe")]
        self.assertEqual(sum(span.count for span in spans), 2 * 10**6)
        # Most of them were not timed, yet they have their time, and no more than there was.
        in_calls_ns = rank.row("Test").ns + rank.row("Iprobe").ns
        share = in_calls_ns / sum(span.end_ns - span.start_ns for span in spans)
        self.assertTrue(0.3 < share <= 1.001, share)
        # It parts only where the process lost its core for about a millisecond.
        for earlier, later in zip(spans, spans[1:]):
            self.assertGreater(later.start_ns - earlier.end_ns, 400_000)

    def test_a_hung_and_then_killed_job_shows_where_it_is(self):
        def waits(processes):
            return [(call.name, call.peer, call.tag, f"MPI_{call.name}(" in source_line(call))
                    for rank in processes for call in rank.pending]

        expected = [("Recv", 2, 5, True), ("Wait", 0, 7, True), ("Test", 0, 7, True)]
        run, ranks, deadline = Watch(self.launch(3, "hazards", "hangs")), [], time.time() + 120
        while waits(ranks) != expected and time.time() < deadline:
            time.sleep(0.2)
            run.popen.send_signal(signal.SIGUSR1)
            ranks = run.read()
        for rank in ranks:
            try:
                os.kill(rank.pid, signal.SIGKILL)
            except ProcessLookupError:  # the launcher was quicker
                pass
        self.assertEqual(waits(ranks), expected)
        dead = run.finish().processes
        self.assertEqual(waits(dead[:2]), expected[:2])
        self.assertGreater(dead[0].row("Recv").ns, ranks[0].row("Recv").ns)
        self.assertEqual((dead[0].phase, dead[0].events[-1].name), ("running", "Recv"))

    def test_abort_and_exit_keep_what_ran(self):
        ranks = self.hazard("aborts", 2, status=3)
        self.assertEqual([(rank.row("Barrier").count, rank.pending[0].name) for rank in ranks[:1]],
                         [(1, "Abort")])
        self.assertIn("Barrier", ranks[1].profile())
        (rank,) = self.hazard("exits", status=None)
        self.assertEqual((rank.phase, rank.row("Isend").count, rank.pending), ("running", 5, []))

    def test_a_forked_child_is_no_rank(self):
        child, rank = self.hazard("forks")
        self.assertEqual((child.phase, child.rank, child.profile()),
                         ("outside", NONE, {"child": (1, 0)}))
        self.assertEqual(rank.row("Isend").count, 5)

    def test_callbacks_that_call_mpi_or_jump_out(self):
        (rank,) = self.hazard("callbacks")
        self.assertEqual((rank.row("Comm_free").count, rank.row("Isend").count), (1, 5))

    def test_states_hold_calls_and_one_rank_describes_them(self):
        ranks = self.hazard("states", 2)
        self.assertEqual([(rank.regions[-1].id, rank.regions[-1].name) for rank in ranks],
                         [(600, ""), (600, "step")])
        self.assertAlmostEqual(ranks[0].row("").nested_ns, ranks[0].row("Barrier").ns, delta=1000)
        self.assertGreater(ranks[1].row("step").ns - ranks[1].row("step").nested_ns, 99e6)
        (sent,), (received,) = ranks[0].details("send"), ranks[1].details("receive")
        self.assertEqual((sent.peer, sent.tag, sent.bytes, sent.end_ns, received.peer),
                         (1, 9, 64, sent.start_ns, 0))
        self.assertEqual(ranks[0].communicators[sent.communicator].key,
                         ranks[1].communicators[received.communicator].key)

    def test_a_trace_is_whole_or_ends_with_a_count(self):
        total = 3 * 400_000 + 2
        for mode, least, most in (("trace", total, total), ("plain", 500_000, total - 1),
                                  ("tight", 1000, 20_000), ("stop", 0, 0)):
            with self.subTest(mode):
                (rank,) = self.hazard("many", mode=mode)
                self.assertEqual(sum(row.count for row in rank.rows), total)
                self.assertEqual(rank.traced_calls + rank.threads[0].lost_calls, total)
                self.assertTrue(least <= rank.traced_calls <= most, rank.traced_calls)
                names = [call.name for call in rank.details("call")[1:]]
                self.assertEqual(names, (["Irecv", "Isend", "Waitall"] * len(names))[:len(names)])


class OpenMpi(Hazards, unittest.TestCase):
    mpi = "openmpi"

    def test_mpi4py(self):
        if subprocess.run(["sh", "-c", f"{PYTHON} -c 'import mpi4py'"], env=ENV,
                          capture_output=True).returncode:
            self.skipTest("needs python3-mpi4py")
        ranks = watch(*self.launch(2, "ring")[:-1], PYTHON, "-c", MPI4PY).processes
        self.assertEqual([(rank.phase, rank.profile()["Sendrecv"], rank.pairs[0].to,
                           len(rank.details("receive"))) for rank in ranks],
                         [("finalized", (1, 100), 1, 2), ("finalized", (1, 100), 0, 2)])


class Mpich(Hazards, unittest.TestCase):
    mpi = "mpich"


class WithoutMpi(unittest.TestCase):
    def test_looking_for_mpi_finds_none(self):
        run = watch(WITHOUT_MPI)
        self.assertEqual((run.stdout, run.processes), ("0 0 1 0\n", []))

    def test_an_unknown_mpi_passes_through_and_is_named(self):
        run = watch(PROGRAMS / "stranger")
        self.assertEqual(run.stdout, "7 42\n")
        self.assertEqual([(process.phase, process.library, process.rows)
                          for process in run.processes], [("unknown", "libstranger.so", [])])

    def test_states_of_a_killed_program(self):
        run = watch(WITHOUT_MPI, "states", status=128 + signal.SIGKILL)
        (process,) = run.processes
        self.assertEqual(run.stdout, "0 1 -1 1 0\n")
        self.assertEqual(process.profile(),
                         dict(outer=(1, 0), inner=(2, 0), tick=(1, 0), last=(1, 0)))
        self.assertEqual([(event.kind, event.name, event.payload) for event in process.events], [
            ("enter", "outer", ""), ("enter", "inner", ""), ("enter", "inner", ""),
            ("instant", "tick", ""), ("leave", "inner", "said at the end"), ("leave", "inner", ""),
            ("leave", "outer", ""), ("enter", "last", "")])
        outer, inner, last = (process.row(name) for name in ("outer", "inner", "last"))
        self.assertGreater(min(inner.nested_ns, inner.ns - 2 * 20e6, last.ns), 19e6)
        self.assertAlmostEqual(outer.nested_ns, inner.ns - inner.nested_ns, delta=1000)
        region = process.regions[inner.region]
        self.assertEqual((region.id, region.colour, region.format), (1, "blue", "%s"))
