"""MPI jobs that preload libdarshan.so."""
import getpass
import os
import subprocess

from hosts import HostsTest, needs_programs, wait_until
from mpi_support import ENV
from run_support import LOAD, ProbedRunTest
from slurm import SlurmTest
from support import BUILD, PROGRAMS

LIBRARY = BUILD / "lib/darshan/libdarshan.so"
PROGRAM = {mpi: PROGRAMS / f"shared_file.{mpi}" for mpi in ("openmpi", "mpich")}
needs_both_mpis = needs_programs("mpirun.openmpi", "mpirun.mpich", *PROGRAM.values())


def exports(mpi, **settings):
    """The launcher's options that give the ranks these variables."""
    settings = {"LD_PRELOAD": LIBRARY, "DARSHAN_LOG_DIR_PATH": "logs", **settings}
    return [word for name, value in settings.items() for word in
            (["-x", f"{name}={value}"] if mpi == "openmpi" else ["-genv", name, str(value)])]


class OneLog:
    def setUp(self):
        super().setUp()
        self.logs = self.dir / "logs"
        self.logs.mkdir()
        self.write("input", "0123456789")

    def take_log(self):
        log, = self.logs.iterdir()
        return log.rename(self.dir / log.name)

    def records(self, log):
        return {(file["module"], os.path.basename(file["path"]), file["rank"]): file["counters"]
                for file in self.json("io", log)["io"]["files"]}

    def assert_whole(self, ranks):
        log = self.take_log()
        records = self.records(log)
        self.assertEqual(self.json("io", log)["io"]["ranks"], ranks)
        shared = records["MPI-IO", "shared", -1]
        opens = "COLL_OPENS" if ranks > 1 else "INDEP_OPENS"
        self.assertEqual([shared[f"MPIIO_{name}"] for name in (
            opens, "COLL_WRITES", "BYTES_WRITTEN")], [ranks, ranks, 1000 * ranks])
        self.assertEqual(records["POSIX", "input", -1]["POSIX_BYTES_READ"], 10 * ranks)
        self.assertEqual([key for key in records if key[1] == "input"], [("POSIX", "input", -1)])
        for rank in range(ranks):
            self.assertEqual(records["POSIX", f"own.{rank}", rank if ranks > 1 else -1][
                "POSIX_WRITES"], 1)
        self.assertEqual([file["path"] for file in self.json("io", log)["io"]["files"]
                          if file["path"].startswith(("/usr", "/etc", "/sys", "/proc"))], [])
        return log


@needs_both_mpis
class OneHost(OneLog, ProbedRunTest):
    def execute(self, *command, status=0, warnings=0, **settings):
        env = {**ENV, "SONDE_MEMORY_DIR": str(self.memory), **settings}
        result = subprocess.run(list(map(str, command)), cwd=self.dir, env=env, text=True,
                                capture_output=True, stdin=subprocess.DEVNULL, timeout=120)
        self.assertEqual(bool(result.returncode), bool(status), result.stderr)
        self.assertEqual(result.stderr.count("sonde: "), warnings, result.stderr)
        return result.stderr

    def launch(self, mpi, *before, **settings):
        return [f"mpirun.{mpi}", "-n", 3, *exports(mpi, **settings), *before, PROGRAM[mpi]]

    def test_one_log_is_there_when_the_launcher_has_exited(self):
        for mpi in PROGRAM:
            with self.subTest(mpi):
                self.execute(*self.launch(mpi, "sh", "-c", '"$0"; true'))
                log = self.assert_whole(3)
                self.assertRegex(log.name, rf"^{getpass.getuser()}_shared_file\.{mpi}_id\d+-")
                self.assertEqual(self.json("digest", log)["job"]["command"], str(PROGRAM[mpi]))
                self.assert_nothing_left()

    def test_the_launcher_is_preloaded_too(self):
        settings = {"LD_PRELOAD": str(LIBRARY), "DARSHAN_LOG_DIR_PATH": "logs"}
        self.execute("mpirun.openmpi", "-n", 2, PROGRAM["openmpi"], **settings)
        self.assert_whole(2)
        self.execute("sh", "-c", f"mpirun.mpich -n 2 {PROGRAM['mpich']}; {LOAD} write 1",
                     DARSHAN_ENABLE_NONMPI="1", **settings)
        script, = self.logs.glob("*_sh_*")
        names = {name for _, name, _ in self.records(script)}
        self.assertEqual(names & {"data", "shared"}, {"data"})
        script.unlink()
        self.assert_whole(2)

    def test_without_a_launcher(self):
        self.execute(PROGRAM["mpich"], LD_PRELOAD=str(LIBRARY), DARSHAN_LOG_DIR_PATH="logs")
        self.assert_whole(1)
        self.execute(PROGRAMS / "errand.mpich", status=2, LD_PRELOAD=str(LIBRARY),
                     DARSHAN_LOG_DIR_PATH="logs")
        self.assertEqual(list(self.logs.iterdir()), [])

    def test_a_program_that_loads_mpi_later(self):
        self.write("app.py", "from mpi4py import MPI\nMPI.File.Open(MPI.COMM_WORLD, 'shared', "
                   "MPI.MODE_CREATE | MPI.MODE_WRONLY).Write_all(b'four')")
        self.execute("mpirun.openmpi", "-n", 2, *exports("openmpi"), "/usr/bin/python3", "app.py")
        shared = self.records(self.take_log())["MPI-IO", "shared", -1]
        self.assertEqual(shared["MPIIO_BYTES_WRITTEN"], 8)

    def test_launches_at_once_have_a_log_each(self):
        line = " ".join(map(str, self.launch("mpich")))
        self.execute("sh", "-c", f"{line} & {line}; wait")
        self.assertEqual([self.records(log)["MPI-IO", "shared", -1]["MPIIO_COLL_WRITES"]
                          for log in self.logs.iterdir()], [3, 3])

    def test_logfile_without_reduction(self):
        self.execute(*self.launch("mpich", DARSHAN_LOGFILE="logs/mine",
                                  DARSHAN_DISABLE_SHARED_REDUCTION=1))
        log = self.take_log()
        self.assertEqual(log.name, "mine")
        ranks = [rank for module, _, rank in self.records(log) if module == "MPI-IO"]
        self.assertEqual(sorted(ranks), [0, 1, 2])

    def test_a_killed_job(self):
        self.execute(*self.launch("openmpi"), "killed", status=1)
        self.wait_for(lambda: [log.suffix for log in self.logs.iterdir()] == [".darshan"])
        self.assert_whole(3)

    def test_one_warning_where_the_log_has_no_place(self):
        for mpi in PROGRAM:
            self.assertIn("No such file", self.execute(
                *self.launch(mpi, DARSHAN_LOG_DIR_PATH="absent"), warnings=1))
            self.assert_nothing_left()


@needs_both_mpis
class FourHosts(OneLog, HostsTest):
    def launch(self, mpi, hosts, ranks_per_host=1, **settings):
        return [*self.hosts.mpirun(mpi, ranks_per_host, self.hosts.names[:hosts]),
                *exports(mpi, **settings), PROGRAM[mpi]]

    def test_one_log(self):
        for mpi, hosts, ranks_per_host in [("openmpi", 3, 2), ("mpich", 4, 1)]:
            with self.subTest(mpi):
                result = self.hosts.run(*self.launch(mpi, hosts, ranks_per_host), "hosts")
                self.assertNotIn("sonde:", result.stderr)
                self.assert_whole(hosts * ranks_per_host)
        self.hosts.run(*self.launch("mpich", 2), "killed", status=None)
        wait_until(lambda: [log.suffix for log in self.logs.iterdir()] == [".darshan"], "the log")
        self.assert_whole(2)
        self.assertEqual(self.hosts.leftovers(), {})

    def test_hosts_that_do_not_share_the_folder_say_so(self):
        result = self.hosts.run(*self.launch("openmpi", 2, DARSHAN_LOGFILE="/tmp/log"))
        self.assertEqual(result.stderr.count("a log has only 1 of the 2 ranks"), 2, result.stderr)
        for host, name in zip(self.hosts.names, ["log", "log.1"]):
            self.assertEqual(self.hosts.files(host), [f"/tmp/{name}"])


@needs_both_mpis
class Slurm(OneLog, SlurmTest):
    def test_each_step_has_one_log(self):
        for mpi, kind in [("openmpi", "pmix"), ("mpich", "pmi2")]:
            with self.subTest(mpi):
                job = self.slurm.submit(
                    f"srun --mpi={kind} --export=ALL,LD_PRELOAD={LIBRARY},"
                    f"DARSHAN_LOG_DIR_PATH=logs {PROGRAM[mpi]} hosts", "-N2", "-n3")
                self.assertEqual(self.slurm.wait(job).state, "COMPLETED")
                self.assertIn(f"_id{job}-", self.assert_whole(3).name)
