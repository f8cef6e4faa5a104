"""Processes that cannot see the probe."""
import re
import shutil
import subprocess
import unittest

from hosts import why_no_hosts
from run_support import BLOCK, LOAD, RunTest
from support import BUILD

BLOCKS = 2000
# Lasts for some samples after it has written.
WRITE = f"/load write {BLOCKS}; i=0; while [ $i -lt 200000 ]; do i=$((i+1)); done"
SHOW = 'echo "[$LD_PRELOAD]"'


@unittest.skipIf(why_no_hosts(), why_no_hosts())
class Containers(RunTest):
    def make_root(self):
        root = self.dir / "root"
        for program, name in ((shutil.which("sh"), "/bin/sh"), (LOAD, "/load")):
            libraries = subprocess.check_output(["ldd", program], text=True)
            for source, place in [(program, name),
                                  *((path, path) for path in re.findall(r"/\S+", libraries))]:
                (root / place[1:]).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, root / place[1:])
        return root

    def written_bytes(self):
        return [row["counters"]["POSIX_BYTES_WRITTEN"]
                for row in self.json("io", "job.sonde").get("io", {}).get("files", [])
                if row["counters"].get("POSIX_BYTES_WRITTEN", 0) >= BLOCK]

    def test_a_chroot_runs_as_without_sonde_and_is_measured_from_outside(self):
        result = self.run_quietly("chroot", self.make_root(), "/bin/sh", "-c", f"{SHOW}; {WRITE}")
        self.assertEqual((result.stdout, result.stderr), ("[]\n", ""))
        self.assertEqual(self.written_bytes(), [])
        document = self.json("digest", "job.sonde")
        measured = document["metrics"]["io_write"]["avg"] * document["job"]["duration_s"]
        self.assertAlmostEqual(measured / (BLOCKS * BLOCK), 1, delta=0.1)
        self.assertGreater(document["metrics"]["cpu_user"]["avg"], 0)

    def test_the_users_own_preload_stays(self):
        root = self.make_root()
        libc = next(root.rglob("libc.so.6"))
        shutil.copy("/" / libc.relative_to(root).with_name("libm.so.6"), libc.parent)
        result = self.run_quietly("chroot", root, "/bin/sh", "-c", SHOW,
                                  env={"LD_PRELOAD": "libm.so.6"})
        self.assertEqual((result.stdout, result.stderr), ("[libm.so.6]\n", ""))

    def test_the_probe_is_carried_past_mounts_that_hide_it_and_its_folder(self):
        script = (f"mount -t tmpfs shm /dev/shm; mount -t tmpfs lib {BUILD}/lib; "
                  f"sh -c '{LOAD} write {BLOCKS}'")
        result = self.run_quietly("unshare", "--mount", "sh", "-ec", script)
        self.assertEqual(result.stderr, "")
        self.assertEqual(self.written_bytes(), [BLOCKS * BLOCK])

    def test_a_container_runtime_is_handed_no_probe(self):
        shutil.copy(shutil.which("env"), self.dir / "apptainer")
        for own, expected in (({}, []), ({"LD_PRELOAD": "libm.so.6"}, ["LD_PRELOAD=libm.so.6"])):
            result = self.run_quietly("--force", "./apptainer", env=own)
            self.assertEqual(re.findall("(?m)^LD_PRELOAD.*", result.stdout), expected)
