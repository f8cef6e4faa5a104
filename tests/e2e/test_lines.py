"""InfluxDB line protocol, from files and over HTTP, and how its series are cut into jobs."""
import gzip
import time

from server_support import StoreTest, eventually, scheduler_note
from support import SondeTest

START_S = 1_760_000_000
MIB = 2 ** 20


def over_time(*templates, start_s=START_S, steps=60, tick=10 ** 9):
    """Each line every 10 s. `{N}` in it is a counter that rises by N a second."""
    class Counter(dict):
        def __missing__(self, rate):
            return 10 ** 6 + int(rate[1:]) * self["second"]

    return "".join(
        f"{line.replace('{', '{_').format_map(Counter(second=second))} "
        f"{(start_s + second) * tick}\n"
        for second in range(0, 10 * steps + 1, 10) for line in templates)


class Files(SondeTest):
    def read(self, *templates, **options):
        document = self.json("stages", self.write("in", over_time(*templates, **options)))
        return {name: round(metric["avg"], 2) for name, metric in document["metrics"].items()}

    def test_own_names_in_each_spelling(self):
        self.assertEqual(
            self.read("cpu_user,host=n1 value=50", "any,host=n1,rack=3 load=2i,power=1e2,fans=7u",
                      "memory_used,host=n1,unit=GiB value=2", "flops,host=n1,unit=W value=3",
                      "gpu_util,host=n1,gpu=0 value=10", "gpu_util,host=n1,gpu=1 value=30",
                      "cpu,host=n1 cpu_system=5"),
            {"cpu_user": 50, "load": 2, "power": 100, "any_fans": 7, "memory_used": 2 ** 31,
             "flops (W)": 3, "gpu_util": 20, "cpu_system": 5})

    def test_escapes_texts_and_comments(self):
        self.assertEqual(
            self.read(r'a\ b\,c,host=n\ 1\=\,,x\ y=\z f\=\ g\\=1,s="q\" ,=\\",t=true,u=-2.5',
                      'log,host=n\\ 1\\=\\, text="two\n# lines",size=4i', "# a comment",
                      'event text="of no node"'),
            {"a b,c_f= g\\": 1, "a b,c_u": -2.5, "log_size": 4})

    def test_a_timestamp_of_any_precision(self):
        for tick in (1, 10 ** 3, 10 ** 6, 10 ** 9):
            text = "# DDL\nCREATE DATABASE x\n# DML\n" + over_time("load,host=a value=1", tick=tick)
            job = self.json("digest", self.write("in", text.replace("\n", "\r\n")))["job"]
            self.assertEqual((job["start"], job["duration_s"]), ("2025-10-09T08:53:20Z", 610))

    def test_telegraf(self):
        self.assertEqual(self.read(
            "cpu,cpu=cpu0,host=n1 usage_user=1,usage_idle=99",
            "cpu,cpu=cpu-total,host=n1 usage_user=40,usage_nice=5,usage_system=2,usage_idle=53",
            "mem,host=n1 used=1073741824i", "kernel,host=n1 context_switches={300}i",
            "net,host=n1,interface=eth0 bytes_recv={1000}i,packets_recv={7}i",
            "net,host=n1,interface=eth1 bytes_recv={500}i",
            "net,host=n1,interface=lo bytes_recv={9000}i",
            "diskio,host=n1,name=sda read_bytes={4096}i,io_time={20}i",
            "diskio,host=n1,name=sda1 read_bytes={4096}i,io_time={20}i",
            "infiniband,device=mlx5_0,host=n1,port=1 port_rcv_data={100}i",
            "nvidia_smi,host=n1,index=0,pstate=P2 utilization_gpu=90i,memory_used=512i,"
            "memory_free=8i"),
            {"cpu_user": 45, "cpu_usage_nice": 5, "cpu_system": 2, "cpu_usage_idle": 53,
             "memory_used": 2 ** 30, "context_switches": 300, "net_receive": 1500,
             "net_packets_recv": 7, "disk_read": 4096, "diskio_io_time": 20, "fabric_receive": 400,
             "gpu_util": 90, "gpu_memory": 512 * MIB, "nvidia_smi_memory_free": 8})

    def test_collectd(self):
        self.assertEqual(self.read(
            "cpu,host=n1,instance=0,type=cpu,type_instance=user value={100}i",
            "cpu,host=n1,instance=1,type=cpu,type_instance=user value={20}i",
            "cpu,host=n1,type=percent,type_instance=system value=3.000000",
            "load,host=n1,type=load shortterm=1.500000,midterm=1.000000",
            "memory,host=n1,type=memory,type_instance=used value=4194304.000000",
            "memory,host=n1,type=memory,type_instance=free value=8.000000",
            "interface,host=n1,instance=eth0,type=if_octets rx={100}i,tx=70.000000",
            "disk,host=n1,instance=sda,type=disk_io_time io_time={30}i",
            "disk_read,host=n1,instance=sda,type=disk_octets value={2048}", tick=1000),
            {"cpu_user": 60, "cpu_system": 3, "load": 1.5, "load_midterm": 1,
             "memory_used": 4 * MIB, "memory_free_raw": 8, "net_receive": 100, "net_send": 70,
             "disk_read": 2048, "disk_disk_io_time_io_time": 30})

    def test_cc_metric_collector(self):
        node = "hostname=n1,type=node"
        self.assertEqual(self.read(
            f"cpu_user,{node},unit=Percent value=120", f"mem_used,{node} value=1024",
            *(f"{name},hostname=n1,type=hwthread,type-id={thread},unit={unit} value={value}"
              for name, unit in (("cpu_user", "Percent"), ("flops_any", "MFlops/s"))
              for thread, value in enumerate((100, 20))),
            "mem_bw,hostname=n1,type=socket,type-id=0 value=9", f"load_one,{node} value=2",
            f"ib_recv,{node},device=mlx5_0,port=1,unit=bytes value={{800}}i",
            f"ib_recv_bw,{node},device=mlx5_0,port=1,unit=bytes/sec value=800",
            f"net_bytes_in,{node},stype=network,stype-id=eth0,unit=bytes/sec value=60",
            "nv_fb_mem_used,hostname=n1,type=accelerator,type-id=0,unit=MByte value=3"),
            {"cpu_user": 60, "memory_used": MIB, "flops": 120e6, "mem_bw": 9, "load": 2,
             "fabric_receive": 800, "ib_recv_bw": 800, "net_receive": 60, "gpu_memory": 3 * MIB})

    def test_a_file_that_is_cut_or_has_no_times(self):
        text = over_time("load,host=a value=1")
        self.assert_fails(["digest", self.write("cut", text[:-15])], "line 61", "cut short")
        self.assert_fails(["digest", self.write("bare", "load,host=a value=1\n")], "line 1",
                          "no timestamp")


class Feeding(StoreTest):
    def setUp(self):
        super().setUp()
        self.start_s = self.now_s - 4000

    def lines(self):
        """Two nodes: for ten minutes busy, and then for ten nearly idle."""
        return "".join(
            over_time(*(f"cpu,cpu=cpu-total,host={node}.example.org usage_user={percent}"
                        for node in ("n1", "n2")), "net,host=n1,interface=eth0 bytes_recv={50}i",
                      start_s=self.start_s + offset_s, steps=steps)
            for offset_s, steps, percent in ((0, 60, 90), (610, 59, 5)))

    def accounts(self):
        def row(job, offset_s):
            start, end = (time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(self.start_s + second))
                          for second in (offset_s, offset_s + 600))
            return f"{job}|alice|COMPLETED|{start}|{end}|n[1-2]|2|8\n"

        return self.write("sacct.txt", "JobID|User|State|Start|End|NodeList|NNodes|NCPUS\n"
                          + row(1, 0) + row(2, 600))

    def assert_cut(self):
        def percents():
            return {job["id"]: round(job["cpu_percent"] or 0, 1) for job in self.jobs()}

        eventually(lambda: percents() == {"1": 90, "2": 5}, "both jobs' series")
        digest = self.digest("1")
        self.assertEqual((digest["job"]["nodes"], digest["metrics"]["cpu_user"]["coverage"],
                          round(digest["metrics"]["net_receive"]["max"])), (2, 1, 50))

    def post(self, server, text, path="write", status=204, **options):
        reply = server.ask(path, text.encode() if isinstance(text, str) else text, **options)
        self.assertEqual(reply.status, status, reply.text)
        return reply.text

    def test_series_over_http_and_then_accounts(self):
        server, lines = self.serve(), self.lines().splitlines(keepends=True)
        pieces = ["".join(lines[first:first + 50]) for first in range(0, len(lines), 50)]
        for piece in pieces[::-1] + pieces[:2]:
            self.post(server, piece)
        self.load(self.accounts())
        self.assert_cut()

    def test_accounts_and_then_series_over_http(self):
        self.load(self.accounts())
        self.post(self.serve(), gzip.compress(self.lines().encode()), "/api/v2/write?bucket=any",
                  headers={"Content-Encoding": "gzip"})
        self.assert_cut()

    def test_files_in_either_order(self):
        inputs = [self.write("lines.txt", self.lines()), self.accounts()]
        for order in (inputs, inputs[::-1]):
            self.db = self.new_db()
            for path in order:
                self.load(path)
            self.assert_cut()

    def test_threads_shared_nodes_and_clusters(self):
        server = self.serve()
        text = over_time("cpu_user,host=n1 value=50", "system,host=n1 n_cpus=8i",
                         start_s=self.start_s, tick=1)
        self.post(server, text, "/write?db=any&precision=s&cluster=lab")
        server.deliver(scheduler_note("1", self.start_s, 600, cpus=8.0, threads_per_core=2.0),
                       scheduler_note("2", self.start_s, 600, cpus=2.0),
                       scheduler_note("3", self.start_s, 600, cpus=8.0, cluster="other"))
        server.await_jobs(lambda jobs: len(jobs) == 3)
        whole, part, elsewhere = (server.json(f"jobs/{job}").get("metrics", {}) for job in "123")
        self.assertEqual(whole["cpu_user"]["avg"], 100)
        self.assertEqual((part["node_cpu_user"]["avg"], "cpu_user" in part), (50, False))
        self.assertEqual(elsewhere, {})

    def test_many_cores_whose_lines_are_split_between_requests(self):
        server = self.serve()
        cores = [f"cpu,cpu=cpu{core},host=n1 usage_user={core % 2 * 80},usage_system=0,"
                 "usage_iowait=0" for core in range(384)]
        for some in (cores[:381], cores[381:]):
            self.post(server, over_time(*some, start_s=self.start_s, steps=6))
        self.post(server, over_time("cpu,cpu=cpu-total,host=n1 usage_user=1", steps=1,
                                    start_s=self.start_s))
        server.deliver(scheduler_note("1", self.start_s, 60, cpus=384.0))
        server.await_jobs(len)
        self.assertAlmostEqual(server.json("jobs/1")["metrics"]["cpu_user"]["avg"], 40)

    def test_a_bad_request_stores_nothing_and_names_its_line(self):
        server = self.serve()
        good = over_time("cpu_user,host=n1,cluster=a value=1", start_s=self.start_s, steps=1)
        for bad, words in (
                ("m,host=a", "no field"), ("m,host=a v=", "not a number"), ("m v=1", "no node"),
                ("m,host v=1", "KEY=VALUE"), ("m,host=a v=nan", "not a number"),
                ("m,host=a v=0x10", "not a number"), ("m,host=a v=1e999", "not a number"),
                ("m,host=a v=99999999999999999999i", "not a number"), ("m,host=a v=1,", "KEY="),
                ('m,host=a v="open', "does not end"), ("m,host=a v=1 12.5", "timestamp"),
                ("m,host=a v=1 -5", "no date"), ("m,host=a,host=b v=1", "twice"),
                (",host=a v=1", "measurement"), ("m,host=a\0 v=1", "NUL"),
                ("m,host=a,cluster=b v=1", "cluster"), (f"m,host={'a' * 300} v=1", "255"),
                (f"cpu_user,host=n1,psu=2 value=2 {self.start_s + 10}", "device")):
            message = self.post(server, good + bad + "\n", status=400)
            self.assertRegex(message, f"line 3.*{words}")
        packed = {"Content-Encoding": "gzip"}
        self.assertIn("line 1", self.post(server, good, "write?precision=s", 400))
        self.assertIn("precision", self.post(server, good, "write?precision=days", 400))
        self.post(server, gzip.compress(good.encode())[:-9], status=400, headers=packed)
        self.post(server, gzip.compress(b"\n" * (16 * MIB + 1)), status=413, headers=packed)
        self.post(server, good, status=415, headers={"Content-Encoding": "br"})
        self.post(server, "")
        self.assertRegex(server.ask("/metrics").text, r"samples\w* 0\n")
        self.post(server, "load,host=n1 value=1")
        self.assertRegex(server.ask("/metrics").text, r"samples\w* 1\n")
