"""sonde run and sonde doctor on made-up hardware: a tree of devices, a mock NVML, and a processor
whose counters are the kernel's software events."""
import os
import re

from hosts import NAMES, RANKS, HostsTest, needs_mpi
from launch_support import OneRecord
from run_support import ProbedRunTest, LOAD, WAITER, parent_of, state_of
from support import PROGRAMS, SONDE, finding_ids, needs_root

WORKLOAD = PROGRAMS / "workload"
UNIT = "hardware/sys/bus/event_source/devices/cpu/"


def on_cpus(count):
    """For preexec_fn: one hardware thread of each of so many cores."""
    cores = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        with open(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list") as siblings:
            cores.setdefault(siblings.read(), cpu)
    return lambda: os.sched_setaffinity(0, list(cores.values())[:count])


def put_software_processor(test):
    """Cycles, instructions and flops are all nanoseconds on a core; cache misses are faults."""
    for name, text in {"type": "1", "format/software": "config:0-7",
                       "format/event": "config1:0-7", "format/umask": "config1:8-15",
                       "events/cpu-cycles": "software=1", "events/instructions": "software=1",
                       "events/cache-misses": "software=2"}.items():
        test.write(UNIT + name, text + "\n")
    test.write("hardware/sys/devices/system/cpu/modalias",
               "cpu:type:x86,ven0002fam0019mod0001:feature:,0000\n")


class HardwareTest(ProbedRunTest):
    def setUp(self):
        super().setUp()
        (self.dir / "hardware").mkdir()
        self.env.pop("CUDA_VISIBLE_DEVICES", None)
        self.env.update(SONDE_HARDWARE_ROOT=str(self.dir / "hardware"),
                        LD_LIBRARY_PATH=str(PROGRAMS / "mock_nvml"),
                        MOCK_NVML=str(self.dir / "gpus"))

    def digest(self):
        return self.json("digest", "job.sonde")

    def reason(self, metric):
        return self.row("unavailable", f"metric = '{metric}'")["reason"]

    def doctor(self, metric):
        [source] = [source for source in self.json("doctor")["sources"]
                    if metric in source["metrics"]]
        return source


class GpuTest(HardwareTest):
    def gpus(self, *busy, given=None):
        self.write("hardware/dev/nvidiactl", "")
        for minor in range(len(busy)):
            self.write(f"hardware/dev/nvidia{minor}", "")
        self.write("gpus", "".join(f"{minor} {percent} 1024\n"
                                   for minor, percent in enumerate(busy)))
        if given:
            self.env["CUDA_VISIBLE_DEVICES"] = given

    def finding(self, name):
        def search(findings):
            return [hit for finding in findings
                    for hit in [finding] * (finding["id"] == name) + search(finding["causes"])]
        findings = self.digest()["findings"]
        self.assertTrue(search(findings), finding_ids(findings))
        return search(findings)[0]

    def devices(self):
        return set(re.findall(r"nvidia\d", self.sonde("export", "--to=csv", "job.sonde").stdout))

    def test_too_few_loaders(self):
        self.gpus(20, given="0")
        self.run_quietly(WORKLOAD, "threads", 1, 3000, preexec_fn=on_cpus(2))
        self.assertIn("more processes (num_workers", self.finding("gpu-starved")["advice"])

    def test_too_few_cores(self):
        self.gpus(20, given="0")
        self.run_quietly(WORKLOAD, "threads", 3, 1000, preexec_fn=on_cpus(1))
        self.assertIn("more cores", self.finding("gpu-starved")["advice"])

    def test_slow_files(self):
        self.gpus(20, given="0")
        self.run_quietly(LOAD, "threads", "w")
        self.assertIn("local disk", self.finding("gpu-starved")["advice"])

    def test_imbalance_among_the_given_gpus_alone(self):
        self.gpus(0, 95, 30, 0, given="1,2")
        self.run_quietly("sleep", 3)
        self.assertRegex(self.finding("gpu-imbalance")["evidence"], "30%.*95%.*:nvidia2")
        digest = self.digest()
        self.assertEqual(finding_ids(digest["findings"]), ["gpu-imbalance"])
        self.assertEqual(self.row("nodes")["gpus"], 2)
        self.assertAlmostEqual(digest["metrics"]["gpu_memory"]["max"], 2 << 30, delta=1e6)
        self.assertEqual(self.devices(), {"nvidia1", "nvidia2"})

    def test_a_gpu_is_the_jobs_once_it_computes_there(self):
        self.gpus(50, 0)
        self.run_quietly("sh", "-c", r"printf '0 50 1 1\n1 90 1 %d\n' $$ > gpus; sleep 1")
        self.assertEqual(self.devices(), {"nvidia1"})
        self.assertEqual(self.digest()["metrics"]["gpu_util"]["avg"], 90)

    def test_other_peoples_gpus_are_not_judged(self):
        self.gpus(0, 10)
        self.run_quietly("sleep", 0.5)
        self.assertNotIn("gpu_util", self.digest()["metrics"])
        self.assertIn("given no GPU", self.reason("gpu_util"))
        self.assertTrue(self.doctor("gpu_util")["available"])

    def test_a_driver_that_never_answers_holds_up_nothing(self):
        self.gpus(90, given="0")
        self.write("gpus", "hang\n")
        process, pid = self.start_quietly(*WAITER)
        recorder = parent_of(pid)
        with open(f"/proc/{recorder}/task/{recorder}/children") as children:
            [helper] = set(map(int, children.read().split())) - {pid}
        self.wait_for_samples()
        held = [os.readlink(entry) for entry in os.scandir(f"/proc/{helper}/fd")
                if int(entry.name) <= 2]
        self.assertEqual(held, ["/dev/null"] * 3)
        self.assertEqual(self.finish(process), "")
        self.wait_for(lambda: state_of(helper) == "Z")
        self.assertIn("did not answer", self.reason("gpu_util"))
        self.assertEqual(self.digest()["metrics"]["threads"]["max"], 1)

    def test_a_crash_is_reported_once_and_loses_nothing_else(self):
        self.gpus(90, given="0")
        self.run_quietly("sh", "-c", "sleep 0.7; echo crash > gpus; sleep 1.3; exit 3", status=3)
        self.assertEqual(self.warnings().count("GPUs went unmeasured"), 1)
        metrics = self.digest()["metrics"]
        self.assertEqual(metrics["gpu_util"]["avg"], 90)
        self.assertLess(metrics["gpu_util"]["coverage"], 0.8)
        self.assertGreater(metrics["cpu_user"]["coverage"], 0.9)

    def test_doctor_gives_the_drivers_reason(self):
        self.assertIn("no NVIDIA GPU", self.doctor("gpu_util")["reason"])
        self.gpus(-1)
        self.assertIn("MIG", self.doctor("gpu_util")["reason"])
        self.assertTrue(self.doctor("gpu_memory")["available"])
        self.write("gpus", "mismatch\n")
        self.assertIn("version mismatch", self.doctor("gpu_util")["reason"])


@needs_root
class CounterTest(HardwareTest):
    def setUp(self):
        super().setUp()
        put_software_processor(self)

    def test_all_descendants_are_counted(self):
        self.run_quietly("sh", "-c", f"{WORKLOAD} threads 2 200; {WORKLOAD} threads 1 200")
        for metric in "cycles", "flops":
            self.assertGreater(self.total(metric), 0.55e9)
            self.assertLess(self.total(metric), 1.2e9)
        self.assertAlmostEqual(self.digest()["metrics"]["ipc"]["avg"], 1, delta=0.05)
        self.assertTrue(self.doctor("flops")["available"])

    def test_they_can_be_switched_off(self):
        for arguments, env in [(["--skip=gpu,counters"], {}), ([], {"SONDE_SKIP": "counters"}),
                               ([], {"PAPI_EVENTS": "PAPI_TOT_CYC"})]:
            self.run_quietly("--force", *arguments, "true", env=env)
            self.assertEqual(self.query("SELECT 1 FROM series WHERE name = 'cycles'"), [])
            self.assertRegex(self.reason("cycles"), "switched off|job uses")
        self.assertIn("counters, gpu", self.sonde("run", "--skip=cpu", "true", status=2).stderr)
        result = self.run_quietly("--force", "true", env={"SONDE_SKIP": "typo"})
        self.assertIn("SONDE_SKIP is ignored", result.stderr)

    def test_they_are_handed_to_a_job_that_counts(self):
        inner = [SONDE, "run", "-q", "-o", "inner.sonde", "sleep", "2"]
        self.run_quietly(*inner)
        self.assertIn("the job uses the hardware counters itself", self.warnings())


class NetworkFilesTest(HardwareTest):
    def test_fabric_and_lustre_traffic_reach_the_record(self):
        port = "hardware/sys/class/infiniband/mlx5_0/ports/1/"
        stats = "hardware/proc/fs/lustre/llite/fs-ffff0001/stats"
        for name, text in {"state": "4: ACTIVE", "rate": "100 Gb/sec (4X EDR)",
                           "counters/port_rcv_data": "0", "counters/port_xmit_data": "0"}.items():
            self.write(port + name, text + "\n")
        self.write(stats, "snapshot_time 1.0 secs.nsecs\n")
        self.run_quietly("sh", "-c", f"sleep 0.5; echo 1048576 > {port}counters/port_xmit_data; "
                         f"echo 'write_bytes 1 samples [bytes] 1 1 2097152' >> {stats}; sleep 0.3")
        self.assertEqual(self.total("fabric_send"), 4 << 20)
        self.assertEqual(self.total("lustre_write"), 2 << 20)
        self.assertEqual(self.row("nodes")["fabric_link_bytes_per_s"], 12.5e9)


@needs_mpi("openmpi")
class ManyNodesTest(OneRecord, HostsTest):
    def test_each_rank_is_counted_once_and_each_node_reads_its_gpus(self):
        put_software_processor(self)
        self.write("hardware/proc/driver/nvidia/gpus/0000:17:00.0/information", "")
        variables = ["env", f"SONDE_HARDWARE_ROOT={self.dir / 'hardware'}",
                     f"LD_LIBRARY_PATH={PROGRAMS / 'mock_nvml'}", "CUDA_VISIBLE_DEVICES=0",
                     f"MOCK_NVML={self.write('gpus', '0 70 1')}"]
        self.hosts.run(*self.hosts.mpirun("openmpi", 2, hosts=list(NAMES[:2])), *variables,
                       SONDE, "run", "-o", "job.sonde", RANKS["openmpi"], "--cpu-seconds", 0.4)
        cycles = dict(self.query("SELECT nodes.name, avg * covered_s FROM series "
                                 "JOIN nodes USING (node) WHERE series.name = 'cycles'"))
        used = self.cpu_s("ranks")
        self.assertEqual(len(cycles), 2)
        for node, count in cycles.items():
            self.assertAlmostEqual(count / 1e9 / used[node], 1.2, delta=0.4)
        self.assertEqual(self.query("SELECT max FROM series WHERE name = 'gpu_util'"), [(70,)] * 2)
        self.assertEqual(self.hosts.leftovers(), {})
