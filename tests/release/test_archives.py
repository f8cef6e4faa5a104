"""The archives as they are released: optimised, and with all that they carry."""
import os
import shutil
import subprocess
import sys
import unittest

import release_support
from darshan_support import BZIP2, Log
from install_support import class_folder, output_of
from release_support import build_archive, compile_with, unpack
from support import BUILD, SOURCE
from toolchain import unpack_debian

LARGE_PAGE = 65536  # bytes: Fugaku's, and usual on Grace


class Native(release_support.OldSystemTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.set_up_system("x86_64", build_archive("x86_64", BUILD / "dist"))

    def test_agent_and_server_speak_tls_with_the_systems_certificates(self):
        output_of("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=sonde",
                  "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out",
                  "cert.pem", cwd=self.dir)
        shutil.chown(self.dir / "key.pem", release_support.NOBODY)
        serving = ["--tls-cert", "cert.pem", "--tls-key", "key.pem"]
        url = self.start("serve", "--db", "other.db", "--listen", "127.0.0.1:0",
                         *serving).stdout.readline().strip()
        self.sonde("jobs", "--server", url, status=1)
        self.sonde("jobs", "--server", url, "--ca-file", "cert.pem")

        trusted = self.root / "etc/pki/tls/certs/ca-bundle.crt"
        trusted.parent.mkdir(parents=True)
        shutil.copy(self.dir / "cert.pem", trusted)
        self.assert_agent_reaches_server(serving)

    def test_a_log_in_bzip2(self):
        (self.dir / "log").write_bytes(Log(compression=BZIP2).posix("/a", read=9).bytes())
        self.assertEqual(self.json("io", "log")["io"]["files"][0]["path"], "/a")

    def test_mpi_on_this_system_whatever_its_library_path(self):
        self.enter, self.program = None, self.root / self.program.relative_to("/")
        self.env["PATH"] = os.environ["PATH"]
        self.write("junk/libcsv.so.3", "no library")
        self.execute("mpicc.mpich", "-g", SOURCE / "tests/programs/mpi/ring.c", "-o", "ring")
        self.sonde("run", "--trace", "-o", "job.sonde", "--", "mpirun.mpich", "-n", 2, "./ring",
                   env={"LD_LIBRARY_PATH": str(self.dir / "junk")})
        self.assertIn("ring.c:", self.sonde("mpi", "job.sonde").stdout)
        self.sonde("export", "job.sonde", "--to", "otf2", "-o", "trace")
        self.assertEqual(self.json("mpi", "trace")["mpi"]["ranks"], 2)


class Arm(unittest.TestCase):
    """Under qemu, on the toolchain's glibc 2.28 or on self.debian, a system of Debian's for Arm."""
    folder = BUILD / "archive/aarch64"
    debian = folder / "debian"

    @classmethod
    def setUpClass(cls):
        archive = build_archive("aarch64", BUILD / "dist", "--machine=aarch64", "-DSONDE_TESTS=ON")
        cls.tree = unpack(archive, class_folder(cls) / "home")
        output_of("cmake", "--build", cls.folder / "build", "--target", "unit_tests", *(
            f"program_{name}" for name in
            ("io_forms", "io_hazards", "io_old_stat", "io_own_vprintf", "io_stand_ins")))
        if not (cls.debian / "usr/bin/mpiexec.hydra").exists():
            shutil.rmtree(cls.debian, ignore_errors=True)
            unpack_debian(["mpich", "libdw1", "libstdc++6"], "arm64", cls.debian, with_needs=True)
        headers = output_of("pkg-config", "--variable=includedir", "mpich").strip()
        # Both kinds of table in which a program can hold the address of a function.
        for name, flags in (("lazy", []), ("bound", ["-fno-plt", "-Wl,-z,relro,-z,now"])):
            compile_with("aarch64", "mpi/ring.c", cls.debian / f"ring.{name}", "-g", "-O2", *flags,
                         f"-I{headers}", cls.debian / "usr/lib/aarch64-linux-gnu/libmpich.so.12",
                         "-Wl,--allow-shlib-undefined")

    def emulate(self, *command, **variables):
        subprocess.run([SOURCE / "packaging/archive/as-arm", self.folder / "toolchain", "env",
                        f"SONDE_BUILD={self.folder}/build", f"SONDE_TREE={self.tree}",
                        *(f"{name}={value}" for name, value in variables.items()), *command],
                       check=True)

    def emulate_python(self, *tests, **variables):
        self.emulate(sys.executable, "-B", "-m", "unittest", *tests, **variables)

    def test_units(self):
        # qemu has no perf_event_open.
        self.emulate(SOURCE / "scripts/run-tests", self.folder / "build", "-L", "unit", "-j", "2",
                     "-E", "^collect_counters$", QEMU_LD_PREFIX=self.debian)

    def test_the_archive_and_the_probe_on_old_glibc(self):
        # That glibc loads libgcc_s to cancel a thread.
        self.emulate_python("on_arm.Archive", "on_arm.Probe",
                            LD_LIBRARY_PATH=self.folder / "toolchain/conda/lib")

    def test_mpi(self):
        self.emulate_python("on_arm.Mpi", QEMU_LD_PREFIX=self.debian)

    def test_large_pages(self):
        """On Debian's glibc: with such pages, the older one's loader fails under qemu by itself."""
        tree = shutil.copytree(self.tree, class_folder(type(self)) / "tree", symlinks=True)
        # A kernel fills a file's last page with zeros. qemu does not, if its own pages are smaller.
        for library in [*tree.rglob("*.so*"), *self.debian.rglob("*.so*")]:
            if library.is_file() and not library.is_symlink():
                os.truncate(library, -(-library.stat().st_size // LARGE_PAGE) * LARGE_PAGE)
        self.emulate_python("on_arm", QEMU_LD_PREFIX=self.debian, QEMU_PAGESIZE=LARGE_PAGE,
                            SONDE_TREE=tree)
