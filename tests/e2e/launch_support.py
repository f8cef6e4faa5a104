"""What the tests of many nodes share."""
import sqlite3
from contextlib import closing

MEGABYTE = 1_000_000
CPU_S = 0.2
WORK = ["--bytes", MEGABYTE, "--cpu-seconds", CPU_S]


class OneRecord:
    """For a SondeTest whose job was recorded in job.sonde."""

    def query(self, sql, name="job.sonde"):
        with closing(sqlite3.connect(f"file:{self.dir / name}?immutable=1", uri=True)) as record:
            return record.execute(sql).fetchall()

    def written_bytes(self, name="job.sonde"):
        """By file name, for the files that the program `ranks` writes."""
        found = {}
        for row in self.json("io", name)["io"]["files"]:
            file = row["path"].rpartition("/")[2]
            if file.startswith("rank-"):
                found[file] = found.get(file, 0) + row["counters"][
                    row["module"] + "_BYTES_WRITTEN"]
        return found

    def cpu_s(self, program, name="job.sonde"):
        """By node, the time of the programs whose names begin so."""
        return dict(self.query(
            "SELECT nodes.name, sum(user_s + system_s) FROM programs JOIN nodes USING (node) "
            f"WHERE programs.name LIKE '{program}%' GROUP BY 1", name))

    def assert_one_digest(self, text):
        self.assertEqual(text.count("sonde report "), 1, text)
        self.assertNotIn("sonde: ", text)
        self.assertNotIn("ld.so", text)

    def assert_whole(self, nodes, ranks_per_node=1, launches=1, name="job.sonde"):
        """Every rank did WORK in each launch, and all of it is in the record, once."""
        self.assertEqual(self.written_bytes(name), {
            f"rank-{rank}.dat": launches * MEGABYTE for rank in range(len(nodes) * ranks_per_node)})
        used = self.cpu_s("ranks", name)
        self.assertEqual(sorted(used), sorted(nodes))
        for node in nodes:
            self.assertGreaterEqual(used[node], 0.95 * CPU_S * ranks_per_node * launches, used)
        document = self.json("digest", name)
        self.assertTrue(document["job"]["complete"])
        self.assertEqual(self.query("SELECT text FROM warnings WHERE text LIKE '%part%'", name), [])
        self.assertEqual([path.name for path in self.dir.glob("*.sonde*")], [name])
