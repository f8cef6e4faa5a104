"""The probe and the recorder's reader under ThreadSanitizer: see tests/programs/races."""
import struct
import subprocess
import unittest

from support import PROGRAMS, SondeTest

RACES = PROGRAMS / "races"
# Without io_sync=0, threads that use one file would count as having waited for each other.
OPTIONS = "halt_on_error=1:io_sync=0:atexit_sleep_ms=0"


@unittest.skipUnless(RACES.exists(), "`make test` builds program_races")
class Races(SondeTest):
    def race(self, trace):
        folder = self.dir / "probes"
        folder.mkdir()
        (folder / "budget").write_bytes(struct.pack("5q", 1 << 30, 0, 0, 0, 0))
        # The sanitizer needs a layout of memory that newer kernels do not always give.
        result = subprocess.run(
            ["setarch", "-R", RACES], cwd=self.dir, capture_output=True, text=True, timeout=120,
            env=dict(self.env, TSAN_OPTIONS=OPTIONS, SONDE_PROBE_DIR=str(folder),
                     SONDE_PROBE_TRACE=trace))
        self.assertEqual((result.returncode, result.stderr), (0, ""), result.stderr)

    def test_counting(self):
        self.race("0")

    def test_tracing(self):
        self.race("1")
