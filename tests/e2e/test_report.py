"""The pages of sonde report, view and compare, and the tests of tests/browser on such pages."""
import contextlib
import http.client
import json
import re
import subprocess
import urllib.parse

from support import CORPUS, SONDE, SOURCE, SondeTest, needs_corpus, reject_constant
from traces import known_trace, wide_trace

HOSTILE = "</script><script>alert(1)</script><img src=x onerror=alert(2)><!--"
SIZE_LIMIT_BYTES = 20e6


def table(header, rows):
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])


def job_table():
    """As tests/browser/charts.test.mjs describes it."""
    rows = [(time, f"n{node}", 2 if time < 200 else 40 if node == 3 else 96,
             10**9 + time * 10**7, 0)
            for time in range(0, 1000, 10) if not 600 <= time < 700 for node in range(1, 5)]
    return table(["time", "node", "cpu_user", "memory_used", "swap"], rows)


def wide_table():
    """300 nodes, of which the last alone has another temperature."""
    return table(["time", "node", "temperature"],
                 [(time, f"n{node}", 90 if node == 299 else 50)
                  for time in range(20) for node in range(300)])


def long_table():
    """40,000 samples of 1 MB/s, but for one spike and one dip."""
    return table(["time", "io_write"],
                 [(time, {12345: 10**9, 30001: 0}.get(time, 10**6)) for time in range(40000)])


def llio_file():
    """The second storage node takes three times as long as the first."""
    return "SIO Information\n" + "".join(f"""Node ID : {name}
I/O 2ndLayerCache NodeTotal Count Amount(Byte) Time(us)
Write(Cached I/O) Sum 10 1000 {scale * 5000000}
[1,4Ki) 10 1000 {scale * 5000000}
Meta 2ndLayerCache NodeTotal Count Time(us)
open 10 {scale * 15000000}
Resource 2ndLayerCache CacheOperation Count
Hit 3
Miss 1
""" for name, scale in [("0x1", 1), ("0x2", 3)])


def dd(name, megabytes):
    return f"dd if=/dev/zero of='{name}' bs=10000 count={100 * megabytes} status=none; "


class ReportTest(SondeTest):
    def report(self, name, text):
        self.sonde("report", self.write(f"{name}.csv", text))
        return self.data(f"{name}.html")

    def data(self, name):
        found = re.search(r'id="data">(.*?)</script>', (self.dir / name).read_text())
        return json.loads(found[1], parse_constant=reject_constant)

    def test_default_name_is_the_inputs_in_the_working_directory(self):
        self.write("runs/flow.v2.csv", job_table())
        self.assertEqual(self.sonde("report", "runs/flow.v2.csv").stdout, "Wrote flow.v2.html\n")
        page = (self.dir / "flow.v2.html").read_text()
        self.assertIn("default-src 'none'", page)
        self.assertIn("Copyright (c) 2022 Leon Sorokin", page)
        self.assertEqual(self.sonde("report", "runs/flow.v2.csv", "-o", "-").stdout, page)

    def test_replaces_a_report_and_nothing_else(self):
        self.write("table.html", job_table())
        self.write("notes.txt", "mine")
        (self.dir / "link.html").symlink_to("table.html")
        self.sonde("run", "-o", "job.sonde", "--", "true")
        (self.dir / "job.sonde").rename(self.dir / "record.html")
        before = {path: path.read_bytes() for path in self.dir.iterdir()}

        self.assert_fails(["report", "table.html"], "table.html is an input")
        for output, cause in [("link.html", "input"), ("record.html", "record"),
                              ("new.sonde", "record"), ("notes.txt", "not a report"),
                              ("absent/page.html", "No such file")]:
            self.assert_fails(["report", "table.html", "-o", output], output, cause)
        self.assert_fails(["report", "absent.csv"], "absent.csv")
        self.assertEqual({path: path.read_bytes() for path in self.dir.iterdir()}, before)
        for _ in range(2):
            self.sonde("report", "table.html", "-o", "page")

    def test_holds_the_digest_and_each_bin_over_the_nodes(self):
        data = self.report("job", job_table())
        self.assertEqual(data["digest"], self.json("stages", self.dir / "job.csv"))
        cpu = data["charts"]["metrics"][0]
        self.assertEqual([cpu[key][50] for key in ("min", "mean", "max")], [40, 82, 96])
        self.assertEqual(cpu["mean"][59:71], [82, *[None] * 10, 82])

    def test_thinning_keeps_single_samples_in_the_band(self):
        charts = self.report("long", long_table())["charts"]
        writes = charts["metrics"][0]
        self.assertEqual((charts["step_s"], charts["sampled_step_s"]), (10, 1))
        self.assertEqual(writes["max"][1233:1236], [1e6, 1e9, 1e6])
        self.assertEqual(writes["min"][2999:3002], [1e6, 0, 1e6])

    def test_keeps_the_most_unusual_nodes(self):
        charts = self.report("wide", wide_table())["charts"]
        self.assertLess(len(charts["nodes"]), charts["node_count"])
        self.assertEqual(charts["nodes"][0]["name"], "n299")

    def test_size_is_bounded(self):
        rows = [(time, f"n{node}", *(f"-1.{(time * 7 + node + i) % 997:03}1e-20" for i in range(8)))
                for node in range(256) for time in range(1000)]
        charts = self.report("large", table(["time", "node", *"abcdefgh"], rows))["charts"]
        self.assertEqual(charts["metrics"][0]["nodes"], 256)
        self.assertLess((self.dir / "large.html").stat().st_size, SIZE_LIMIT_BYTES)

    @needs_corpus
    def test_keeps_every_node_of_a_32_node_job(self):
        self.sonde("report", f"{CORPUS}/jobs/clustercockpit/emmy/1403/244/1608923076/")
        self.assertEqual(len(self.data("1608923076.html")["charts"]["nodes"]), 32)

    def test_heat_has_the_busiest_processes_and_adds_up_the_rest(self):
        script = "(echo a >>small); " * 140 + dd("large", 1)
        self.sonde("run", "--trace", "-o", "job.sonde", "--", "sh", "-c", script)
        self.sonde("report", "job.sonde")
        rows = self.data("job.html")["heat"]["rows"]
        self.assertEqual((len(rows), rows[-1]["count"]), (128, 14))
        self.assertAlmostEqual(sum(rows[0]["written"]), 1e6, delta=1e3)
        self.assertAlmostEqual(sum(rows[-1]["written"]), 28, delta=0.1)

    @needs_corpus
    def test_heat_puts_bytes_at_their_rank_and_time(self):
        log = CORPUS / "darshan/runtime_and_dxt_heatmaps_diagonal_write_only.darshan"
        self.sonde("report", log, "-o", "log.html")
        self.assertEqual([row["written"] for row in self.data("log.html")["heat"]["rows"]],
                         [[0] * rank + [1] for rank in range(32)])

    @needs_corpus
    def test_heat_and_traces_count_mpi_io_once(self):
        for name, traced, ranks in [("mpi-io-test-x86_64-3.4.0", False, 1),
                                    ("8a_benchmark_write_parallel_id1322696", True, 3)]:
            self.sonde("report", CORPUS / f"darshan/{name}.darshan", "-o", "log.html")
            data = self.data("log.html")
            heat, total = data["heat"], data["digest"]["io"]["total"]
            self.assertEqual((heat["from_trace"], heat["rows"][0]["count"]), (traced, ranks))
            for key in "read", "written":
                mapped = sum(sum(row[key]) for row in heat["rows"])
                self.assertAlmostEqual(mapped / total[f"{key}_bytes"], 1, delta=0.001)

    def trace(self, name="trace", contents=None):
        (self.dir / f"{name}.clog2").write_bytes(contents or known_trace())
        return f"{name}.clog2"

    @contextlib.contextmanager
    def view(self, *arguments):
        """Gives the address of a `sonde view`, which must end well when it is told to."""
        with subprocess.Popen([SONDE, "view", *arguments], cwd=self.dir, env=self.env, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                yield server.stdout.readline().strip()
            finally:
                server.terminate()
        self.assertEqual(server.returncode, 0)

    def coarse_report(self, trace):
        """Lowers --max-size until only the first mix is left. Gives that size, and stderr."""
        size = SIZE_LIMIT_BYTES
        while True:
            result = self.sonde("report", trace, "-o", "coarse.html", "--max-size", int(size))
            page = (self.dir / "coarse.html").read_bytes()
            _, *finer = re.findall(rb'<script type="text/plain".*?</script>\n', page)
            if not finer:
                return size, result.stderr
            size = len(page) - sum(map(len, finer))

    def test_drops_the_timelines_finest_detail_to_fit_and_says_so(self):
        self.assertEqual(self.sonde("report", self.trace()).stderr, "")
        room, stderr = self.coarse_report("trace.clog2")
        self.assertIn("finest detail did not fit", stderr)
        self.assertLessEqual((self.dir / "coarse.html").stat().st_size, room)
        self.assertIn("larger than 1 kB",
                      self.sonde("report", "trace.clog2", "--max-size", "1kB").stderr)
        self.sonde("report", "trace.clog2", "--max-size", "much", status=2)

    def test_charts_make_do_with_a_smaller_size(self):
        self.sonde("report", self.write("wide.csv", wide_table()), "--max-size", "250kB")
        self.assertLess((self.dir / "wide.html").stat().st_size, 250e3)
        self.assertEqual(self.data("wide.html")["charts"]["nodes"][0]["name"], "n299")

    @needs_corpus
    def test_the_timeline_counts_what_sonde_mpi_counts(self):
        for name in "ring.clog2", "waits.slog2", "states.clog2", "otf2-stencil4d-32":
            self.sonde("report", CORPUS / "traces" / name, "-o", "trace.html")
            data = self.data("trace.html")
            timeline, mpi = data["timeline"], data["digest"]["mpi"]
            counts = {}
            for _, index, count, _ in timeline["kinds"][1:]:
                category = timeline["categories"][index]
                if category["type"] != "wait":
                    counts[category["name"]] = counts.get(category["name"], 0) + count
            entries = {**mpi["calls"], **mpi["states"]}
            self.assertEqual(counts, {key: it["count"] for key, it in entries.items()}, name)
            self.assertEqual(timeline["kinds"][0][2], mpi["messages"]["matched"], name)

    def test_view_answers_only_at_its_whole_address(self):
        with self.view(self.trace()) as first, self.view("trace.clog2") as second:
            self.assertRegex(first, r"^http://127\.0\.0\.1:\d+/[0-9a-f]{32}/$")
            own, other = map(urllib.parse.urlsplit, (first, second))

            def ask(path, method="GET", **headers):
                with contextlib.closing(http.client.HTTPConnection(own.netloc)) as connection:
                    connection.request(method, path, headers=headers)
                    reply = connection.getresponse()
                    return reply.status, reply.read()

            self.assertIn(b"default-src 'none'", ask(own.path)[1])
            self.assertEqual(ask(own.path + "tiles/0,1")[1],
                             ask(own.path + "tiles/0")[1] + ask(own.path + "tiles/1")[1])
            for path in "/", "/tiles/0", other.path, own.path[:-2] + "/":
                self.assertEqual(ask(path)[0], 403, path)
            for name in "", "0,", "-1", "99999", "x", ",".join("0" * 65):
                self.assertEqual(ask(f"{own.path}tiles/{name}")[0], 404, name)
            self.assertEqual(ask(own.path, Host="elsewhere.invalid")[0], 403)
            self.assertEqual(ask(own.path, Host="localhost:8000")[0], 200)
            self.assertEqual(ask(own.path, "POST")[0], 405)
            self.assert_fails(["view", "trace.clog2", "--port", own.port], "cannot listen")
        self.assert_fails(["view", "absent.clog2"], "absent.clog2")

    def test_compare_replaces_only_a_page(self):
        runs = [self.write(name, job_table()) for name in ("a.csv", "b.csv")]
        self.assert_fails(["compare", *runs, "-o", "b.csv"], "b.csv is an input")
        self.sonde("compare", *runs, "-o", "both.html", "--json", status=2)
        self.assertEqual(self.sonde("compare", *runs, "-o", "both.html").stdout,
                         "Wrote both.html\n")
        self.assertEqual(self.data("both.html")["comparison"], self.json("compare", *runs))

    def test_in_chromium(self):
        self.report("job", job_table())
        self.report("wide", wide_table())
        self.report("long", long_table())
        self.report("one-row", "time,cpu_user\n0,50\n")
        self.report("hostile", table(["time", "node", HOSTILE],
                                     [(time, node, time) for time in range(9)
                                      for node in (HOSTILE, "plain")]))
        self.sonde("run", "--trace", "-o", "files.sonde", "--", "sh", "-c",
                   dd("<script>", 3) + dd("b", 2) + dd("c", 1) + ": >d; sleep 0.5")
        self.sonde("report", "files.sonde")
        self.sonde("report", self.write("llio.llio_perf", llio_file()))
        self.sonde("report", self.trace())
        self.coarse_report("trace.clog2")
        self.sonde("report", self.trace("ranks", wide_trace()))
        self.write("<b>.csv", table(["time", "cpu_user"], [(at, 96) for at in range(0, 500, 10)]))
        self.sonde("compare", "job.csv", "<b>.csv", "-o", "compared.html")

        subprocess.run(["npm", "--prefix", SOURCE / "web", "run", "--silent", "tools"], check=True)
        tests = sorted((SOURCE / "tests" / "browser").glob("*.test.mjs"))
        self.assertTrue(tests)
        with self.view("trace.clog2") as address:
            env = {**self.env, "SONDE_REPORTS": str(self.dir), "SONDE_VIEW": address}
            result = subprocess.run(["node", "--test", *tests], text=True, env=env,
                                    stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(result.returncode, 0, result.stdout)
