"""Agents, hooks and a server, under the real two-node Slurm; and the demonstration without it."""
import json
import os
import shutil
import subprocess

from agent_support import hook_for
from hosts import wait_until
from slurm import NODES, Slurm
from support import BUILD, PHASES, SONDE, SOURCE, SondeTest, finding_ids

URL = "http://login:8080"
CLIENT = ("--server", URL, "--token-file", "operator.token")
# The first run asks to be requeued.
TWICE = 'sleep 0.3; [ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 60; }'


class Cluster(SondeTest):
    def ask(self, command, *arguments):
        return json.loads(self.slurm.run(SONDE, command, "--json", *CLIENT, *arguments).stdout)

    def start_daemon(self, host, *arguments):
        log = self.dir / f"{host}.{arguments[0]}.log"
        with open(log, "w") as out:
            self.slurm.start(SONDE, *arguments, host=host, stdout=out, stderr=subprocess.STDOUT)
        wait_until(log.read_text, f"the start of {log.name}")

    def test_every_job_has_a_digest_unasked(self):
        hook = hook_for(self.dir / "login", self.dir)
        self.slurm = slurm = self.enterContext(Slurm(self.dir, self.env, {
            "PrologSlurmctld": hook, "EpilogSlurmctld": hook,
            "AuthInfo": "socket={state}/munge.sock,cred_expire=5"}))  # a requeued job waits so long
        for name, text in {"agent": "a" * 32, "operator": "o" * 32,
                           "server": f"{'a' * 32} agent\n{'o' * 32} operator\n"}.items():
            self.write(f"{name}.token", text).chmod(0o600)
        self.start_daemon("login", "serve", "--db", "cluster.db", "--listen", "0.0.0.0:8080",
                          "--token-file", "server.token")
        for host in slurm.names:
            self.start_daemon(host, "agent", "--spool", host, "--server", URL, "--token-file",
                              "agent.token", *(() if host in NODES else ["--hooks"]))

        twice = slurm.submit(TWICE, "--requeue")
        both = slurm.submit(f"srun {PHASES} -c1 compute:2s", "-N2", "--time=5", "-Jboth nodes")
        neighbour = slurm.submit("sleep 2; exit 3", "-wnode01", "--mem=123")
        lonely = slurm.submit("sleep 3", "-N2")
        cancelled = slurm.submit("echo started; sleep 60", "--array=7")
        slurm.wait_for_output(cancelled, "started")
        slurm.scancel(cancelled)
        expected = sorted([(both, "completed"), (neighbour, "failed"), (lonely, "completed"),
                           (cancelled, "cancelled"), (twice, "killed"), (twice, "completed")])

        def have_arrived():
            self.jobs = self.ask("jobs")["jobs"]
            measured = {int(job["id"]) for job in self.jobs
                        if job["complete"] and job["cpu_percent"] is not None}
            return (sorted((int(job["id"]), job["state"]) for job in self.jobs) == expected
                    and measured >= {both, neighbour, lonely})

        try:
            wait_until(have_arrived, "the jobs", 60)
        except TimeoutError:
            self.fail(f"{self.jobs}\n" + "".join(log.read_text() for log in self.dir.glob("*.log")))
        self.assertEqual({(job["cluster"], job["user"], job["partition"]) for job in self.jobs},
                         {("lab", "root", "batch")})

        digest = self.ask("digest", both)
        self.assertEqual([digest["job"][key] for key in ("name", "nodes", "cores")],
                         ["both nodes", 2, 2])
        self.assertIn("of the 5 min requested", slurm.run(SONDE, "digest", *CLIENT, both).stdout)
        self.assertGreater(digest["metrics"]["load"]["avg"], 0.5)
        self.assertEqual(digest["metrics"]["cpu_user"]["scope"], "job")
        digest = self.ask("digest", neighbour)
        self.assertEqual(digest["job"]["exit_code"], 3)
        self.assertLess(digest["metrics"]["cpu_user"]["avg"], 10)
        self.assertGreater(digest["metrics"]["memory_used"]["max"], 100_000)
        self.assertEqual(self.ask("digest", lonely)["job"]["nodes"], 2)
        self.assertEqual(self.ask("digest", f"{cancelled}_7")["job"]["state"], "cancelled")


class Demonstration(SondeTest):
    def test_it_needs_no_root_and_leaves_nothing(self):
        for program in [*BUILD.glob("sonde*"), SOURCE / "examples/demo-cluster"]:
            shutil.copy(program, self.dir)
        scratch = self.dir / "tmp"
        scratch.mkdir()
        scratch.chmod(0o777)
        self.dir.chmod(0o755)
        nobody = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
        with subprocess.Popen(["./demo-cluster", ".", "3"], cwd=self.dir, text=True, **nobody,
                              env={"PATH": os.environ["PATH"], "TMPDIR": scratch},
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL) as demo:
            url = next(line for line in demo.stdout if line.startswith("Open ")).split()[1]
            leak, asleep = (self.json("digest", "--server", url, job) for job in (102, 103))
        self.assertEqual(demo.returncode, 0)
        self.assertGreater(leak["metrics"]["memory_used"]["max"], 50e6)
        self.assertIn("idle", finding_ids(asleep["findings"]))
        self.assertEqual(list(scratch.iterdir()), [])
