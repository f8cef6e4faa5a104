"""One record from the steps of a Slurm job."""
import shlex

from hosts import RANKS, needs_mpi
from launch_support import MEGABYTE, WORK, OneRecord
from run_support import STATIC
from slurm import NODES, SlurmTest
from support import SONDE

RUN = f"{SONDE} run -o job.sonde --"
MPICH = shlex.join(map(str, [RANKS["mpich"], *WORK]))
OPEN_MPI = shlex.join(map(str, [RANKS["openmpi"], *WORK]))
WRITE = f"head -c {MEGABYTE} /dev/zero >rank-$SLURM_PROCID$0.dat"


@needs_mpi("mpich")
@needs_mpi("openmpi")
class Steps(OneRecord, SlurmTest):
    """One cluster serves several jobs, since it is slow to start."""

    def batch(self, script, state="COMPLETED", tasks=2):
        for old in self.dir.glob("*.sonde"):
            old.unlink()
        ending = self.slurm.sbatch(script, "-N2", f"--ntasks-per-node={tasks // 2}")
        self.assertEqual(ending.state, state, ending.output)
        self.assert_one_digest(ending.output)
        self.assertEqual(self.slurm.leftovers(), {})
        return ending

    def test_every_way_to_launch(self):
        with self.subTest("in front of srun"):
            self.batch(f"{RUN} srun --mpi=pmix {OPEN_MPI}", tasks=4)
            self.assert_whole(NODES, ranks_per_node=2)
        with self.subTest("inside srun"):
            ending = self.batch(f"srun --mpi=pmi2 {SONDE} run {MPICH}", tasks=4)
            self.assert_whole(NODES, ranks_per_node=2, name=f"ranks.mpich-{ending.id}.sonde")
        with self.subTest("in front of a script"):
            self.write("script", f"srun --mpi=pmi2 {MPICH}\n"
                                 f"mpirun.openmpi --bind-to none {OPEN_MPI}\n"
                                 f"mpirun.mpich {MPICH}\n")
            self.batch(f"{RUN} sh -e script")
            self.assert_whole(NODES, launches=3)
        with self.subTest("tasks that cannot load the probe, after sbatch --export=NONE"):
            self.batch(f"SLURM_EXPORT_ENV=NONE {RUN} srun {STATIC} write 1000")
            self.assertEqual(self.query("SELECT name FROM nodes WHERE complete"),
                             [(node,) for node in NODES])

    def test_the_end_of_a_step_costs_nothing(self):
        with self.subTest("killed tasks"):
            self.batch(f"{SONDE} run --interval 1h -o job.sonde -- "
                       f"srun sh -c '{WRITE}; kill -9 $$' ''", state="FAILED")
            self.assertEqual(self.written_bytes(), {f"rank-{r}.dat": MEGABYTE for r in range(2)})
            self.assertEqual(self.query("SELECT complete FROM nodes"), [(1,), (1,)])
        with self.subTest("a step that outlasts another"):
            wait = "while ! test -e {}; do sleep 0.05; done".format
            self.write("script", f"""
                (srun --overlap --mem=50 sh -c 'touch up; {wait("both")}; {WRITE}' a; touch done) &
                {wait("up")}
                srun --overlap --mem=50 sh -c 'touch both; {wait("done")}; {WRITE}' b""")
            self.batch(f"{RUN} sh -e script")
            self.assertEqual(self.written_bytes(), {
                f"rank-{rank}{step}.dat": MEGABYTE for rank in range(2) for step in "ab"})

    def test_a_cancelled_job_keeps_every_node(self):
        task = f"sh -c '{WRITE}; echo started; exec sleep 600' ''"
        for script in (f"exec {RUN} srun {task}", f"trap : TERM; srun {RUN} {task}"):
            with self.subTest(script):
                job = self.slurm.submit(script, "-N2")
                self.slurm.wait_for_output(job, "started", 2)
                self.slurm.scancel(job)
                self.slurm.wait(job)
                self.assertEqual(self.written_bytes(),
                                 {f"rank-{rank}.dat": MEGABYTE for rank in range(2)})
                self.assertEqual(self.query("SELECT complete FROM nodes"), [(1,), (1,)])
                self.assertEqual(self.slurm.leftovers(), {})
                (self.dir / "job.sonde").unlink()
