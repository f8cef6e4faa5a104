"""One quick build that is several trials at once: from a clone by a local git URL, through its
source archive, with no Node, no optional library, GCC 8 and glibc 2.28, to an archive."""
import os
import shutil

import release_support
from agent_support import Node
from darshan_support import BZIP2, ZLIB, Log
from install_support import class_folder, output_of
from release_support import build_archive, clone, unpack
from server_support import eventually
from support import BUILD


def without_node(folder):
    """An environment in which Node's programs only fail."""
    folder.mkdir()
    for name in ("node", "nodejs", "npm"):
        (folder / name).symlink_to(shutil.which("false"))
    return {**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"}


class Lean(release_support.OldSystemTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        folder = class_folder(cls)
        output_of("make", "dist", "BUILD=build", cwd=clone(folder / "clone"))
        source = unpack(*folder.glob("clone/build/dist/*.tar.gz"), folder / "source")
        shutil.rmtree(folder / "clone")
        shutil.rmtree(BUILD / "archive/lean/build", ignore_errors=True)
        archive = build_archive("lean", folder, "--lean", "-DCMAKE_C_FLAGS_RELEASE=-O0",
                                source=source, env=without_node(folder / "no-node"))
        cls.set_up_system("lean", archive)

    def assert_lacks(self, library, *arguments):
        self.assert_fails(arguments, f"built without {library}")

    def test_each_feature_names_the_library_that_it_lacks(self):
        self.table("job.csv", 10, cpu_user=50)
        self.assert_lacks("libmicrohttpd", "view", "job.csv")
        self.assert_lacks("libmicrohttpd", "serve", "--db", "centre.db")
        self.assert_lacks("libotf2", "export", "job.csv", "--to", "otf2", "-o", "trace")
        # Nothing can be sent, so nothing need listen there.
        self.assert_lacks("libcurl", "jobs", "--server", "http://127.0.0.1:0")
        self.assert_lacks("libcurl", "jobs", "--db", "http://127.0.0.1:0")
        self.assert_lacks("libcurl", "agent", "--spool", "spool", "--root",
                          Node(self.dir / "node").path, "--server", "http://127.0.0.1:0")
        for name, compression in (("usual", ZLIB), ("bzip2", BZIP2)):
            (self.dir / name).write_bytes(Log(compression=compression).posix("/a", read=9).bytes())
        self.sonde("digest", "usual")
        self.assert_lacks("libbz2", "digest", "bzip2")

    def test_the_agent_fills_a_spool_for_an_import(self):
        Node(self.dir / "node").job(7)
        self.start("agent", "--spool", "spool", "--root", "node", "--interval", "50ms",
                   "--send-every", "100ms")

        def imported_jobs():
            self.sonde("import", "--db", "centre.db", "spool")
            return self.json("jobs", "--db", "centre.db")["jobs"]

        eventually(lambda: any(path.stat().st_size for path in self.dir.glob("spool/*.batch")),
                   "a batch")
        self.assertEqual([job["id"] for job in eventually(imported_jobs, "the job")], ["7"])
