"""test_archives runs these where aarch64 programs start under qemu."""
import os
from pathlib import Path

import test_probe
from install_support import TreeTest
from support import PROGRAMS

TREE = Path(os.environ["SONDE_TREE"])


class Archive(TreeTest):
    program = TREE / "bin/sonde"

    def test_a_job(self):
        self.assert_records_a_job()

    def test_darshan(self):
        self.assert_stands_in_for_darshan(TREE)

    def test_the_cycle_counter_gives_seconds(self):
        """The probe's times, from Arm's counter, lie within the job's, from the kernel's clock."""
        self.sonde("run", "-o", "job.sonde", "--", PROGRAMS.parents[1] / "sonde-phases", "-c", 1,
                   "idle:1s", "io:200ms")
        job = self.json("io", "job.sonde")
        first_s = min(counters["POSIX_F_WRITE_START_TIMESTAMP"] for file in job["io"]["files"]
                      if (counters := file["counters"]).get("POSIX_WRITES"))
        self.assertTrue(1 <= first_s <= job["job"]["duration_s"] - 0.1, (first_s, job["job"]))


class Probe(test_probe.ProbeTest):
    """Those of the probe's own tests that start none of this system's programs."""

    def test_children_are_counted_once(self):
        files = self.probe(test_probe.HAZARDS, "children")
        self.assert_counts(files["out"], POSIX_WRITES=4000, POSIX_MAX_BYTE_WRITTEN=3999)
        # The child of a bare clone() passes for its parent, since qemu ignores MADV_WIPEONFORK.
        self.assertIn(len({r["pid"] for r in self.records if r["path"].endswith("/out")}), (2, 3))


for group, names in {
    test_probe.Counters: ["stat_of_old_programs", "stat_works_where_libc_does_not_export_it"],
    test_probe.Hazards: ["counts_survive_every_ending", "threads_on_small_stacks",
                         "signal_handlers_that_do_io", "a_program_that_closes_every_descriptor",
                         "calls_left_by_a_jump_or_a_cancellation_end", "errno_and_dlerror_are_kept",
                         "a_program_with_its_own_vprintf"],
}.items():
    for name in names:
        setattr(Probe, f"test_{name}", getattr(group, f"test_{name}"))
del group  # or unittest would find it here


class Mpi(TreeTest):
    program = TREE / "bin/sonde"

    def test_two_ranks(self):
        system = Path(os.environ["QEMU_LD_PREFIX"])
        self.env["UCX_TLS"] = "self,posix"
        for binding in ("lazy", "bound"):
            with self.subTest(binding):
                self.sonde("run", "--trace", "-o", f"{binding}.sonde", "--",
                           system / "usr/bin/mpiexec.hydra", "-n", 2, system / f"ring.{binding}")
                mpi = self.json("mpi", f"{binding}.sonde")["mpi"]
                self.assertEqual((mpi["ranks"], mpi["calls"]["MPI_Init"]["count"]), (2, 2))
                self.assertGreater(mpi["messages"]["matched"], 0)
                self.assertEqual(mpi["messages"]["unmatched"], 0)
                self.assertIn("ring.c:", self.sonde("mpi", f"{binding}.sonde").stdout)
