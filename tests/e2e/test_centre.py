"""Cluster descriptions, partitions and the system, on any back end."""
import csv
import io

from centre_support import (DAY_S, DESCRIPTION, GIGABIT, HOSTILE, START_S, history, job_table,
                            measured_hour, node_batches)
from server_support import StoreTest, eventually
from support import CORPUS, finding_ids, needs_corpus


def ids(jobs):
    return [job["id"] for job in jobs]


def ranked(wasters, key):
    return [(waster["name"], round(waster[key], 3)) for waster in wasters]


class CentreTest(StoreTest):
    def load_history(self):
        self.load(self.write("lab.yaml", DESCRIPTION), self.write("jobs.csv", history()))

    def spool(self, batches, name="spool.batch"):
        (self.dir / name).write_bytes(b"".join(batches))
        return name

    def partitions(self, *options):
        listed = self.json("partitions", "--db", self.db, *options)["partitions"]
        return {partition["name"]: partition for partition in listed}

    def system(self, *options):
        return self.json("system", "--db", self.db, *options)

    def resource(self, metric, *options, source="nodes"):
        found = [it for it in self.system(*options)["resources"]
                 if (it["metric"], it["source"]) == (metric, source)]
        return found[0] if found else None

    def text(self, command, *options):
        return self.sonde(command, "--db", self.db, *options).stdout


class Descriptions(CentreTest):
    def test_edits_win_over_scontrol_and_that_over_the_nodes(self):
        self.load(self.spool(node_batches("n9", START_S, 1)))
        self.assertRegex(self.text("cluster"), r"node_type: true\n +nodes: n9\n +cores: 4")
        edits = self.write("edits.yaml", "cluster: lab\npartitions: [{name: batch, cores: 6}]")
        node = "NodeName=n9 Sockets=2 CoresPerSocket=4 RealMemory=2048 Partitions=batch\n"
        self.load("--cluster", "lab", edits, self.write("nodes.txt", node))
        self.load("--cluster", "lab", self.write("limits.txt", "PartitionName=batch Nodes=n9 "
                                                 "MaxTime=02:00:00\n"))
        shown = self.text("cluster", "--cluster", "lab")
        self.assertRegex(shown, r"name: batch\n +nodes: n9\n +cores: 6\n[^-]*memory: 2 GiB\n"
                                r" +time_limit: 2h")
        self.load(self.write("edits.yaml", "cluster: lab\npartitions: []"))
        self.assertIn("cores: 8", self.text("cluster"))
        self.load(self.write("edits.yaml", shown))
        self.assertEqual(self.sonde("cluster", "--server", self.serve().url).stdout, shown)

        broken = self.write("bad.yaml", "partitions:\n  - name: batch\n    memory: 256\n")
        self.assertIn("bad.yaml: line 3", self.load(broken, status=1).stderr)
        self.assertEqual(self.text("cluster"), shown)

    def test_a_later_description_judges_the_stored_jobs_again(self):
        self.load(self.write("jobs.csv", history()))
        self.assertEqual(self.jobs("--finding", "wrong-partition"), [])
        description = self.write("lab.yaml", DESCRIPTION)
        self.assertIn("again", self.load(description).stdout)
        self.assertNotIn("again", self.load(description).stdout)
        misplaced = self.jobs("--fit", "misplaced", "--sort", "gpu-waste")
        self.assertEqual([(job["id"], job["better_partition"]) for job in misplaced],
                         [(job, "batch") for job in ("903", "902", "901", "900")])
        self.assertIn("wrong-partition", finding_ids(self.digest("903")["findings"]))
        [job] = self.jobs("--search", "102")
        self.assertEqual((round(job["flops"] / 1e9), round(job["peak_flops"] / 1e9)), (60, 400))

    def test_the_size_of_a_node_tells_that_a_job_had_only_a_part(self):
        series = "time,node,cpu_user\n" + "".join(
            f"{START_S + 60 * minute},n1,50\n" for minute in range(61))
        jobs = job_table([{"job_id": 1, "cores": 2, "shared": "", "node_list": "n1"}])
        self.load("--cluster", "lab", self.write("jobs.csv", jobs), self.write("n1.csv", series))
        self.assertIn("cpu_user", self.digest("1")["metrics"])
        self.load(self.write("lab.yaml", DESCRIPTION))
        self.assertEqual(list(self.digest("1")["metrics"]), ["node_cpu_user"])


class Partitions(CentreTest):
    def test_jobs_are_judged_and_each_count_is_that_of_a_list(self):
        self.load_history()
        batch, gpu = self.partitions().values()
        self.assertEqual((batch["cluster"], batch["jobs"], batch["core_hours"]),
                         ("lab", 121, 4 * (120 * 18 + 240)))
        self.assertEqual({name: it["jobs"] for name, it in batch["fit"].items() if it["jobs"]},
                         {"good": 119, "underused": 1, "unknown": 1})
        self.assertEqual((gpu["special"], gpu["better_partitions"], gpu["wasted_gpu_hours"]),
                         ("gpu", {"batch": 4}, 20))
        self.assertAlmostEqual(gpu["gpu_percent"], 90 * 68 / 78, places=3)
        self.assertAlmostEqual(batch["median_share_of_peak"], 0.3, delta=0.01)
        self.assertAlmostEqual(max(job["flops_per_core"] for job in batch["flop_rates"])
                               / batch["peak_flops_per_core"], 0.6, places=4)
        for finding, jobs in gpu["findings"].items():
            self.assertEqual(len(self.jobs("--partition", "gpu", "--finding", finding)), jobs)
        self.assertIn("batch for 4", self.text("partitions"))
        rows = list(csv.DictReader(io.StringIO(self.text("partitions", "--csv"))))
        self.assertEqual([(row["name"], row["misplaced_jobs"], row["verdict"]) for row in rows],
                         [("batch", "0", batch["verdict"]), ("gpu", "4", gpu["verdict"])])

    def test_ten_jobs_of_known_use_are_needed_for_a_conclusion(self):
        sizes = {"nine": (9, 99), "ten": (10, 99), "": (30, "")}
        self.load(self.write("jobs.csv", job_table(
            {"job_id": 100 * jobs + job, "partition": name, "cpu_user": cpu}
            for name, (jobs, cpu) in sizes.items() for job in range(jobs))))
        found = self.partitions()
        self.assertEqual({name: it["enough_jobs"] for name, it in found.items()},
                         {"nine": False, "ten": True, None: False})
        self.assertEqual(found["ten"]["verdict"], "All 10 jobs fit.")
        self.assertIsNone(found[None]["wasted_core_hours"])
        self.assertEqual(len(self.jobs("--partition", "-")), 30)

    def test_a_verdict_names_every_fault_and_what_is_not_known(self):
        kinds = [{"partition": "gpu", "cpu_user": 99}] * 10 + [{"partition": "gpu", "gpus": 2}] * 11
        self.load(self.write("lab.yaml", DESCRIPTION), self.write("jobs.csv", job_table(
            {"job_id": place + 1, **kind} for place, kind in enumerate(kinds))))
        gpu = self.partitions()["gpu"]
        self.assertIn("11 of its 21 jobs is not known", gpu["verdict"])
        self.assertEqual((gpu["gpu_hours"], gpu["wasted_gpu_hours"]), (22, None))
        self.assertEqual({(job["wasted_core_hours"], job["wasted_gpu_hours"])
                          for job in self.jobs("--fit", "unknown")}, {(None, None)})
        self.load(self.write("more.csv", job_table(
            {"job_id": 50 + place, "partition": "gpu", "gpus": 2, "gpu_util": 20}
            for place in range(12))))
        self.assertRegex(self.partitions()["gpu"]["verdict"], "0 fit; 12 left .*; 10 had no use")


class Accounts(CentreTest):
    FIELDS = "JobID,JobIDRaw,State,Start,Elapsed,NNodes,NCPUS,TotalCPU"
    ARRAY = (f"7_0|8|OUT_OF_MEMORY|{START_S}|01:00:00|1|8|01:00:00\n"
             f"7_1|9|TIMEOUT|{START_S}|01:00:00|1|8|01:00:00\n"
             f"7_2|7|COMPLETED|{START_S}|01:00:00|1|8|01:00:00\n")

    def test_a_listing_with_no_header_is_told_of_fields(self):
        self.assertIn("--fields", self.load(self.write("jobs.txt", self.ARRAY), status=1).stderr)

    def test_no_more_time_is_advised_than_the_partition_allows(self):
        self.load(self.write("lab.yaml", "partitions: [{name: batch, time_limit: 24h}]"),
                  self.write("jobs.csv", job_table([{"job_id": 1, "duration_s": 22 * 3600}])))
        self.assertIn("--time=24:00:00", self.text("digest", "1"))

    def test_waste_does_not_hide_how_a_task_ended_or_that_it_is_one_of_many(self):
        self.load("--fields", self.FIELDS, self.write("jobs.txt", self.ARRAY))
        self.assertRegex(self.text("digest", "7_0"), "^This job ran out of memory; it kept")
        self.assertRegex(self.text("digest", "7_1"), "^This job ran out of time; it kept")
        self.assertIn("7 is an array", self.text("digest", "7"))
        self.assertNotIn("is an array", self.text("digest", "7_2"))


class System(CentreTest):
    def test_waste_quiet_hours_and_odd_jobs_from_the_jobs_own_figures(self):
        self.load_history()
        system = self.system()
        gpus, cores = system["waste"]["gpus"], system["waste"]["cores"]
        self.assertEqual(ranked(gpus["users"] + gpus["accounts"], "wasted_gpu_hours"),
                         [("bob", 20), ("vision", 20)])
        self.assertEqual(ids(gpus["jobs"]), ["903", "902", "901", "900"])
        self.assertEqual([user["name"] for user in cores["users"]], [HOSTILE, "bob"])
        self.assertAlmostEqual(sum(it["wasted_core_hours"] for it in cores["findings"]),
                               system["wasted_core_hours"], places=3)
        self.assertEqual(system["quiet_hours"], [0, 1, 2, 3, 4, 5])
        self.assertEqual(system["allocated"]["cores"]["means"][5:7], [4, 52])
        self.assertEqual([(job["id"], job["metric"]) for job in system["outliers"]],
                         [("100", "io_write"), ("101", "cpu_user")])
        [peak] = system["peaks"]
        self.assertEqual((peak["metric"], peak["saturated"], ids(peak["jobs"])),
                         ("io_write", False, ["100"]))
        self.assertIsNone(system["slow_nodes"])
        means = self.resource("cpu_user", source="jobs")["means"]
        self.assertEqual((means[0], means[30]), (None, 99))
        self.assertIn("00:00 to 06:00 UTC", self.text("system"))
        self.assertIn("users,bob,,,wasted_gpu_hours,20\n", self.text("system", "--csv"))

    def test_a_stretch_of_time_has_the_load_of_jobs_that_started_before_it(self):
        self.load_history()
        system = self.system("--since", "2026-01-03T12:00", "--until", "2026-01-03T13:00")
        self.assertEqual((system["jobs"], system["step_s"]), (0, 60))
        self.assertEqual(system["allocated"]["cores"]["means"], [52] * 60)
        self.assertIsNone(system["quiet_hours"])
        self.assertEqual(self.text("system", "--since", "2027-01-01"), "No stored job matches.\n")

    def test_a_description_that_comes_after_the_series_applies_to_them(self):
        self.load(self.spool(measured_hour(START_S)))
        self.assertIsNone(self.resource("cpu_user", "--partition", "batch"))
        self.load(self.write("lab.yaml", DESCRIPTION))
        self.assertEqual(self.resource("cpu_user", "--partition", "batch")["mean"], 50)
        link = self.system()["peaks"][0]
        self.assertEqual((link["saturated"], link["limit"]), (True, GIGABIT))

    def test_the_nodes_series_give_peaks_and_slow_nodes(self):
        batches = measured_hour(START_S)
        # Late, out of order and twice.
        self.load(self.write("lab.yaml", DESCRIPTION), self.spool(batches[::2]))
        self.load(self.spool(batches[::-1]))
        system = self.system()
        link, *others = system["peaks"]
        self.assertEqual((link["metric"], link["saturated"], link["node"], link["limit"]),
                         ("net_send", True, "n2", GIGABIT))
        self.assertEqual((link["start"], link["times"], ids(link["jobs"])),
                         ("2026-01-01T00:25:00Z", 3, ["3"]))
        self.assertEqual([(it["metric"], it["value"], it["saturated"], ids(it["jobs"]))
                          for it in others], [("lustre_write", 5.03e8, False, ["3"])])
        [node] = system["slow_nodes"]
        self.assertEqual((node["name"], node["slow_jobs"], node["compared_jobs"], node["speed"]),
                         ("n3", 5, 6, 0.6))
        self.assertRegex(self.text("system"), r"Saturated: 120 MB/s, 96% of the limit, on n2")

        self.assertEqual(self.resource("cpu_user")["means"], [50] * 60)
        self.assertEqual(self.resource("cpu_user", "--partition", "batch")["mean"], 50)
        self.assertIsNone(self.resource("cpu_user", "--partition", "gpu"))
        mean = 1e6 + (0.96 * GIGABIT - 1e6) * 3 / 240
        for days, step_s in (2, 600), (20, 3600), (100, 21600), (500, DAY_S):
            late = {"job_id": 1000 + days, "start": START_S + days * DAY_S}
            self.load(self.write("late.csv", job_table([late])))
            self.assertEqual(self.system()["step_s"], step_s)
            sent = self.resource("net_send")
            self.assertAlmostEqual(sent["mean"], mean, delta=100)
            self.assertEqual(sent["max"], 0.96 * GIGABIT)

    def test_a_server_keeps_the_loads_and_shows_a_user_only_their_own_jobs(self):
        self.load_history()
        tokens = self.write("tokens", "chief-secret\nnode-secret agent\nbob-secret user bob\n")
        server = self.serve("--token-file", tokens)
        server.deliver(b"".join(node_batches("n1", self.now_s - 300, 3)), token="node-secret")
        eventually(lambda: any(it["source"] == "nodes" for it in server.json(
            "system", token="chief-secret")["resources"]), "the loads")
        system = server.json("system", token="bob-secret")
        self.assertEqual((system["jobs"], system["until"]), (12, "2026-01-02T00:00:00Z"))
        self.assertEqual({it["source"] for it in system["resources"]}, {"jobs"})
        for question in "system", "partitions":
            for query in "format=json", "format=text", "format=csv", "user=alice":
                reply = server.ask(f"{question}?{query}", token="bob-secret")
                self.assertEqual(reply.status, 200)
                self.assertNotRegex(reply.text, "alice|physics|onerror|io_write")
            self.assertEqual([server.ask(question, token=token).status
                              for token in (None, "node-secret")], [401, 403])


@needs_corpus
class Corpus(CentreTest):
    def test_the_idle_gpu_jobs_are_found_and_ranked(self):
        table = CORPUS / "accounting/footprints.csv"
        self.load(table, CORPUS / "jobs/clustercockpit")
        rows = list(csv.DictReader(io.StringIO(table.read_text())))
        idle = {row["job_id"]: int(row["gpus"]) * int(row["duration_s"]) / 3600 for row in rows
                if row["gpu_util"] == "0" and int(row["gpus"])}
        found = [job for job in self.jobs("--finding", "gpu-unused", "--sort", "gpu-waste")
                 if job["id"] in idle]
        self.assertEqual((len(idle), len(found)), (94, 94))
        for job, hours in zip(found, sorted(idle.values(), reverse=True)):
            self.assertAlmostEqual(job["wasted_gpu_hours"], hours, places=5)
        partitions = self.partitions("--cluster", "alex")
        self.assertEqual({name: (it["jobs"], it["enough_jobs"]) for name, it in partitions.items()},
                         {"a40": (211, True), "a100": (87, True), "preempt": (5, False)})
        # Its whole nodes of 72 cores are of one type, and some of their means are past its peaks.
        bandwidths = {row["job_id"]: float(row["memory_bandwidth"]) for row in rows}
        bound = [bandwidths[job] for job in ids(self.jobs("--finding", "memory-bound"))]
        self.assertTrue(bound and max(bound) <= 1.25 * 350e9, bound)
        self.assertIn("peak_flops: 9216 Gflop/s", self.text("cluster", "--cluster", "fritz"))

    def test_accounting_alone_shows_what_was_allocated(self):
        self.load(CORPUS / "accounting/NASA-iPSC-1993-3.1-cln.swf.gz",
                  self.write("later.csv", job_table([{"job_id": 1}])))
        system = self.system("--until", "2000-01-01")
        self.assertEqual((system["until"][:7], system["day"]["days"] > 80), ("1994-01", True))
        self.assertEqual((system["jobs"], system["resources"], system["peaks"]), (18239, [], []))
        self.assertEqual((system["wasted_core_hours"], system["outliers"]), (None, None))
        self.assertTrue(40 < system["allocated"]["cores"]["mean"] < 128)
