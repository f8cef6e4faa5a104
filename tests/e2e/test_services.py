"""The test hosts and the test Slurm work without Sonde, so a failure with it is Sonde's."""
import subprocess
import sys
import time
from pathlib import Path

from hosts import NAMES, RANKS, Hosts, HostsTest, needs_mpi, rank_lines, wait_until
from slurm import FREEZER, NODES, Slurm, SlurmTest
from support import SondeTest


def alive(process):
    return Path(f"/proc/{process.pid}").exists()


def sleeper(hosts, host):
    return wait_until(lambda: [process for process in hosts.processes(host)
                               if process.name == "sleep"], "sleep")[0]


class FourHosts(HostsTest):
    def test_hosts_differ(self):
        script = "hostname; cat /proc/sys/kernel/random/boot_id /proc/uptime; ls /sys/class/net"
        boot_ids = set()
        for host in NAMES:
            before_s = time.clock_gettime(time.CLOCK_BOOTTIME)
            words = self.hosts.run(self.hosts.rsh, host, script).stdout.split()
            self.assertEqual([words[0], *words[4:]], [host, "eth0", "lo"])
            self.assertAlmostEqual(float(words[2]) - before_s, self.hosts.clock_offset_s(host),
                                   delta=1000)
            boot_ids.add(words[1])
        self.assertEqual(len(boot_ids), 4)

    def test_rsh_passes_streams_and_status_but_no_variables(self):
        result = self.hosts.run(self.hosts.rsh, "node02", "cat; echo [$MINE] $PPID; exit 7",
                                env={"MINE": "x"}, input="in\n", status=7)
        self.assertEqual(result.stdout, "in\n[] 1\n")

    def test_leftovers_are_found_on_their_own_host(self):
        self.assertEqual(self.hosts.leftovers(), {})
        self.hosts.run("sh", "-c", "touch /tmp/a /dev/shm/b c; sleep 600 >&- 2>&- &", host="node03")
        sleeper(self.hosts, "node03")
        self.assertEqual(self.hosts.leftovers(0), {"node03": ["sleep 600", "/dev/shm/b", "/tmp/a"]})
        self.assertTrue((self.dir / "c").exists())

    def test_a_lost_host(self):
        call = self.hosts.start(self.hosts.rsh, "node02", "sleep 600")
        process = sleeper(self.hosts, "node02")
        self.hosts.lose("node02")
        self.assertEqual(call.wait(60), 255)
        self.assertFalse(alive(process))
        self.hosts.run(self.hosts.rsh, "node03", "true")

    def check_mpi(self, mpi, *export):
        result = self.hosts.run(*self.hosts.mpirun(mpi, 2), *export, RANKS[mpi], "--threads", 2,
                                "--cpu-seconds", 0.01, "--bytes", 100_001, "--print", "MINE")
        self.assertEqual([(rank["host"], rank["MINE"]) for rank in rank_lines(result.stdout)],
                         [(host, "x") for host in NAMES for _ in range(2)])
        self.assertEqual([path.stat().st_size for path in self.dir.glob("*.dat")], [100_001] * 8)
        self.assertEqual(self.hosts.leftovers(), {})
        self.hosts.run(*self.hosts.mpirun(mpi), RANKS[mpi], "--abort", 2, status=3)

    @needs_mpi("openmpi")
    def test_open_mpi(self):
        self.check_mpi("openmpi", "-x", "MINE=x")

    @needs_mpi("mpich")
    def test_mpich(self):
        self.check_mpi("mpich", "-genv", "MINE", "x")


class CleaningUp(SondeTest):
    def test_a_failing_test_leaves_nothing(self):
        cgroups = set(FREEZER.glob("sonde-test-*"))
        with self.assertRaises(ZeroDivisionError), Slurm(self.dir) as slurm:
            slurm.submit("sleep 600")
            process = sleeper(slurm, "node01")
            cgroup = Path(f"/proc/{process.pid}/cgroup").read_text().split("freezer:/")[1]
            cgroup = FREEZER / cgroup.split("/")[0]
            self.assertNotIn(cgroup, cgroups | {FREEZER})
            raise ZeroDivisionError
        self.assertEqual([alive(process), slurm.state.exists(), cgroup.exists()], [False] * 3)

    def test_hosts_end_with_a_killed_test(self):
        with Hosts(self.dir, ["probe"]):
            pass  # Skips where there can be no hosts.
        script = ("import hosts, os, sys, test_services\n"
                  "h = hosts.Hosts(sys.argv[1]).__enter__(); h.start('sleep', 600)\n"
                  "print(test_services.sleeper(h, h.head).pid, flush=True); os._exit(0)")
        pid = int(subprocess.check_output([sys.executable, "-Bc", script, self.dir], timeout=120,
                                          cwd=Path(__file__).parent,
                                          env={**self.env, "TMPDIR": str(self.dir)}))
        wait_until(lambda: not Path(f"/proc/{pid}").exists(), "the end of the hosts")


class TwoNodes(SlurmTest):
    def test_sbatch_srun_and_salloc(self):
        job = self.slurm.sbatch("srun hostname | sort; exit 4", "-N2")
        self.assertEqual(job[1:], ("FAILED", "4:0", "node01\nnode02\n"))
        self.assertEqual(self.slurm.srun("-w", "node02", "hostname").stdout, "node02\n")
        self.assertEqual(self.slurm.salloc("-N2", "hostname").stdout, "login\n")
        self.assertEqual(self.slurm.leftovers(), {})

    def check_mpi(self, mpi, plugin):
        job = self.slurm.sbatch(f"srun --mpi={plugin} {RANKS[mpi]} && mpirun.{mpi} {RANKS[mpi]}",
                                "-N2", "--ntasks-per-node=1")
        self.assertEqual(job.state, "COMPLETED", job.output)
        self.assertEqual([(rank["host"], rank["size"]) for rank in rank_lines(job.output)],
                         [(node, "2") for node in NODES for _ in range(2)])

    @needs_mpi("openmpi")
    def test_open_mpi(self):
        self.check_mpi("openmpi", "pmix")

    @needs_mpi("mpich")
    def test_mpich(self):
        self.check_mpi("mpich", "pmi2")

    def running_job(self):
        job = self.slurm.submit("srun sh -c 'echo started; exec sleep 600'", "-N2", "--time=10")
        self.slurm.wait_for_output(job, "started", 2)
        return job

    def test_cancel(self):
        job = self.running_job()
        self.slurm.scancel(job)
        self.assertEqual(self.slurm.wait(job).state, "CANCELLED")

    def test_time_limit(self):
        job = self.running_job()
        self.slurm.expire(job)
        self.assertEqual(self.slurm.wait(job).state, "TIMEOUT")

    def test_lost_node(self):
        job = self.running_job()
        self.slurm.lose("node02")
        self.slurm.set_down("node02")
        self.assertEqual(self.slurm.wait(job).state, "NODE_FAIL")
