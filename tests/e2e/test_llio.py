"""LLIO's .llio_perf files. The sample is made up, around the six totals that RIKEN published."""
from support import CORPUS, SondeTest, needs_corpus

# Metadata and I/O time in microseconds, from the LLIO example in Fugaku's documentation.
PUBLISHED = {"2ndLayerCache": (670517500351, 357836957071),
             "SharedTmp": (15490822246315, 108339293976),
             "LocalTmp": (32396742469, 50591120306)}
OPERATIONS = ("open close lookup mknod link unlink mkdir rmdir readdir rename getattr setattr "
              "getxattr setxattr listxattr removexattr statfs sync lock").split()
GROUPS = ("Write(Cached I/O)", "Read(Cached I/O)", "Write(Direct I/O)", "Read(Direct I/O)")
CLASSES = ("[1,4Ki)", "[4Ki,1Mi)", "[1Mi,4Mi)", "[4Mi+")
IO_TITLES = ("Count", "Amount(Byte)", "Time(us)")


def line(first, second, third, *values):
    return f"{first:<7} {second:<18} {third:<15}" + "".join(f" {value:>14}" for value in values)


def parts(total, *percents):
    shares = [total * percent // 100 for percent in percents]
    return [total - sum(shares), *shares]


def requests(area, scope, time_us, count):
    yield line("I/O", area, scope, *IO_TITLES)
    for group, group_us in zip(GROUPS, parts(time_us, 30, 0, 0)):
        if not group_us:
            yield line("", group, "Sum", "-", "-", "-")
            yield from (line("", "", name, "-", "-", "-") for name in CLASSES)
            continue
        yield line("", group, "Sum", 4 * count, 4000 * count, group_us)
        for name, class_us in zip(CLASSES, parts(group_us, 20, 10, 5)):
            yield line("", "", name, count, 1000 * count, class_us)


def blocks(totals, count):
    for area, (meta_us, data_us) in totals.items():
        cache = area == "2ndLayerCache"
        yield from requests(area, "NodeTotal", data_us, count)
        yield from requests(area, "ComputeNode<->CommBuf", data_us // 3, count)
        yield from requests(area, f"CommBuf<->1st{'&2nd' * cache}StorageDev", data_us // 2, count)
        for scope in ("1stStorageDev->CommBuf(Async)", "CommBuf->2ndStorageDev(Async)") * cache:
            yield line("I/O", area, scope, *IO_TITLES)
            yield from (line("", "", name, 5, 500, 777777) for name in ("Sum", "[1,TS)", "[TS]"))
        yield line("Meta", area, "NodeTotal", "Count", "Time(us)")
        for name, time_us in zip(OPERATIONS, parts(meta_us, 1, 6, 40, 0, 35, *[0] * 13)):
            yield line("", "", name, count if time_us else 0, time_us)
        if cache:
            yield line("Resource", area, "CacheOperation", "Count", "Time(us)")
            yield from (line("", "", name, times * count, "-") for name, times in (
                ("Hit", 9), ("Miss", 1), ("Shortage_wait", 0), ("Nonssd_io_wait", 0),
                ("Ssd_io_wait", 0), ("Invalidate", 0)))
            yield line("Resource", area, "CacheUsage", "Count", "Amount(Byte)")
            yield line("", "", "MaximalUsedSpace", "-", 123456)
            yield line("", "", "Uncompleted-file", 0, "-")
        yield ""


def sample(marker="SIO Information"):
    """The summary, then three storage nodes, of which the first took 70% of the time."""
    lines = [*blocks(PUBLISHED, 3000), marker]
    for node in range(3):
        totals = {area: [parts(time_us, 20, 10)[node] for time_us in times]
                  for area, times in PUBLISHED.items()}
        lines += [f"Node ID : 0x0101000{node + 1}", *blocks(totals, 1000)]
    return "\n".join(lines) + "\n"


class Llio(SondeTest):
    def read(self, text, name="app.v2.4711.llio_perf"):
        return self.json("io", self.write(name, text))

    def assert_published(self, document):
        areas = {area["name"]: area for area in document["io"]["areas"]}
        self.assertEqual(set(areas), set(PUBLISHED))
        for name, times in PUBLISHED.items():
            for key, time_us in zip(("meta_s", "data_s"), times):
                self.assertAlmostEqual(areas[name][key], time_us / 1e6, delta=time_us / 1e12)

    def test_the_published_table_and_the_job(self):
        document = self.read(sample())
        self.assert_published(document)
        job = document["job"]
        self.assertEqual((job["id"], job["name"], job["duration_s"]), ("4711", "app.v2", None))
        text = self.sonde("io", "app.v2.4711.llio_perf").stdout
        self.assertNotIn("cut short", " ".join(text.split()))
        for words in ("mknod", "0x01010001", "cached, 1 B to 4 KiB"):
            self.assertIn(words, text)

    def test_either_spelling_of_the_marker_and_either_part_alone(self):
        summary, nodes = sample().split("SIO Information")
        for text in (sample("SIO Infomation"), sample("=== SIO Information ==="), summary, nodes):
            self.assert_published(self.read(text))

    def test_widths_line_ends_and_titles_make_no_difference(self):
        expected = self.read(sample())["io"]
        narrow = "\n".join(" ".join(row.split()) for row in sample().splitlines())
        for text in (narrow, narrow.replace(" ", "\t"), sample().replace("\n", "\r\n"),
                     sample().replace("  ", " \u00a0"), "\ufeffJob 4711\n\n" + sample()):
            self.assertEqual(self.read(text)["io"], expected)

    def test_a_file_cut_between_nodes_says_so(self):
        path = self.write("cut", sample().split("Node ID : 0x01010003")[0])
        self.assertIn("may be cut short", " ".join(self.sonde("io", path).stdout.split()))

    def test_damage_is_named_by_its_line(self):
        heading = "Meta SharedTmp NodeTotal Count Time(us)\n"
        for text, words in ((heading + "open 12", "line 2 has 1 numbers"),
                            (heading + "open 12 1,5e3\n", "'1,5e3' is not a whole number"),
                            (heading + "open 1 2\n" + heading + "open 1 2\n", "line 4 repeats"),
                            (sample() + sample(), "repeats"), (heading, "no figures")):
            self.assert_fails(["io", self.write("bad", text)], words)

    @needs_corpus
    def test_the_real_block(self):
        area, = self.json("io", CORPUS / "llio/meta-sharedtmp.txt")["io"]["areas"]
        self.assertEqual(area["name"], "SharedTmp")
        self.assertAlmostEqual(area["meta_s"], 15490822.246315, delta=15)
