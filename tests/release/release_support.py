"""Builds archives, and runs them as a user with no rights on a system that is only glibc 2.28."""
import os
import shutil
import subprocess
import sys
import unittest

from install_support import TreeTest, class_folder, output_of
from support import BUILD, SOURCE

NOBODY = 65534
GLIBC_PARTS = ["ld-*", "libc[.-]*", "libm[.-]*", "libdl*", "libpthread*", "librt*", "libresolv*",
               "libutil*", "libnss_files*"]
# The mounts last as long as this shell, and no other process has them.
HOLD_MOUNTS = """mkdir -p "$0"/{proc,sys,dev,tmp}
    for kept in /proc /sys /dev; do mount --rbind $kept "$0$kept"; done
    mount -t tmpfs scratch "$0/tmp"; mount -t tmpfs scratch "$0/dev/shm"
    mkdir -p "$0$1"; mount --bind "$1" "$0$1"
    echo ready; read -r"""


def unpack(archive, folder):
    """Gives the one folder that it holds."""
    folder.mkdir(parents=True)
    output_of("tar", "-C", folder, "-xf", archive)
    tree, = folder.iterdir()
    return tree


def clone(folder):
    """What is committed, and no more."""
    output_of("git", "clone", "--quiet", SOURCE.as_uri(), folder)
    return folder


def build_archive(name, output, *options, source=SOURCE, **run_options):
    """The toolchain and the build stay in the build folder, under that name, for the next time."""
    return output_of(sys.executable, "-B", source / "packaging/archive/build.py",
                     BUILD / "archive" / name, output, *options,
                     **run_options).splitlines()[-1]


def compile_with(name, source, program, *flags):
    compiler, = (BUILD / "archive" / name / "toolchain/compiler/bin").glob("*-conda-linux-gnu-gcc")
    output_of(compiler, "-D_GNU_SOURCE", SOURCE / "tests/programs" / source, *flags, "-o", program)
    return program


class OldSystemTest(TreeTest):
    """self.tree is the archive's, in a home directory of that system."""

    @classmethod
    def set_up_system(cls, name, archive):
        cls.root = class_folder(cls)
        sysroot, = (BUILD / "archive" / name / "toolchain/compiler").glob("*-conda-*/sysroot")
        (cls.root / "lib64").mkdir()
        (cls.root / "lib").symlink_to("lib64")
        for part in (path for pattern in GLIBC_PARTS for path in sysroot.glob(f"lib64/{pattern}")):
            shutil.copy(part, cls.root / "lib64")
        cls.tree = "/" / unpack(archive, cls.root / "home/user").relative_to(cls.root)
        cls.program = cls.tree / "bin/sonde"
        cls.job = compile_with(name, "io_forms.c", cls.root / "io_forms", "-O2", "-lrt")

    @classmethod
    def setUpClass(cls):
        if os.geteuid() != 0:
            raise (AssertionError if os.environ.get("SONDE_NO_SKIPS") else unittest.SkipTest)(
                "making the old system needs root")

    def setUp(self):
        super().setUp()
        os.chown(self.dir, NOBODY, NOBODY)
        self.env = {"HOME": "/home/user"}
        self.holder = self.enterContext(subprocess.Popen(
            ["unshare", "--mount", "bash", "-ec", HOLD_MOUNTS, self.root, self.dir],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        self.assertEqual(self.holder.stdout.readline(), b"ready\n")

    def enter(self):
        os.chroot(f"/proc/{self.holder.pid}/root{self.root}")
        os.chdir(self.dir)
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)

    def test_a_job(self):
        self.assertIn("2.28", self.execute("/lib64/libc.so.6").stdout.splitlines()[0])
        self.assert_records_a_job()

    def test_darshan(self):
        self.assert_stands_in_for_darshan(self.tree)

    def test_every_carried_library_has_its_notice(self):
        tree = self.root / self.tree.relative_to("/")
        notices = tree / "share/doc/sonde/licenses"
        listed = [line.split()[0] for line in
                  (notices / "README").read_text().split("\n\n")[1].splitlines()]
        self.assertEqual({path.parent.name for path in notices.glob("*/*")}, set(listed))
        self.assertLessEqual({"libcsv3", "libsqlite3-dev", "uplot", "uthash-dev"}, set(listed))
        self.assertIn("GNU LESSER GENERAL", (notices / "LGPL-2.1").read_text())
        self.assertTrue((tree / "lib/sonde/carried/libcsv.so.3").is_file())
