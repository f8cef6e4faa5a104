"""What `sonde run` and the probe make is their user's alone, and no other user's name is taken."""
import os
import shutil
import subprocess

from run_support import LOAD, ProbedRunTest
from support import BUILD, SONDE, needs_root

PROBE = BUILD / "lib/libsonde-probe.so"
DARSHAN = BUILD / "lib/darshan/libdarshan.so"
AS_TASK = {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_LOCAL_SIZE": "1",
           "OMPI_MCA_orte_num_nodes": "1"}
# Does some I/O, and then shows the modes of the probes' folder, its files and the given folders.
SHOW_MODES = ('echo >data; stat -c %a "$SONDE_PROBE_DIR" "$SONDE_PROBE_DIR"/budget '
              '"$SONDE_PROBE_DIR"/$$-* "$@"')


class Modes(ProbedRunTest):
    def test_whatever_the_umask(self):
        for umask, variables in [(0, {}), (0o177, {}), (0o277, {}), (0, AS_TASK)]:
            with self.subTest(umask=umask, variables=variables):
                self.env.update(variables)
                modes = self.run_quietly("sh", "-c", SHOW_MODES + "; umask", "-",
                                         "job.sonde.parts", umask=umask).stdout
                self.assertEqual(modes.split(), ["700", "600", "600", "700", f"{umask:04o}"])
                self.assertEqual((self.dir / "job.sonde").stat().st_mode & 0o777, 0o666 & ~umask)
                self.assertEqual(self.files(), ["data", "job.sonde"])
                self.assert_nothing_left()
                for name in self.files():
                    (self.dir / name).unlink()

    def test_under_the_stand_in_for_darshan(self):
        env = dict(self.env, LD_PRELOAD=str(DARSHAN), DARSHAN_ENABLE_NONMPI="1",
                   DARSHAN_LOGFILE="log")
        modes = subprocess.check_output(["sh", "-c", f"set -- *.parts; {SHOW_MODES}; exit"],
                                        cwd=self.dir, env=env, umask=0, text=True)
        self.assertEqual(modes.split(), ["700", "600", "600", "700"])
        self.assertEqual(self.files(), ["data", "log"])
        self.assert_nothing_left()


@needs_root
class PlantedNames(ProbedRunTest):
    def plant(self, folder):
        folder.mkdir()
        folder.chmod(0o777)
        shutil.chown(folder, "nobody")
        return folder

    def test_parts_go_into_no_other_users_folder(self):
        self.dir.chmod(0o1777)
        planted = self.plant(self.dir / "job.sonde.parts")
        for variables in ({}, AS_TASK):
            with self.subTest(variables=variables):
                self.env.update(variables)
                errors = self.run_quietly("--force", "touch", "ran", status=1).stderr
                self.assertIn("job.sonde.parts belongs to another user", errors)
                self.assertEqual((self.files(), list(planted.iterdir())), ([planted.name], []))

    def test_a_process_that_outlives_its_folder_uses_no_other(self):
        own, link = self.dir / "own", self.dir / "link"
        own.mkdir()
        link.symlink_to(own)
        for folder, count in [(self.plant(self.dir / "planted"), 0), (link, 0), (own, 1)]:
            subprocess.run([LOAD, "write", "1"], cwd=self.dir, check=True,
                           env=dict(self.env, LD_PRELOAD=str(PROBE), SONDE_PROBE_DIR=str(folder)))
            self.assertEqual(len(list(folder.iterdir())), count, folder)

    def test_only_the_users_own_leftovers_are_removed(self):
        planted = self.plant(self.memory / "sonde-probes-others")
        (self.dir / "kept").mkdir()
        (self.dir / "kept/file").touch()
        (self.memory / "sonde-probes-linked").symlink_to(self.dir / "kept")
        (self.memory / "sonde-probes-crashed").mkdir()
        self.run_quietly("true")
        self.assertEqual(sorted(os.listdir(self.memory)), ["sonde-probes-linked", planted.name])
        self.assertTrue((self.dir / "kept/file").exists())

    def test_the_probe_is_loaded_by_no_name_that_another_user_could_take(self):
        prefix = self.dir / "my tools"
        (prefix / "lib").mkdir(parents=True)
        shutil.copy(PROBE, prefix / "lib")
        for variables in ({}, AS_TASK):
            preload = subprocess.check_output(
                [shutil.copy(SONDE, prefix), "run", "-q", "--force", "-o", "job.sonde", "sh", "-c",
                 f"{LOAD} write 2; echo $LD_PRELOAD"], cwd=self.dir, env={**self.env, **variables})
            self.assertRegex(preload, rb"^/proc/\d+/fd/\d+/libsonde-probe.so$")
            self.assertEqual(self.counter("POSIX_WRITES"), 2)
