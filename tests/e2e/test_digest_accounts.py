"""sonde digest of a job's id, or of a listing of it: what accounts alone can show."""
import os

from support import SondeTest, finding_ids

GIB = 2**30
START = 1790000000
COLUMNS = ("JobID JobIDRaw User Account Partition State ExitCode Submit Start End Elapsed "
           "Timelimit NNodes NCPUS NTasks NodeList AllocTRES TotalCPU MaxRSS JobName").split()
CLUSTER = """partitions:
  - {name: batch, nodes: "n[001-100]", cores: 16, threads_per_core: 1, gpus: 0, memory: 64G,
     default_memory_per_cpu: 2G}
  - {name: short, nodes: "n[001-200]", cores: 16, gpus: 0, memory: 64G, time_limit: 30m}
  - {name: gpu, nodes: "g[1-4]", cores: 16, gpus: 4, memory: 256G}
  - {name: fat, nodes: "f[1-2]", cores: 16, gpus: 0, memory: 1T, default_memory_per_cpu: 64G}
"""


def clock(seconds):
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def row(**cells):
    return "|".join(str(cells.get(column, "")) for column in COLUMNS) + "\n"


def job(name="7", raw=None, busy=16, nodes=1, memory_gib=32, peak="20G", seconds=3600, gpus=0,
        start=START, **cells):
    """A job of 16 CPUs on each node, whose batch step keeps `busy` of them busy."""
    both = dict(State="COMPLETED", ExitCode="0:0", Submit=START - 60, Start=start,
                End=start + seconds, Elapsed=clock(seconds), TotalCPU=clock(round(busy * seconds)))
    own = dict(JobID=name, JobIDRaw=raw or name, User="ann", Account="bio", Partition="batch",
               Timelimit="02:00:00", NNodes=nodes, NCPUS=16 * nodes, JobName="a|b c",
               NodeList="n001" if nodes == 1 else f"n[001-{nodes:03}]",
               AllocTRES=f"cpu={16 * nodes},gres/gpu={gpus},mem={memory_gib * nodes}G,node={nodes}")
    return row(**{**both, **own, **cells}) + row(
        **both, JobID=f"{name}.batch", JobIDRaw=f"{raw or name}.batch", NNodes=1, NCPUS=16,
        NTasks=1, NodeList="n001", MaxRSS=peak, JobName="batch")


class AccountsTest(SondeTest):
    def setUp(self):
        super().setUp()
        self.env = {"PATH": str(self.dir / "bin"), "SONDE_CLUSTER": ""}

    def fake(self, program, script):
        self.write(f"bin/{program}", f"#!/bin/sh\n{script}\n")
        (self.dir / "bin" / program).chmod(0o755)

    def answer(self, *rows):
        self.write("answer", "|".join(COLUMNS) + "\n" + "".join(rows))
        self.fake("sacct", 'echo "$SLURM_TIME_FORMAT $*" >asked; /bin/cat answer')

    def digest(self, *rows, wanted="7"):
        self.answer(*rows)
        return self.json("digest", wanted, env=self.env)

    def ids(self, *rows):
        return finding_ids(self.digest(*rows)["findings"])

    def text(self, wanted="7"):
        return " ".join(self.sonde("digest", wanted, env=self.env).stdout.split())

    def describe_cluster(self):
        self.write("cluster.yaml", CLUSTER)
        self.env["SONDE_CLUSTER"] = "cluster.yaml"


class OneJob(AccountsTest):
    def test_a_healthy_job_gets_a_clean_bill_and_the_next_step(self):
        digest = self.digest(job(busy=15.2), job("70", busy=1))
        self.assertEqual(digest["findings"], [])
        self.assertEqual([digest["job"][key] for key in ("name", "user", "cores", "duration_s")],
                         ["a|b c", "ann", 16, 3600])
        self.assertEqual(digest["resources"]["memory_peak_bytes"], 20 * GIB)
        self.assertAlmostEqual(digest["metrics"]["cpu_user"]["avg"], 95)
        self.assertIn("io-bound", [rule["id"] for rule in digest["unchecked"]])
        self.assertRegex((self.dir / "asked").read_text(), "^%s .*-D .*-j 7$")
        for words in "busy (95%)", "--time=1:15:00 --mem=24G", "sonde run -- PROGRAM":
            self.assertIn(words, self.text())

    def test_idle_cores_are_charged(self):
        finding, = self.digest(job(busy=4))["findings"]
        self.assertEqual((finding["id"], finding["severity"]), ("cpu-underused", "critical"))
        self.assertAlmostEqual(finding["lost_core_s"], 12 * 3600)

    def test_a_serial_program(self):
        self.assertEqual(self.ids(job(busy=0.99)), ["cpu-underused", "cores-unused"])
        self.assertIn("and 1 core", self.text())

    def test_only_the_batch_step_ran_on_twenty_nodes(self):
        for busy in 16, 4:
            digest = self.digest(job(nodes=20, busy=busy))
            first = digest["findings"][0]
            self.assertEqual((first["id"], len(first["where"]["nodes"])), ("node-unused", 19))
            self.assertAlmostEqual(first["lost_core_s"], 19 * 16 * 3600)
            self.assertIn("left 19 of its 20 nodes unused", digest["verdict"])
        self.assertIn("sonde run -- srun", self.text())

    def test_half_the_cpus_may_be_all_the_cores(self):
        self.assertEqual(self.ids(job(busy=8)), [])
        self.assertIn("hardware threads", self.text())
        for threads, findings in (1, ["cpu-underused"]), (2, []):
            self.fake("scontrol", f"[ $2 = node ] && echo NodeName=n001 Sockets=1 CPUTot=16 "
                      f"CoresPerSocket={16 // threads} ThreadsPerCore={threads} Partitions=batch")
            digest = self.digest(job(busy=8))
            self.assertEqual((finding_ids(digest["findings"]), digest["job"]["cores"]),
                             (findings, 16 / threads))

    def test_what_was_not_gathered_is_not_zero(self):
        for rows in job(busy=0, peak=""), job(busy=1, gpus=1), job(busy=1, State="RUNNING"):
            self.assertEqual(self.ids(rows), [])
            self.assertIn("Not checked: CPU use", self.text())

    def test_requests(self):
        self.assertEqual(self.ids(job(memory_gib=200)), ["memory-overrequested"])
        self.assertEqual(self.ids(job(Timelimit="1-00:00:00")), ["time-overrequested"])
        self.assertEqual(self.ids(job(State="TIMEOUT")), ["hit-limit"])
        self.assertEqual(self.ids(job(State="OUT_OF_MEMORY", peak="31G")),
                         ["hit-limit", "memory-near-limit"])

    def test_the_default_memory_is_no_request(self):
        self.assertEqual(self.ids(job(peak="1G")), [])
        self.describe_cluster()
        self.assertEqual(self.ids(job(peak="1G")), [])
        self.assertEqual(self.ids(job(peak="1G", memory_gib=48)), ["memory-overrequested"])

    def test_the_largest_task_is_not_the_job(self):
        step = row(JobID="7.0", NNodes=1, NTasks=8, NodeList="n001", MaxRSS="12G")
        digest = self.digest(job(memory_gib=128, peak="0"), step)
        self.assertEqual(digest["resources"]["memory_peak_bytes"], 96 * GIB)
        self.assertEqual(digest["findings"], [])

    def test_a_job_that_never_ran(self):
        rows = row(JobID="7", State="CANCELLED by 12", Start="None", NodeList="None assigned",
                   Timelimit="Partition_Limit", Elapsed="00:00:00")
        self.assertEqual(self.digest(rows)["verdict"], "This job was cancelled; it never ran.")

    def test_failures_name_their_cause(self):
        def fails(*words):
            message = self.sonde("digest", "7", env=self.env, status=1).stderr
            self.assertRegex(message, "^sonde: 7: .*" + ".*".join(words) + ".*\n$")

        fails("no such file", "sacct cannot be asked")
        self.answer()
        fails("knows no job")
        self.answer(job(Elapsed="soon"))
        fails("line 2", "Elapsed is 'soon'")
        self.fake("sacct", "echo storage is disabled >&2; exit 1")
        fails("sacct failed: storage is disabled")


class SeveralRuns(AccountsTest):
    def test_an_array(self):
        rows = [job("7_1", 8), job("7_2", 9, busy=2, seconds=1800), job("7_3", 7, seconds=5400)]
        digest = self.digest(*rows)
        self.assertEqual((digest["job"]["id"], digest["job"]["alias"]), ("9", "7_2"))
        self.assertEqual([run["finding"] for run in digest["runs"]], [None, "cpu-underused", None])
        self.assertGreater(digest["next_request"]["time_s"], 5400)
        self.assertIn("3 completed; 48 core-hours in all", self.text())
        self.assertNotIn("runs", self.digest(*rows, wanted="7_1"))

    def test_components(self):
        digest = self.digest(job("7+0", 7), job("7+1", 8, busy=2))
        self.assertEqual((digest["job"]["alias"], len(digest["runs"])), ("7+1", 2))

    def test_a_requeued_job_shows_its_last_run(self):
        digest = self.digest(job(State="REQUEUED", busy=2), job(start=START + 7200, seconds=2000))
        self.assertEqual((digest["job"]["duration_s"], len(digest["runs"])), (2000, 2))
        self.assertIn("was requeued", self.text())


class Files(AccountsTest):
    def test_a_listing_of_one_job_works_with_every_command(self):
        self.answer(job(busy=4))
        self.assertEqual(finding_ids(self.json("digest", "answer")["findings"]), ["cpu-underused"])
        for command in "stages", "io", "mpi":
            self.sonde(command, "answer")
        self.sonde("compare", "answer", "answer")
        self.sonde("report", "answer", "-o", "page.html")
        self.assertGreater(os.path.getsize(self.dir / "page.html"), 0)
        self.answer(job(), job("8"))
        self.assert_fails(["digest", "answer"], "several jobs", "sonde import")

    def test_accounts_add_to_measurements_and_override_none(self):
        self.answer(job(nodes=2, busy=1, State="TIMEOUT"))
        self.write("series.csv", "time,node,cpu_user,cores\n" + "".join(
            f"{START + 60 * minute},n001,99,8\n" for minute in range(50)))
        for inputs in ("series.csv", "answer"), ("answer", "series.csv"):
            digest = self.json("digest", *inputs)
            self.assertEqual([(node["name"], node["status"]) for node in digest["nodes"]],
                             [("n001", "measured"), ("n002", "ran_nothing")])
            self.assertEqual((digest["nodes"][0]["cores"], digest["metrics"]["cpu_user"]["avg"]),
                             (8, 99))
            self.assertEqual((digest["job"]["user"], digest["job"]["state"]), ("ann", "timeout"))

    def test_averages(self):
        def findings(shared, gpus, load, gpu_util):
            self.write("jobs.csv",
                       "job_id,start,duration_s,state,nodes,cores,gpus,shared,load,gpu_util\n"
                       f"7,{START},7200,completed,1,16,{gpus},{shared},{load},{gpu_util}\n")
            return self.json("digest", "jobs.csv")["findings"]

        idle, = findings(1, 2, 1, 0)
        self.assertEqual((idle["id"], idle["lost_gpu_s"]), ("gpu-unused", 2 * 7200))
        self.assertEqual(finding_ids(findings(1, 2, 1, 20)), ["gpu-underused"])
        self.assertEqual(findings(1, 2, 1, 90), [])
        self.assertEqual(findings(1, 0, 3, ""), [])
        self.assertEqual(finding_ids(findings(0, 0, 3, "")), ["cpu-underused"])


class Partitions(AccountsTest):
    def advice(self, rows):
        self.describe_cluster()
        return [finding["advice"] for finding in self.digest(rows)["findings"]
                if finding["id"] == "wrong-partition"]

    def test_a_job_without_gpus(self):
        self.assertEqual(self.advice(job(Partition="gpu")), ["Run it with --partition=batch."])
        self.assertEqual(self.advice(job(Partition="gpu", seconds=600)),
                         ["Run it with --partition=short."])
        self.assertEqual(self.advice(job(Partition="gpu", memory_gib=200, peak="150G")),
                         ["Run it with --partition=fat."])
        self.assertEqual(self.advice(job(Partition="gpu", gpus=1)), [])

    def test_large_memory(self):
        self.assertEqual(self.advice(job(Partition="fat", memory_gib=1024)),
                         ["Run it with --partition=batch."])
        self.assertEqual(self.advice(job(Partition="fat", memory_gib=1024, peak="60G")), [])
        self.assertEqual(self.advice(job(Partition="fat", memory_gib=1024, peak="")), [])
        self.assertEqual(self.advice(job()), [])

    def test_a_mistake_in_the_description_is_told_by_its_line(self):
        self.answer(job())
        self.write("cluster.yaml", "partitions:\n  - name: a\n    memory: 256\n")
        message = self.sonde("digest", "answer", status=1, env={"SONDE_CLUSTER": "cluster.yaml"})
        self.assertIn("cluster.yaml: line 3: '256' is not a value of memory", message.stderr)
