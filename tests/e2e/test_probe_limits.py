"""Past the limits of the probe and the recorder, with little memory, a job runs on and is told."""
import os
import resource

from run_support import ProbedRunTest
from support import PROGRAMS

CAP_BYTES = 256 << 20


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES))


class Limits(ProbedRunTest):
    def exceed(self, what, count, **options):
        result = self.run_quietly(PROGRAMS / "excess", what, count, preexec_fn=cap_memory,
                                  **options)
        self.assertEqual((result.stdout, result.stderr), ("done", ""))

    def states(self):
        states = self.json("mpi", "job.sonde")["mpi"]["states"]
        return {name: state["count"] for name, state in states.items()}

    def test_regions_nest_64_deep(self):
        self.exceed("depth", 1_000_000)
        self.assertEqual(self.states(), {"deep": 64, "after": 1})
        self.assertIn("999936", self.warnings().replace(",", ""))

    def test_a_process_names_60000_regions(self):
        self.exceed("regions", 70_000)
        self.assertEqual(len(self.states()), 60_000)
        self.assertIn("10000", self.warnings().replace(",", ""))

    def test_a_path_past_4096_bytes_keeps_its_bytes(self):
        self.exceed("path", 30)
        self.assertEqual(self.query("SELECT path FROM files WHERE bytes_written"), [("<OTHER>",)])
        self.assertEqual(self.total("io_write"), 1)

    def test_a_process_that_may_map_no_more(self):
        self.exceed("memory", 2000)
        self.assertEqual(self.counter("POSIX_WRITES", "first"), 1)
        self.assertRegex(self.warnings(), "room")

    def test_a_vast_list_of_nodes_is_left_unread(self):
        os.truncate(self.write("hosts", "far.example\n"), 1 << 40)
        self.exceed("depth", 0, env={"PBS_JOBID": "5", "PBS_NODEFILE": "hosts"})
        self.assertEqual(self.json("digest", "job.sonde")["job"]["nodes"], 1)
