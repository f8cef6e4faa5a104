"""The builds that the README describes, with this system's compiler and libraries."""
import shutil

from install_support import TreeTest, class_folder, output_of
from release_support import clone, unpack


class Clone(TreeTest):
    @classmethod
    def setUpClass(cls):
        cls.folder = class_folder(cls)
        cls.source = clone(cls.folder / "clone")
        output_of("make", "all", "dist", "deb", "BUILD=build", cwd=cls.source)
        cls.job = cls.folder / "io_forms"
        output_of("cc", "-D_GNU_SOURCE", cls.source / "tests/programs/io_forms.c", "-o", cls.job)

    def test_in_place(self):
        self.program = self.source / "build/sonde"
        self.assert_records_a_job()
        self.assertEqual(output_of("git", "status", "--porcelain", cwd=self.source), "")

    def test_the_source_archive_is_the_same_each_time(self):
        archive, = self.source.glob("build/dist/*.tar.gz")
        first = archive.read_bytes()
        output_of("make", "dist", "BUILD=build", cwd=self.source)
        self.assertEqual(archive.read_bytes(), first)

    def test_the_source_archive_installs_without_munge(self):
        source = unpack(*self.source.glob("build/dist/*.tar.gz"), self.dir / "source")
        output_of("cmake", "-B", "build", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None",
                  "-DSONDE_MUNGE=OFF", "-DSONDE_DW=OFF", "-DSONDE_WERROR=ON", cwd=source)
        output_of("make", "install", "BUILD=build", f"PREFIX={self.dir}/tree", cwd=source)
        self.assertFalse((source / "build/web/node_modules").exists())
        shutil.rmtree(source)
        self.program = self.dir / "tree/bin/sonde"
        self.assert_records_a_job()
        self.assert_agent_reaches_server()

        self.write("tokens", "0123456789abcdef0123\n").chmod(0o600)
        serving = ["serve", "--db", "other.db", "--listen", "127.0.0.1:0", "--token-file", "tokens"]
        self.assert_fails([*serving, "--munge"], "built without munge")
        url = self.start(*serving).stdout.readline().strip()
        self.assert_fails(["jobs", "--server", url], "built without munge")

        self.execute("mpicc.mpich", "-g", self.source / "tests/programs/mpi/ring.c", "-o", "ring")
        self.sonde("run", "-o", "ring.sonde", "--", "mpirun.mpich", "-n", 2, "./ring")
        self.assertIn("built without libdw", " ".join(self.json("mpi", "ring.sonde")["warnings"]))
