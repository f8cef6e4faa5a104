"""Real MPI jobs with one planted fault each. Their two ranks need two cores to themselves."""
import os
import unittest

from hosts import needs_programs
from mpi_support import ENV
from support import PROGRAMS, SOURCE, SondeTest, finding_ids, warnings_of

FAULTS = {mpi: PROGRAMS / f"faults.{mpi}" for mpi in ("openmpi", "mpich")}


def site_of(call):
    lines = (SOURCE / "tests/programs/mpi/faults.c").read_text().splitlines()
    return next(f"faults.c:{number}" for number, line in enumerate(lines, 1) if f"{call}(" in line)


@needs_programs("mpirun.openmpi", "mpirun.mpich", *FAULTS.values())
@unittest.skipUnless(len(os.sched_getaffinity(0)) >= 2, "needs two cores")
class Planted(SondeTest):
    def record(self, kind, mpi="mpich", *before, status=0):
        self.sonde("run", "--quiet", "-o", "job.sonde", *before, f"mpirun.{mpi}", "-n", 2,
                   FAULTS[mpi], kind, env=ENV, status=status)
        return self.json("digest", "job.sonde")

    def assert_cause(self, document, name, call):
        self.assertIn(name, finding_ids(document["findings"][:1]), document["verdict"])
        finding = document["findings"][0]
        while finding["id"] != name:
            finding = finding["causes"][0]
        self.assertIn(site_of(call), finding["evidence"])
        return finding

    def test_an_even_job_gets_no_warning(self):
        self.assertEqual(warnings_of(self.record("none")), [])

    def test_uneven_work(self):
        finding = self.assert_cause(self.record("uneven", "openmpi"), "mpi-imbalance",
                                    "MPI_Allreduce")
        self.assertEqual(finding["where"]["ranks"], [1])
        self.assertAlmostEqual(finding["lost_s"], 10.2 / 3, delta=0.34)

    def test_late_senders(self):
        finding = self.assert_cause(self.record("turns"), "mpi-late-sender", "MPI_Recv")
        self.assertAlmostEqual(finding["lost_s"], 10.2 / 2, delta=0.51)

    def test_late_receivers(self):
        finding = self.assert_cause(self.record("receiver"), "mpi-late-receiver", "MPI_Ssend")
        self.assertAlmostEqual(finding["lost_s"], 10.2 / 2, delta=0.51)

    def test_small_messages(self):
        self.assert_cause(self.record("chatter"), "mpi-small-messages", "MPI_Sendrecv_replace")

    def test_a_deadlock(self):
        document = self.record("deadlock", "mpich", "timeout", 4, status=124)
        finding = self.assert_cause(document, "mpi-hang", "MPI_Ssend")
        self.assertEqual(finding["where"]["ranks"], [0, 1])
        self.assertIn("deadlock", document["verdict"])

    def test_a_deadlock_in_a_loop_of_tests(self):
        document = self.record("spin", "mpich", "timeout", 4, status=124)
        self.assert_cause(document, "mpi-hang", "MPI_Test")
        self.assertGreater(document["time_shares"]["mpi"], 0.8)

    def test_computing_between_tests_is_no_hang(self):
        document = self.record("overlap", "mpich", "timeout", 4, status=124)
        self.assertNotIn("mpi-hang", finding_ids(document["findings"]))
        self.assertGreater(document["time_shares"]["compute"], 0.8)
