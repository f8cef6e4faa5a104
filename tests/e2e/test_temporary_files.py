"""Temporary files are private whatever the umask, and go, also when a crash has left them."""
import os
import resource
import shutil
import signal
import stat
import subprocess
import time

from agent_support import QUICK, Node
from server_support import StoreTest, eventually
from support import SONDE, SOURCE, SondeTest, needs_root

RECORD = SOURCE / "tests/store/format-1/record"


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def make_old(path):
    os.utime(path, (time.time() - 2 * 86400,) * 2)
    return path


class Drafts(SondeTest):
    def crash_while_writing(self):
        """Gives the draft that is left."""
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        self.sonde("report", RECORD, "-o", "page.html", umask=0, preexec_fn=limit,
                   status=-signal.SIGXFSZ)
        draft, = self.dir.glob("page.html.*.tmp/*")
        return draft

    def test_a_draft_is_private_and_the_next_run_removes_it(self):
        self.assertEqual(mode_of(self.crash_while_writing().parent), 0o700)
        self.sonde("report", RECORD, "-o", "page.html")
        self.assertEqual(os.listdir(self.dir), ["page.html"])

    def test_the_result_has_the_mode_that_the_umask_gives(self):
        for umask in (0, 0o027):
            self.sonde("run", "-q", "--force", "-o", "a.sonde", "true", umask=umask)
            self.sonde("export", "a.sonde", "--to", "csv", "-o", "a.csv", umask=umask)
            self.assertEqual({path.name: mode_of(path) for path in self.dir.iterdir()},
                             {"a.sonde": 0o666 & ~umask, "a.csv": 0o666 & ~umask})

    def test_a_private_file_that_is_replaced_stays_private(self):
        for umask in (0o077, 0):
            self.sonde("run", "-q", "--force", "-o", "a.sonde", "true", umask=umask)
            self.sonde("export", "a.sonde", "--to", "csv", "-o", "a.csv", umask=umask)
        self.assertEqual({mode_of(path) for path in self.dir.iterdir()}, {0o600})

    def test_drafts_that_may_be_in_use_stay(self):
        draft = self.crash_while_writing()
        living = draft.with_name(f"{draft.name.rpartition('-')[0]}-{os.getpid()}")
        for path in (living, draft.with_name("far-1-5"), draft.with_name("far-1-6")):
            path.touch()
        make_old(draft.with_name("far-1-6"))
        self.sonde("report", RECORD, "-o", "page.html")
        self.assertEqual(set(os.listdir(draft.parent)), {living.name, "far-1-5"})

    @needs_root
    def test_another_users_folder_is_not_written_in(self):
        folder = self.crash_while_writing().parent
        shutil.chown(folder, "nobody")
        self.assert_fails(["report", RECORD, "-o", "page.html"], "page.html", "exists")

    def test_a_merge_that_was_killed_on_another_host_leaves_nothing(self):
        self.write(f"a.sonde.parts/record.{os.geteuid()}.tmp/far-1-5", "half a record")
        self.sonde("run", "-q", "--force", "-o", "a.sonde", "true")
        self.assertEqual(os.listdir(self.dir), ["a.sonde"])


class Scratch(StoreTest):
    def test_a_server_keeps_no_upload_and_removes_those_of_a_crash(self):
        make_old(self.write("tmp/sonde-scratch-a1b2c3", "left"))
        self.write("tmp/sonde-scratch-d4e5f6", "in use")
        make_old(self.write("tmp/sonde-scratch-notes.txt", "somebody's"))
        self.env["TMPDIR"] = str(self.dir / "tmp")
        server = self.serve()
        for body, status in ((RECORD.read_bytes(), 200), (RECORD.read_bytes()[:5000], 400)):
            self.assertEqual(server.ask("records", body).status, status)
        server.await_jobs(len)
        self.assertEqual(len(server.jobs("limit=0")), 1)
        self.assertEqual(server.stop(), 0)
        self.assertEqual(set(os.listdir(self.dir / "tmp")),
                         {"sonde-scratch-d4e5f6", "sonde-scratch-notes.txt"})


class Spool(SondeTest):
    def test_it_is_private_and_a_draft_of_a_crash_goes(self):
        node, spool = Node(self.dir / "node"), self.dir / "spool"

        def run_agent():
            before = set(spool.glob("*.batch"))
            with subprocess.Popen([SONDE, "agent", "--root", node.path, "--spool", spool, *QUICK],
                                  env=self.env, umask=0, stderr=subprocess.DEVNULL) as agent:
                try:
                    eventually(lambda: set(spool.glob("*.batch")) - before, "a batch")
                finally:
                    agent.terminate()

        node.job(7)
        run_agent()
        self.assertEqual(mode_of(spool), 0o700)
        self.assertEqual({(path.suffix, mode_of(path)) for path in spool.iterdir()},
                         {(".batch", 0o600), ("", 0o600)})
        self.write("spool/.draft", "half")
        run_agent()
        self.assertFalse((spool / ".draft").exists())
