"""Tables of time series: clean, as people save them, damaged, and from known tools."""
import gzip
from collections import defaultdict
from statistics import mean

from support import CORPUS, SondeTest, needs_corpus

CLEAN = """time,node,cpu_user,memory_used
2024-03-31 10:00:00,n1,10.5,1234567
2024-03-31 10:01:00,n1,20,2000000.5
2024-03-31 10:02:00,n1,59.5,3000
"""

AS_SAVED = {
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "   "),
    "aligned by tabs": CLEAN.replace(",", "\t\t"),
    "aligned words": CLEAN.replace(",", "   ").replace("_u", " U"),
    "single blanks": CLEAN.replace(",", " "),
    "quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "blanks after commas": CLEAN.replace(",", ", "),
    "title": 'Run time of "job 7, second try\nDate,2024-04-02\n\n' + CLEAN,
    "comments": "# time, in UTC, of my, run\n# " + CLEAN.replace("n1,20,2000000.5\n",
                                                                 "n1,20,2000000.5\n# pause\n"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "sep and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "thousands commas": CLEAN.replace("1234567", '"1,234,567"').replace("3000", '"3,000"'),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("3000", "3.000"),
    "repeated header": CLEAN.replace("2024-03-31 10:02", CLEAN.split()[0] + "\n2024-03-31 10:02"),
    "footer": CLEAN + "Total,,90,3237567.5\n(3 rows)\n",
    "letter case": CLEAN.replace("time,node,cpu_user", "TIMESTAMP,Host,CPU User"),
    "percent cells": CLEAN.replace("10.5", "10.5%").replace(",20,", ",20 %,"),
    "cells with units": CLEAN.replace("3000", "3 kB"),
    "units row": CLEAN.replace("memory_used\n", "memory_used\n,,%,kB\n").replace(
        "1234567", "1234.567").replace("2000000.5", "2000.0005").replace("3000", "3"),
    "day first": CLEAN.replace("2024-03-31", "31/03/2024"),
    "month name": CLEAN.replace("2024-03-31", "31 Mar 2024").replace(",", "  "),
    "zones": CLEAN.replace(" 10:01:00", "T12:01:00+02:00"),
    "date and time": CLEAN.replace("time", "date,time").replace(" ", ","),
    "unnamed time": CLEAN.replace("time", "when"),
    "Unix milliseconds": CLEAN.replace("2024-03-31 10:00:00", "1711879200000").replace(
        "2024-03-31 10:01:00", "1711879260000").replace("2024-03-31 10:02:00", "1711879320000"),
    "reversed rows": "\n".join(CLEAN.splitlines()[:1] + CLEAN.splitlines()[:0:-1]),
    "row twice": CLEAN + CLEAN.splitlines()[1],
}

REFUSED = {
    "": ["empty"],
    "time,load\n": ["no rows"],
    "0,1\n1,2\n": ["header"],
    "load,cpu_user\n1,2\n": ["named time"],
    "size,speed\n5,1\n3,2\n": ["size", "does not rise"],
    "time,state\n0,up\n": ["no column of numbers"],
    "time,load\n01/02/2024 10:00,1\n": ["line 2", "01/02/2024", "2024-03-01"],
    "time,load\n13/02/2024,1\n02/14/2024,1\n": ["line 3", "02/14/2024"],
    "time;load\n0;1\n1;1,234\n": ["line 3", "1,234", "decimal points"],
    "time,load\n45352.4166667,1\n45352.4173611,1\n": ["line 2", "time_days"],
    "time (cycles),load\n0,1\n": ["time (cycles)", "unit"],
    "time,load\n0,1\n1,high\n": ["line 3", "high", "load"],
    "time,memory_used\n0,1 GB\n1,5%\n": ["line 3", "5%"],
    "time,load\n0,1\nsoon,2\n2,3\n": ["line 3", "soon"],
    "time,load\n0,1\n1,2,5\n": ["line 3", "3 cells"],
    "time,load,ipc\n0,1,1\n1,2": ["line 3", "cut short"],
    'time,load\n0,1\n1,"2\n2,3\n': ["line 3", "quote"],
    "time,load,Load\n0,1,2\n": ["both 'load'"],
    "time,node,load\n0,a,1\n1,,2\n": ["line 3", "no node"],
    "jobid,time,load\n7,0,1\n8,1,2\n": ["several jobs", "7", "8"],
    "time,metric,value\n0,load,1\n0,ipc,2\n1,load,1\n1,ipc,2\n": ["metric", "column of its own"],
    "time,load\n0,1\n\0\0\0": ["not UTF-8 text"],
    "time," + "x" * (1 << 21): ["limit of 1 MiB"],
    "time" + ",x" * 3000 + "\n0" + ",1" * 3000: ["limit of 2000 columns"],
}

SADF = """n1;-1;2024-03-01 09:00:00 UTC;LINUX-RESTART\t(4 CPU)
# hostname;interval;timestamp;CPU;%user;%nice;%system;%iowait;%steal;%idle
n1;10;2024-03-01 10:00:10 UTC;-1;40.00;10.00;5.00;1.00;0.00;44.00
n1;10;2024-03-01 10:00:10 UTC;0;99.00;0.00;1.00;0.00;0.00;0.00
n1;10;2024-03-01 10:00:20 UTC;-1;70,00;0,00;15,00;3,00;0,00;12,00
# hostname;interval;timestamp;kbmemfree;kbmemused;%memused;kbbuffers;kbcached
n1;10;2024-03-01 10:00:10 UTC;2000;8000;80.00;1000;4000
# hostname;interval;timestamp;DEV;tps;rkB/s;wkB/s;%util
n1;10;2024-03-01 10:00:10 UTC;sda;1.00;100.00;0.00;10.00
n1;10;2024-03-01 10:00:10 UTC;sda1;1.00;100.00;0.00;10.00
n1;10;2024-03-01 10:00:10 UTC;sdb;1.00;50.00;0.00;90.00
# hostname;interval;timestamp;IFACE;rxpck/s;rxkB/s
n1;10;2024-03-01 10:00:10 UTC;lo;1.00;500.00
n1;10;2024-03-01 10:00:10 UTC;eth0;1.00;2.00
n1;10;2024-03-01 10:00:10 UTC;eth1;1.00;3.00
"""


class TableTest(SondeTest):
    def digest(self, text):
        (self.dir / "table.csv").write_bytes(text.encode())
        return self.json("digest", "table.csv")

    def series(self, times, values=None):
        rows = zip(times, values or [1] * len(times))
        return self.digest("time,x\n" + "".join(f"{time},{value}\n" for time, value in rows))

    def assert_averages(self, document, tolerance=1e-6, **expected):
        for name, value in expected.items():
            self.assertAlmostEqual(document["metrics"][name]["avg"], value,
                                   delta=abs(value) * tolerance, msg=name)

    def assert_warns(self, document, words):
        self.assertIn(words, " ".join(document["warnings"]))


class AsSaved(TableTest):
    def test_every_form_gives_the_clean_figures(self):
        for name, text in {"clean": CLEAN, **AS_SAVED}.items():
            with self.subTest(name):
                document = self.digest(text)
                self.assertEqual(document["job"]["start"], "2024-03-31T10:00:00Z")
                self.assertEqual(document["job"]["duration_s"], 180)
                self.assertEqual(list(document["metrics"]), ["cpu_user", "memory_used"])
                self.assertEqual(document["metrics"]["cpu_user"]["scope"], "job")
                self.assert_averages(document, cpu_user=30, memory_used=3237567.5 / 3)

    def test_bad_tables_name_the_cause(self):
        for text, words in REFUSED.items():
            with self.subTest(text[:60]):
                self.write("bad.csv", text)
                self.assert_fails(["digest", "bad.csv"], "bad.csv", *words)

    def test_later_rows_settle_a_doubt(self):
        rows = "".join(f"{time};1,500\n" for time in range(3000))
        self.assert_averages(self.digest(f"time;x\n{rows}3000;1,5\n"), x=1.5)
        self.assert_averages(self.digest(f"time;x\n{rows}3000;1,500.0\n"), x=1500)
        document = self.series(["12/03/2024 23:59:00", "13/03/2024 00:00:00"])
        self.assertEqual(document["job"]["start"], "2024-03-12T23:59:00Z")

    def test_gzip_and_pipe(self):
        packed = gzip.compress(CLEAN.encode())
        (self.dir / "whole").write_bytes(packed)
        (self.dir / "cut").write_bytes(packed[:-20])
        self.assert_averages(self.json("digest", "whole"), cpu_user=30)
        self.assert_averages(self.json("digest", "/dev/stdin", input=CLEAN), cpu_user=30)
        self.assert_fails(["digest", "cut"], "cut short")


class Times(TableTest):
    def assert_span(self, document, duration_s, coverage):
        self.assertAlmostEqual(document["job"]["duration_s"], duration_s)
        self.assertAlmostEqual(document["metrics"]["x"]["coverage"], coverage, places=3)

    def test_missing_rows_are_gaps(self):
        self.assert_span(self.series([*range(10), *range(30, 40)]), 40, 0.5)
        self.assert_span(self.series([*range(10), *range(11, 20)]), 20, 0.95)

    def test_growing_interval_is_no_gap(self):
        times = [*range(10), *range(10, 30, 2), *range(30, 110, 8)]
        document = self.series(times, [0] * 20 + [11] * 10)
        self.assert_span(document, 110, 1)
        self.assert_averages(document, x=8)
        self.assert_span(self.series([0, 1, 3, 7, 15, 31, 63, 127]), 191, 1)

    def test_gap_among_uneven_intervals(self):
        times = [*range(10), *range(10, 50, 4), *range(150, 190, 4)]
        self.assert_span(self.series(times), 190, 90 / 190)

    def test_clock_passes_midnight(self):
        document = self.series(["23:59:40", "23:59:50", "00:00:00", "00:00:10"])
        self.assert_span(document, 40, 1)
        self.assertIsNone(document["job"]["start"])

    def test_unit_in_the_heading(self):
        self.assert_span(self.digest("time_ms,x\n500,1\n750,1\n"), 0.5, 1)
        self.assert_span(self.digest("Time (min),x\n0,1\n2,1\n"), 240, 1)

    def test_repeated_time_takes_the_mean(self):
        document = self.series([0, 1, 1, 2], [3, 1, 5, 3])
        self.assertEqual(document["metrics"]["x"]["max"], 3)
        self.assert_warns(document, "repeat a time")

    def test_one_row(self):
        self.assert_span(self.series([5]), 1, 1)

    def test_many_rows(self):
        document = self.series(range(200000), [time % 10 for time in range(200000)])
        self.assert_span(document, 200000, 1)
        self.assert_averages(document, x=4.5)


class Columns(TableTest):
    def test_missing_values_and_text(self):
        document = self.digest("time,load,ipc,state\n0,2,,up\n1,NA,null,up\n2,NaN,,down\n3,4,,up\n")
        self.assert_averages(document, load=3)
        self.assertEqual(document["metrics"]["load"]["coverage"], 0.5)
        self.assertEqual(list(document["metrics"]), ["load"])
        self.assert_warns(document, "'state' holds text")
        self.assert_warns(document, "'ipc' has no values")

    def test_units(self):
        document = self.digest("time,memory_used (GB),swap [MiB],load (%),clock (MHz)\n0,2,3,4,5\n")
        self.assert_averages(document, memory_used=2e9, swap=3 << 20, clock=5e6)
        self.assertNotIn("load", document["metrics"])

    def test_description(self):
        table = "JobID,name,time,node,cores,load\n7,a b,0,n1,8,1\n7,a b,0,n2,4,1\n"
        job = self.digest(table)["job"]
        self.assertEqual((job["id"], job["name"], job["nodes"], job["cores"]), ("7", "a b", 2, 12))

    def test_node_values_are_not_added_over_gpus(self):
        document = self.digest("time,gpu,gpu_util,gpu_memory,memory_used\n"
                               "0,0,100,1e9,5e9\n0,1,0,1e9,5e9\n1,0,100,1e9,7e9\n1,1,0,1e9,7e9\n")
        self.assert_averages(document, gpu_util=50, gpu_memory=2e9, memory_used=6e9)

    def test_gpu_alone_is_a_value(self):
        self.assert_averages(self.digest("time,cpu,gpu\n0,1,10\n1,1,30\n"), gpu=20)

    def test_nvidia_smi(self):
        document = self.digest("timestamp, name, index, utilization.gpu [%], memory.used [MiB]\n"
                               "2024/03/01 10:00:00.100, A100, 0, 80 %, 1024 MiB\n"
                               "2024/03/01 10:00:00.100, A100, 1, 40 %, 2048 MiB\n")
        self.assert_averages(document, gpu_util=60, gpu_memory=3 << 30)
        self.assertNotIn("memory_used", document["metrics"])

    def test_llview_names_mean_nothing_elsewhere(self):
        self.assertEqual(list(self.digest("time,usage,used_mem\n0,1,2\n")["metrics"]),
                         ["usage", "used_mem"])


class Sadf(TableTest):
    def test_sections(self):
        document = self.digest(SADF)
        job = document["job"]
        self.assertEqual((job["start"], job["duration_s"], job["cores"]),
                         ("2024-03-01T10:00:00Z", 20, 4))
        self.assertEqual(document["metrics"]["cpu_user"]["scope"], "node")
        self.assert_averages(document, cpu_user=60, cpu_system=10, cpu_iowait=2, disk_busy=90,
                             memory_used=3000 * 1024, disk_read=150 * 1024, net_receive=5 * 1024)
        self.assert_averages(document, **{"%idle": 28})

    def test_saved_by_a_spreadsheet(self):
        text = SADF.replace("\t", " ")
        quoted = "".join('"' + line.replace(";", '","') + '"\r\n' for line in text.splitlines())
        for saved in quoted, "Title\n" + text.replace(";", "\t"), text.replace("%user", "%USER"):
            self.assertEqual(self.digest(saved)["metrics"], self.digest(SADF)["metrics"])

    def test_thousands_and_padding_from_a_spreadsheet(self):
        head = "# hostname;interval;timestamp;kbavail\nn1;60;2024-03-01 10:00:00 UTC;"
        for cells in "123456", "123,456", "123.456;;":
            self.assert_averages(self.digest(f"{head}{cells}\n"), memory_free=123456 * 1024)

    def test_cut(self):
        self.write("cut.csv", SADF[:-8])
        self.assert_fails(["digest", "cut.csv"], "line 15", "cut")


def time_weighted_mean(path, column):
    """Each value holds until the next row of its node or device."""
    header, *rows = (line.split() for line in path.read_text().splitlines())
    places = defaultdict(list)
    for row in rows:
        places[row[2]].append((int(row[1]), float(row[header.index(column)])))
    return mean(sum((end - start) * value for (start, value), (end, _) in zip(samples, samples[1:]))
                / (samples[-1][0] - samples[0][0]) for samples in places.values())


@needs_corpus
class Corpus(TableTest):
    tables = CORPUS / "jobs" / "tables"

    def test_llview_nodes(self):
        for job, nodes in ("9438058", 3), ("9482789", 1):
            path = self.tables / f"LoadMem_{job}_node.dat"
            document = self.json("digest", path)
            self.assertEqual((document["job"]["id"], document["job"]["nodes"]), (job, nodes))
            self.assertEqual(document["metrics"]["load"]["coverage"], 1)
            self.assert_averages(document, 0.003, load=time_weighted_mean(path, "load"),
                                 cpu_user=time_weighted_mean(path, "usage"),
                                 power=time_weighted_mean(path, "currentwatts"),
                                 memory_used=time_weighted_mean(path, "used_mem") * 2**30)

    def test_llview_gpus_join_their_nodes(self):
        gpus = self.tables / "GPU_9438058_node.dat"
        document = self.json("digest", gpus, self.tables / "LoadMem_9438058_node.dat")
        self.assertEqual(document["job"]["nodes"], 3)
        self.assertIn("load", document["metrics"])
        self.assert_averages(document, 0.003, gpu_util=time_weighted_mean(gpus, "gpu_usage"),
                             gpu_memory=4 * time_weighted_mean(gpus, "gpu_memu") * 2**30)

    def test_sadf(self):
        path = self.tables / "sadf-d.csv"
        columns = defaultdict(list)
        for line in path.read_text().splitlines():
            if line.startswith("#"):
                header = line.split(";")
            elif (row := dict(zip(header, line.split(";")))).get("CPU", "-1") == "-1":
                for name in row.keys() - {"# hostname", "timestamp", "IFACE"}:
                    columns[name].append(float(row[name]))
        document = self.json("digest", path)
        self.assertEqual(document["job"]["cores"], 2)
        self.assertEqual(document["job"]["duration_s"], len(columns["%user"]))
        self.assert_averages(document, cpu_user=mean(columns["%user"]) + mean(columns["%nice"]),
                             cpu_system=mean(columns["%system"]), load=mean(columns["runq-sz"]),
                             memory_used=1024 * mean(columns["kbmemused"]),
                             disk_write=512 * mean(columns["bwrtn/s"]))
