"""ClusterCockpit job archives, in the older and the newer schema."""
import csv
import gzip
import json
from statistics import mean

from support import CORPUS, SondeTest, needs_corpus

JOB = "archive/c1/1/234/1700000000"
TOPOLOGY = {"socket": [[0, 1, 4, 5], [2, 3, 6, 7]], "core": [[0, 4], [1, 5], [2, 6], [3, 7]]}
CLUSTER = {
    "name": "c1",
    "metricConfig": [{"name": "mem_used", "scope": "node", "peak": 64,
                      "unit": {"base": "B", "prefix": "G"}}],
    "subClusters": [{"name": "other"}, {
        "name": "main", "socketsPerNode": 2, "coresPerSocket": 2, "threadsPerCore": 2,
        "flopRateSimd": {"unit": {"base": "F/s", "prefix": "G"}, "value": 400},
        "memoryBandwidth": 80, "topology": TOPOLOGY}],
}
META = {"jobId": 1234, "user": "u", "project": "p", "cluster": "c1", "subCluster": "main",
        "numNodes": 1, "exclusive": 1, "startTime": 1700000000, "duration": 120, "walltime": 600,
        "jobState": "timeout", "metaData": {"jobName": "run"}, "resources": [{"hostname": "n1"}]}


def scope(unit, *series):
    return {"unit": unit, "timestep": 60,
            "series": [{"hostname": "n1", "id": index, "data": data}
                       for index, data in enumerate(series)]}


DATA = {
    "cpu_load": {"node": scope({"base": ""}, [4, None])},
    "cpu_user": {"hwthread": scope({"base": ""}, [100, 100], [0, 0])},
    "mem_used": {"node": scope("GB", [1, 3])},
    "mem_bw": {"socket": scope({"base": "B/s", "prefix": "G"}, [1, 1], [2, 2])},
    "flops_any": {"core": scope("GF/s", [9, 9]), "node": scope("GF/s", [5, 5])},
    "clock": {"core": scope({"base": "Hz", "prefix": "M"}, [1000, 1000], [3000, 3000])},
    "acc_utilization": {"accelerator": scope("%", [90, 90], [10, 10]),
                        "node": scope("%", [100, 100])},
    "filesystems": [{"name": name, "read_bw": {"node": scope("MB/s", [1, 2])}} for name in "ab"],
}


class ArchiveTest(SondeTest):
    def make(self, data=DATA, **meta):
        self.write("archive/version.txt", "1\n")
        self.write("archive/c1/cluster.json", json.dumps(CLUSTER))
        self.write(f"{JOB}/meta.json", json.dumps({**META, **meta}))
        self.write(f"{JOB}/data.json", json.dumps(data, indent=2))

    def first_row(self, path):
        return next(csv.DictReader(self.sonde("export", path, "--to", "csv").stdout.splitlines()))


class OwnSamples(ArchiveTest):
    def test_scopes_names_and_units(self):
        self.make()
        metrics = self.json("digest", JOB)["metrics"]
        self.assertEqual({name: figures["avg"] for name, figures in metrics.items()},
                         {"load": 4, "cpu_user": 100, "memory_used": 2e9, "memory_bandwidth": 3e9,
                          "flops": 5e9, "clock": 2e9, "gpu_util": 50, "io_read": 3e6})
        self.assertEqual(metrics["load"]["coverage"], 0.5)
        self.assertEqual({figures["scope"] for figures in metrics.values()}, {"job"})

    def test_description(self):
        self.make()
        expected = {"cores": "4", "threads_per_core": "2", "sockets": "2", "gpus": "2",
                    "peak_flops": "400000000000", "peak_memory_bytes_per_s": "80000000000",
                    "memory_total_bytes": "64000000000", "job_id": "1234", "job_name": "run",
                    "job_state": "timeout", "job_time_limit": "600", "job_start": "1700000000"}
        row = self.first_row(JOB)
        self.assertEqual({name: row[name] for name in expected}, expected)
        self.assertTrue(row["job_scheduler"])

    def test_any_path_to_the_job(self):
        self.make()
        expected = self.json("digest", JOB)
        for path in f"{JOB}/meta.json", f"{JOB}/data.json", "archive/c1/", "archive":
            self.assertEqual(self.json("digest", path), expected, path)
        data = self.dir / JOB / "data.json"
        data.with_suffix(".json.gz").write_bytes(gzip.compress(data.read_bytes()))
        data.unlink()
        for path in JOB, f"{JOB}/data.json.gz":
            self.assertEqual(self.json("digest", path), expected, path)

    def test_shared_node(self):
        resources = [{"hostname": "n1", "hwthreads": [0, 4], "accelerators": ["0", "1"]}]
        for sharing in {"exclusive": 0}, {"shared": "multi_user"}:
            self.make(resources=resources, **sharing)
            row = self.first_row(JOB)
            self.assertEqual((row["cores"], row["sockets"], row["gpus"], row["peak_flops"]),
                             ("1", "1", "2", "100000000000"))
            self.assertEqual(row["job_shares_nodes"], "true")
            metrics = self.json("digest", JOB)["metrics"]
            self.assertEqual({name for name in metrics if metrics[name]["scope"] == "node"},
                             {"load", "memory_used", "memory_bandwidth", "io_read"})

    def test_missing_files_are_named(self):
        for name in "archive/c1/cluster.json", f"{JOB}/data.json":
            self.make()
            (self.dir / name).unlink()
            self.assertIn(f"no {name.split('/')[-1]}", str(self.json("digest", JOB)["warnings"]))

    def test_several_jobs(self):
        self.make()
        self.write("archive/c1/1/235/1700000500/meta.json", json.dumps(META))
        self.assert_fails(["digest", "archive"], "several jobs", "234", "235")

    def test_damage(self):
        for name, text, cause in [
            ("data.json", json.dumps(DATA)[:200], "cut short"),
            ("data.json", json.dumps(DATA).replace(":", "=", 3), "damaged"),
            ("data.json", '{"a":' + "[" * 100000, "nested"),
            ("data.json", json.dumps(DATA).replace('"timestep": 60', '"timestep": 0'), "timestep"),
            ("meta.json", json.dumps(META)[:50], "cut short"),
            ("meta.json", '{"a":' + "[" * 100000, "nested"),
            ("meta.json", json.dumps({**META, "startTime": 1700000000000}), "seconds"),
            ("meta.json", "{}", "not a ClusterCockpit job"),
        ]:
            with self.subTest(name=name, cause=cause):
                self.make()
                self.write(f"{JOB}/{name}", text)
                self.assert_fails(["digest", JOB], JOB, cause)


@needs_corpus
class Corpus(ArchiveTest):
    NAMES = {"cpu_load": ("load", 1), "mem_used": ("memory_used", 1e9), "ipc": ("ipc", 1),
             "flops_any": ("flops", 1e9), "mem_bw": ("memory_bandwidth", 1e9),
             "clock": ("clock", 1e6)}

    def check(self, cluster, nodes, cores, names):
        folder = CORPUS / "jobs" / "clustercockpit" / cluster
        path = next(folder.rglob("data.json*"))
        data = json.loads(gzip.decompress(path.read_bytes()) if path.suffix == ".gz"
                          else path.read_bytes())
        duration_s = json.loads(path.with_name("meta.json").read_text())["duration"]
        document = self.json("digest", folder)
        job = document["job"]
        self.assertEqual((job["nodes"], job["cores"], job["duration_s"]),
                         (nodes, cores, duration_s))

        def average(values):
            return mean(value for value in values if value is not None)

        for theirs, (ours, factor) in {**self.NAMES, **names}.items():
            expected = factor * mean(average(one["data"]) for one in data[theirs]["node"]["series"])
            self.assertAlmostEqual(document["metrics"][ours]["avg"], expected,
                                   delta=expected * 1e-3, msg=ours)
        return document

    def test_emmy(self):
        document = self.check("emmy", 32, 640, {"rapl_power": ("power", 1)})
        self.assertEqual(document["metrics"]["memory_used"]["unit"], "B")
        self.assertIsNone(document["resources"]["time_limit_s"])

    def test_fritz(self):
        self.check("fritz", 1, 72, {"cpu_user": ("cpu_user", 1), "cpu_power": ("power", 1),
                                    "ib_recv": ("fabric_receive", 1)})
