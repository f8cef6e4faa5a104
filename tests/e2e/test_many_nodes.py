"""One record from four hosts, under both MPIs."""
import os
import shlex
import shutil
import signal

from hosts import NAMES, RANKS, HostsTest, needs_mpi, rank_lines, wait_until
from launch_support import MEGABYTE, WORK, OneRecord
from support import BUILD, SONDE

RUN = [SONDE, "run", "-o", "job.sonde", "--"]
PAIR = list(NAMES[:2])


class UnderMpi(OneRecord):
    mpi = None
    own_options = []

    def mpirun(self, *arguments, **options):
        return self.hosts.mpirun(self.mpi, *arguments, **options)

    def tearDown(self):
        self.assertEqual(self.hosts.leftovers(), {})

    def test_sonde_in_front(self):
        result = self.hosts.run(*RUN, *self.mpirun(2), RANKS[self.mpi], *WORK)
        self.assertEqual(len(rank_lines(result.stdout)), 8)
        self.assert_one_digest(result.stderr)
        self.assert_whole(NAMES, ranks_per_node=2)

    def test_a_script_with_two_launches_and_the_users_own_variables(self):
        lines = [[*self.mpirun(hosts=PAIR), *options, RANKS[self.mpi], *WORK, "--print", "MINE"]
                 for options in self.own_options]
        script = "\n".join(shlex.join(map(str, line)) for line in lines)
        result = self.hosts.run(*RUN, "sh", "-ec", script)
        ranks = rank_lines(result.stdout)
        self.assertEqual([rank["MINE"] for rank in ranks], ["a"] * 4)
        self.assertEqual([rank["LD_PRELOAD"].startswith("libm.so.6:") for rank in ranks],
                         [True, False] * 2)
        self.assert_one_digest(result.stderr)
        self.assert_whole(PAIR, launches=2)

    def test_sonde_inside(self):
        result = self.hosts.run(*self.mpirun(2), SONDE, "run", RANKS[self.mpi], *WORK)
        self.assert_one_digest(result.stderr)
        self.assert_whole(NAMES, ranks_per_node=2, name=next(self.dir.glob("*.sonde")).name)

    def test_an_aborted_job_keeps_its_status_and_every_node(self):
        result = self.hosts.run(*RUN, *self.mpirun(hosts=PAIR), RANKS[self.mpi], *WORK,
                                "--abort", 1, status=3)
        self.assert_one_digest(result.stderr)
        self.assertEqual(self.written_bytes()["rank-1.dat"], MEGABYTE)
        self.assertEqual(self.query("SELECT complete FROM nodes"), [(1,), (1,)])


@needs_mpi("mpich")
class Mpich(UnderMpi, HostsTest):
    mpi = "mpich"
    own_options = [["-genv", "MINE", "a", "-genv", "LD_PRELOAD", "libm.so.6"],
                   ["-envnone", "-env", "MINE", "a"]]

    def start_sleepers(self):
        run = self.hosts.start(*RUN, *self.mpirun(hosts=PAIR), "sh", "-c",
                               "echo up; while ! test -e go; do sleep 0.05; done")
        self.assertEqual([run.stdout.readline() for _ in PAIR], ["up\n"] * 2)
        return run

    def recorder_on(self, host):
        (recorder,) = [each for each in self.hosts.processes(host) if each.name == "job-recorder"]
        return recorder.pid

    def test_a_killed_recorder_costs_only_its_node(self):
        run = self.start_sleepers()
        os.kill(self.recorder_on("node02"), signal.SIGKILL)
        self.write("go", "")
        _, errors = run.communicate(timeout=60)
        self.assertEqual(run.returncode, 0, errors)
        self.assertRegex(errors, r"Data:[^$]*node02")
        self.sonde_on_head("run", "--quiet", "true", host="node02")  # sweeps its memory

    def test_a_lost_node_does_not_hold_up_the_record(self):
        run = self.start_sleepers()
        self.hosts.lose("node02")
        _, errors = run.communicate(timeout=60)
        self.assertRegex(errors, r"Data:[^$]*node02")
        self.assertTrue((self.dir / "job.sonde").exists())

    def test_a_recorder_ends_with_the_run_though_its_processes_go_on(self):
        launch = shlex.join([*self.mpirun(hosts=["node02"]), "sh", "-c",
                             "touch up; while ! test -e go; do sleep 0.05; done"])
        self.hosts.run(*RUN, "sh", "-c",
                       f"{launch} >log 2>&1 & while ! test -e up; do sleep 0.05; done")
        wait_until(lambda: "job-recorder" not in [p.name for p in self.hosts.processes("node02")],
                   "the recorder's end")
        self.write("go", "")

    def test_a_folder_that_is_not_shared_costs_one_line(self):
        result = self.sonde_on_head("run", "--quiet", "-o", "/run/job.sonde", "--",
                                    *self.mpirun(2, hosts=PAIR), "sh", "-c", "/bin/echo ran")
        self.assertEqual(result.stdout, "ran\n" * 4)
        self.assertRegex(result.stderr, r"\Asonde: node02 is not recorded: cannot write in .*\n\Z")
        self.hosts.path("node01", "/run/job.sonde").unlink()

    def test_inside_a_failure_on_any_node_is_the_jobs(self):
        task = [*RUN, "sh", "-c", 'test "$PMI_RANK" != "$0" || { sleep 1; exit 5; }']
        for rank in range(2):
            self.hosts.run(*self.mpirun(hosts=PAIR), *task, rank, status=5)
            job = self.json("digest", "job.sonde")["job"]
            self.assertEqual((job["exit_code"], job["nodes"]), (5, 2))
            self.assertGreater(job["duration_s"], 0.9)
            (self.dir / "job.sonde").unlink()

    def test_inside_a_record_is_replaced_only_by_force(self):
        mpirun = self.mpirun(2, hosts=PAIR)
        self.hosts.run(*mpirun, *RUN, "true")
        refused = self.hosts.run(*mpirun, *RUN, "echo", "ran", status=1)
        self.assertNotIn("ran", refused.stdout.split())
        self.assertIn("job.sonde exists already", refused.stderr)
        forced = self.hosts.run(*mpirun, SONDE, "run", "--force", *RUN[2:], "echo", "ran")
        self.assert_one_digest(forced.stderr)
        job = self.json("digest", "job.sonde")["job"]
        self.assertEqual((job["command"], job["nodes"]), ("echo ran", 2))


@needs_mpi("openmpi")
class OpenMpi(UnderMpi, HostsTest):
    mpi = "openmpi"
    own_options = [["-x", "MINE=a", "-x", "LD_PRELOAD=libm.so.6"],
                   ["--mca", "mca_base_env_list", "MINE=a", "--mca", "plm_rsh_no_tree_spawn", "1"]]

    def test_a_node_without_sonde_still_runs_the_job(self):
        own = self.hosts.path("node01", "/run/own")
        shutil.copytree(BUILD / "lib", own / "lib", symlinks=True)
        shutil.copy(SONDE, own)
        result = self.hosts.run("/run/own/sonde", *RUN[1:], *self.mpirun(hosts=PAIR), "hostname")
        self.assertEqual(sorted(result.stdout.split()), PAIR)
        shutil.rmtree(own)
