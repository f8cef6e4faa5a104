"""What the end-to-end tests share: the built programs, the corpus and a scratch folder."""
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SONDE_BUILD", SOURCE / "build"))
SONDE = BUILD / "sonde"
PHASES = BUILD / "sonde-phases"
PROGRAMS = BUILD / "tests" / "programs"
CORPUS = Path(os.environ.get("SONDE_CORPUS", ""))

needs_corpus = unittest.skipUnless(os.environ.get("SONDE_CORPUS"), "SONDE_CORPUS is not set")
needs_root = unittest.skipUnless(os.geteuid() == 0, "needs root")


def reject_constant(name):
    raise ValueError(f"{name} is not JSON")


class SondeTest(unittest.TestCase):
    """Runs sonde in a scratch folder, self.dir, away from the user's rules and scheduler."""

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="sonde-test-")
        self.addCleanup(scratch.cleanup)
        self.dir = Path(scratch.name)
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(("SLURM_", "PBS_", "LSB_", "PJM_", "SONDE_RULES"))}
        self.env["XDG_CONFIG_HOME"] = str(self.dir / "config")

    def sonde(self, *arguments, status=0, env=None, **options):
        """Runs sonde and checks its exit status, unless that is given as None."""
        options.setdefault("timeout", 120)
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        result = subprocess.run([SONDE, *map(str, arguments)], cwd=self.dir, capture_output=True,
                                text=True, env={**self.env, **(env or {})}, **options)
        if status is not None:
            self.assertEqual(result.returncode, status, result.stderr)
        return result

    def json(self, command, *arguments, **options):
        output = self.sonde(command, "--json", *arguments, **options).stdout
        return json.loads(output, parse_constant=reject_constant)

    def write(self, name, text):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def assert_fails(self, arguments, *words):
        """The command ends with status 1 and one line on stderr that holds each of the words."""
        message = self.sonde(*arguments, status=1).stderr
        self.assertEqual(len(message.splitlines()), 1, message)
        for word in words:
            self.assertIn(str(word), message)

    def table(self, name, rows, **columns):
        """Writes a CSV with a row a minute. Each column is a function of the row, or a constant."""
        lines = [",".join(["time", *columns])]
        for row in range(rows):
            values = (value(row) if callable(value) else value for value in columns.values())
            lines.append(",".join(map(str, [60 * row, *values])))
        return self.write(name, "\n".join(lines) + "\n")


def finding_ids(findings):
    """The ids in a tree of findings, each before those of its causes."""
    return [name for finding in findings for name in [
        finding["id"], *finding_ids(finding["causes"])]]


def warnings_of(document):
    return finding_ids([f for f in document["findings"] if f["severity"] != "note"])
