"""Programs that were written for MPE, and regions marked with sonde.h."""
import collections
import os
import struct
import subprocess

from hosts import HostsTest, needs_programs
from mpi_support import ENV
from run_support import ProbedRunTest
from support import BUILD, PROGRAMS, SONDE, SOURCE

MPIS = ("openmpi", "mpich")
LOGGED = {mpi: PROGRAMS / f"logged.{mpi}" for mpi in MPIS}
SOURCES = SOURCE / "tests/programs/mpi"
MPECC, MPEFC = BUILD / "bin/mpecc", BUILD / "bin/mpefc"
BODY_BYTES = {2: 112, 3: 104, 4: 40, 5: 8, 6: 40, 7: 24, 9: 48, 11: 8}
needs_both_mpis = needs_programs(*LOGGED.values(), *(
    f"{tool}.{mpi}" for tool in ("mpirun", "mpicc", "mpif77") for mpi in MPIS))


def text_of(field):
    return field.split(b"\0")[0].decode()


class Log:
    """A CLOG2 file, read from the format's description. A rank's story has +NAME and -NAME for the
    ends of a state, and NAME for an instant."""

    def __init__(self, path):
        self.looks, self.payloads, meanings = {}, {}, {}
        self.stories, self.calls = collections.defaultdict(list), collections.Counter()
        for kind, rank, body in self.records(path.read_bytes()):
            if kind in (2, 3):
                name = text_of(body[-72:-40])
                self.looks[name] = (text_of(body[-96:-72]), text_of(body[-40:]))
                meanings.update({body[4:8]: f"+{name}", body[8:12]: f"-{name}"} if kind == 2
                                else {body[:4]: name})
            elif kind in (5, 6) and (word := meanings[body[:4]])[1:].startswith("MPI_"):
                self.calls[word[1:]] += word[0] == "+"
            elif kind in (5, 6):
                self.stories[rank].append(word)
                if kind == 6:
                    self.payloads[rank, word] = body[8:].rstrip(b"\0")

    @staticmethod
    def records(data):
        at = 1024
        while (header := struct.unpack_from(">diiii", data, at))[4]:
            rank, kind = header[2], header[4]
            if kind == 1:
                at += 65536 - (at - 1024) % 65536
            else:
                yield kind, rank, data[at + 24:at + 24 + BODY_BYTES[kind]]
                at += 24 + BODY_BYTES[kind]


class Stories:
    def assert_story(self, name, ranks, story):
        log = Log(self.dir / name)
        self.assertEqual(log.stories, {rank: story.split() for rank in range(ranks)})
        return log

    def assert_tour(self, name, ranks):
        log = self.assert_story(name, ranks, "+Outer +Inner -Inner Tick -Outer")
        self.assertEqual([log.looks[name] for name in ("Outer", "Inner", "Tick")],
                         [("red", ""), ("blue", "%d %h %h %E %s"), ("green", "")])
        self.assertEqual(log.payloads, {
            (rank, word): payload for rank in range(ranks) for word, payload in
            [("-Inner", struct.pack(">ihhdh2s", rank, 1, -2, 0.5, 2, b"ok")), ("Tick", b"hi")]})
        messages = self.json("mpi", name)["mpi"]["messages"]
        self.assertEqual((messages["matched"], messages["unmatched"]), (2 * ranks, 0))
        return log


class MpeTest(Stories, ProbedRunTest):
    def setUp(self):
        super().setUp()
        self.env.update({name: value for name, value in ENV.items() if name[:4] in "OMPI UCX_"})

    def execute(self, *command, status=0, warnings=(), env=None):
        """Each of the warnings is some words of one line on stderr."""
        result = subprocess.run(list(map(str, command)), cwd=self.dir, text=True, timeout=120,
                                env={**self.env, **(env or {})}, capture_output=True,
                                stdin=subprocess.DEVNULL)
        if status is not None:
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertEqual(len(result.stderr.splitlines()), len(warnings), result.stderr)
        for words in warnings:
            self.assertIn(words, result.stderr)
        return result.stdout

    def launch(self, *arguments, mpi="mpich", ranks=2):
        return [f"mpirun.{mpi}", "-n", ranks, LOGGED[mpi], *arguments]

    def states(self):
        return self.json("mpi", "job.sonde")["mpi"]["states"]


@needs_both_mpis
class Alone(MpeTest):
    def test_the_log_holds_the_programs_states_and_is_there_when_it_is_finished(self):
        for mpi in MPIS:
            with self.subTest(mpi):
                output = self.execute(*self.launch("tour", mpi=mpi, ranks=3))
                self.assertEqual(output.count("ids 600 601 602 603 5000\n"), 3)
                self.assertIn("2 tour.clog2 exists\n", output)
                self.assertEqual(self.assert_tour("tour.clog2", 3).calls, {})
                self.assertEqual(self.files(), ["tour.clog2"])
                self.assert_nothing_left()
                (self.dir / "tour.clog2").unlink()

    def test_old_habits_give_named_and_nested_states(self):
        for mpi in MPIS:
            for argument, warnings in [("all", []), ("twice", ["MPE_Finish_log was called twice"])]:
                with self.subTest(mpi=mpi, argument=argument):
                    self.execute(*self.launch("habits", argument, mpi=mpi), warnings=warnings)
                    self.assert_story("habits.clog2", 2,
                                      "+Self +Self +Toggle -Toggle -Self +Far -Far -Self")
                    self.assertEqual(self.files(), ["habits.clog2"])
                    (self.dir / "habits.clog2").unlink()

    def test_mistakes_are_named(self):
        self.execute(LOGGED["mpich"], "mistakes", "crossed",
                     warnings=["the event 2 ends A while a state inside it is open"])
        self.assert_story("mistakes.clog2", 1, "+A +B -B -A")
        self.execute(LOGGED["mpich"], "mistakes", "unopened",
                     warnings=["the event 2 ends A, which has not begun", "never described"])
        self.assertEqual(Log(self.dir / "mistakes.clog2").stories, {0: ["event 9"]})
        self.execute(LOGGED["mpich"], "mistakes", "shared",
                     warnings=['id 2 is described for "A" and then for "C"'])

    def test_before_the_log_is_open(self):
        output = self.execute(LOGGED["openmpi"], "early", warnings=["has started MPI"])
        self.assertEqual(output, "0 4 4 4\n")
        self.assertEqual(Log(self.dir / "early.clog2").stories, {})

    def test_a_program_that_does_not_log_leaves_nothing(self):
        self.execute(*self.launch("unused"))
        self.execute(LOGGED["mpich"], status=2)
        self.assertEqual(self.files(), [])
        self.assert_nothing_left()

    def test_threads(self):
        self.execute(*self.launch("threads"))
        self.assertEqual(self.json("mpi", "threads.clog2")["mpi"]["states"]["Work"]["count"], 12000)

    def test_a_killed_job_leaves_its_log(self):
        self.execute(*self.launch("killed"), status=None, env={"MPE_LOGFILE_PREFIX": "mine"})
        self.wait_for(lambda: self.files() == ["mine.clog2"])
        self.assert_story("mine.clog2", 2, "+Last -Last")

    def test_a_log_that_cannot_be_written_loses_nothing(self):
        self.execute(*self.launch("absent/tour"), warnings=["No such file or directory; `sonde"])
        parts, = self.dir.iterdir()
        self.sonde("export", parts, "--to", "clog2", "-o", "tour.clog2")
        self.assert_tour("tour.clog2", 2)

    def test_together_with_darshan(self):
        darshan = f"LD_PRELOAD={BUILD}/lib/darshan/libdarshan.so"
        for setting, logs in [("DARSHAN_LOGFILE=io", ["io"]), ("DARSHAN_DISABLE=1", [])]:
            self.execute("mpirun.mpich", "-n", 2, "env", darshan, setting, LOGGED["mpich"], "tour")
            self.assertEqual(self.files(), [*logs, "tour.clog2"])
            self.assert_tour("tour.clog2", 2)
            for name in self.files():
                (self.dir / name).unlink()


@needs_both_mpis
class Building(MpeTest):
    def test_mpilog_logs_calls_too(self):
        for mpi, option in zip(MPIS, ["-mpilog", "-mpe=mpilog"]):
            with self.subTest(mpi):
                self.execute(MPECC, f"-mpicc=mpicc.{mpi}", option, "-DLOGS_CALLS", "-o", "app",
                             SOURCES / "logged.c")
                self.execute(f"mpirun.{mpi}", "-n", 2, "./app", "tour")
                self.assertEqual(self.assert_tour("app.clog2", 2).calls, dict.fromkeys(
                    ["MPI_Init", "MPI_Comm_split", "MPI_Allreduce", "MPI_Finalize"], 2))
                (self.dir / "app.clog2").unlink()

    def test_an_old_makefile_with_the_shims(self):
        self.write("plain.c", "#include <mpi.h>\nint main(void) { MPI_Init(0, 0);"
                   "MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }")
        (self.dir / "mpi").mkdir()
        os.symlink("/usr/bin/mpicc.mpich", self.dir / "mpi/mpicc")
        path = {"PATH": f"{BUILD}/lib/mpe/bin:{self.dir}/mpi:{self.env['PATH']}"}
        self.execute("sh", "-ec", "mpicc -mpilog -c plain.c; mpicc -Wl,--as-needed -mpilog plain.o;"
                     "mpicc --version; mpirun.mpich -n 2 ./a.out", env=path)
        self.assertEqual(Log(self.dir / "a.out.clog2").calls["MPI_Barrier"], 2)

    def test_nolog(self):
        self.execute(MPECC, "-nolog", SOURCES / "logged.c", env={"MPE_MPICC": "mpicc.mpich"})
        self.assertEqual(self.execute("./a.out", "habits"), "0  absent\n")
        self.assertEqual(self.files(), ["a.out"])

    def test_options(self):
        build = BUILD.resolve()
        self.assertEqual(self.execute(MPECC, "-show", "-mpicc=cc -O2", "-log", "a.c"),
                         f"cc -O2 a.c -I{build}/include -L{build}/lib -lsonde-mpe -Xlinker "
                         f"--enable-new-dtags -Xlinker -rpath -Xlinker {build}/lib \n")
        self.execute(MPECC, "-mpianim", "a.c", status=2, warnings=["-mpianim is not available"])

    def test_fortran(self):
        for mpi, option, barriers in [("openmpi", "-log", 0), ("mpich", "-mpilog", 2)]:
            with self.subTest(mpi):
                self.execute(MPEFC, f"-mpifc=mpif77.{mpi}", "-w", "-g", SOURCES / "logged.f",
                             "-lmpe_f2cmpi", option)
                self.execute(f"mpirun.{mpi}", "-n", 2, "./a.out")
                log = self.assert_story("fortran.clog2", 2,
                                        "+Outer +Inner -Inner Tick Spare -Outer")
                self.assertEqual(log.payloads, {
                    (rank, word): payload for rank in range(2) for word, payload in
                    [("-Inner", struct.pack(">ih2s", rank, 2, b"ok")), ("Tick", b"label")]})
                self.assertEqual(log.calls["MPI_Barrier"], barriers)
                self.assertEqual(self.json("mpi", "fortran.clog2")["mpi"]["messages"]["matched"], 2)
                (self.dir / "fortran.clog2").unlink()

    def test_a_serial_program(self):
        self.write("serial.c", '#include "mpe.h"\nint main(void) { MPE_Init_log();'
                   'MPE_Describe_event(1, "One", "red"); MPE_Log_bare_event(1);'
                   'return MPE_Finish_log("serial"); }')
        self.execute("cc", "-DCLOG_NOMPI", f"-I{BUILD}/include", "serial.c", f"-L{BUILD}/lib",
                     "-lmpe_nompi")
        self.execute("./a.out")
        self.assert_story("serial.clog2", 1, "One")


@needs_both_mpis
class Recorded(MpeTest):
    def test_states_join_the_record(self):
        for mpi in MPIS:
            with self.subTest(mpi):
                self.run_quietly("--force", *self.launch("tour", mpi=mpi))
                self.assertEqual(self.files(), ["job.sonde"])
                self.assertEqual(self.warnings(), "")
                inner, outer = self.states()["Inner"], self.states()["Outer"]
                self.assertEqual((inner["count"], outer["count"]), (2, 2))
                self.assertTrue(0.039 < inner["time_s"] < outer["time_s"])
                lines = (SOURCES / "logged.c").read_text().splitlines()
                (line,), = self.query("SELECT DISTINCT line FROM mpi_profile WHERE name = 'Outer'")
                self.assertIn("OUTER", lines[line - 1])
                self.sonde("export", "job.sonde", "--to", "clog2", "-o", "export")
                calls = self.assert_tour("export", 2).calls
                self.assertEqual((calls["MPI_Bcast"], calls["MPI_Barrier"]), (2, 0))
                (self.dir / "export").unlink()

    def test_ranks_that_describe_nothing_have_exact_times(self):
        self.run_quietly(*self.launch("habits"))
        for rank in range(2):
            times = {name: rest for name, *rest in self.query(
                "SELECT name, sum(count), sum(time_ns), sum(nested_ns) FROM mpi_calls JOIN "
                f"mpi_regions USING (region) WHERE kind = 'state' AND process = {rank} GROUP BY 1")}
            self.assertEqual({name: row[0] for name, row in times.items()},
                             {"Self": 2, "Toggle": 1, "Far": 1})
            self.assertGreater(times["Self"][1], (7 + 3) * 2e6)
            self.assertGreater(times["Self"][2], times["Toggle"][1] + times["Far"][1] + 3 * 2e6)

    def test_they_have_times_without_a_trace_too(self):
        self.run_quietly(*self.launch("flood"))
        self.assertEqual(self.query("SELECT * FROM mpi_threads"), [])
        self.assertEqual(self.query("SELECT rank, sum(count), sum(time_s) > 0.199 FROM mpi_profile "
                                    "WHERE name = 'Step' GROUP BY 1"),
                         [(0, 1500000, True), (1, 1500000, True)])
        self.assertIn("that only others describe", self.warnings())


class Regions(MpeTest):
    def test_nothing_is_linked(self):
        for options in [None, ["-std=c89", "-D_GNU_SOURCE", "-fno-pie", "-no-pie"], ["-xc++"]]:
            with self.subTest(options):
                if options:
                    self.execute("cc", "-O2", "-Wall", "-pedantic", f"-I{BUILD}/include", *options,
                                 SOURCES / "regions.c")
                program = "./a.out" if options else PROGRAMS / "regions"
                self.assertEqual(self.execute(program), "done\n")
                self.run_quietly("--force", program)
                states = self.states()
                self.assertEqual({name: state["count"] for name, state in states.items()},
                                 {"outer": 1, "step 0": 2, "step 1": 2})
                outer = states["outer"]
                self.assertGreater(outer["time_s"] - outer["exclusive_s"], 0.019)


@needs_both_mpis
class FourHosts(Stories, HostsTest):
    def test_one_log(self):
        for mpi in MPIS:
            with self.subTest(mpi):
                result = self.hosts.run(*self.hosts.mpirun(mpi), LOGGED[mpi], "tour", "hosts")
                self.assertIn("2 tour.clog2 exists\n", result.stdout)
                self.assertNotIn("sonde:", result.stderr)
                self.assert_tour("tour.clog2", 4)
                (self.dir / "tour.clog2").unlink()
                self.assertEqual(os.listdir(self.dir), [])
        self.assertEqual(self.hosts.leftovers(), {})

    def test_one_record(self):
        self.hosts.run(SONDE, "run", "-q", "-o", "job.sonde", *self.hosts.mpirun("openmpi"),
                       LOGGED["openmpi"], "tour")
        self.assertEqual(os.listdir(self.dir), ["job.sonde"])
        self.sonde("export", "job.sonde", "--to", "clog2", "-o", "export")
        self.assert_tour("export", 4)
