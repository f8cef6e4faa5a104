"""The installed tree and the Debian package, both made from this build."""
import os
import re
import shlex
import shutil
import string
import unittest

from install_support import TreeTest, class_folder, output_of
from support import BUILD, SOURCE, needs_root

MPE_PROGRAM = """#include "mpe.h"
int main(void) { MPE_Init_log(); MPE_Describe_state(1, 2, "Step", "red"); MPE_Log_bare_event(1);
                 MPE_Log_bare_event(2); return MPE_Finish_log("steps"); }"""
REGION_PROGRAM = """#include <sonde.h>
int main(void) { sonde_begin("solve"); sonde_end("solve"); return 0; }"""


def needs(*programs):
    return unittest.skipUnless(all(map(shutil.which, programs)), f"needs {programs}")


class InstallTest(TreeTest):
    """self.tree was installed elsewhere and moved, and self.program is a link to its sonde."""

    @classmethod
    def setUpClass(cls):
        cls.folder = class_folder(cls)
        output_of("cmake", "--install", BUILD, "--strip", "--prefix", cls.folder / "first")
        cls.tree = (cls.folder / "first").rename(cls.folder / "moved")
        for name in ("sonde", "mpecc"):
            (cls.folder / name).symlink_to(cls.tree / "bin" / name)
        cls.program = cls.folder / "sonde"


class Programs(InstallTest):
    def test_a_job(self):
        self.assert_records_a_job()

    def test_the_probe_is_the_trees_own(self):
        result = self.sonde("run", "-q", "--", "printenv", "LD_PRELOAD")
        self.assertEqual(result.stdout, f"{self.tree}/lib/sonde/libsonde-probe.so\n")

    def test_darshan(self):
        self.assert_stands_in_for_darshan(self.tree)

    def test_agent_and_server(self):
        self.assert_agent_reaches_server()

    def test_no_file_names_the_build_or_the_prefix(self):
        for path in self.tree.rglob("*"):
            self.assertTrue(path.resolve(strict=True).is_relative_to(self.tree), path)
            # Debugging information stays in what is for the linker.
            if path.is_file() and path.name not in ("log_calls.o", "libmpe_null.a"):
                for place in (BUILD.resolve(), SOURCE, self.folder):
                    self.assertFalse(f"{place}/".encode() in path.read_bytes(), (path, place))


class Linking(InstallTest):
    def setUp(self):
        super().setUp()
        self.write("steps.c", MPE_PROGRAM)

    def flags(self, module):
        return shlex.split(self.execute("pkg-config", "--cflags", "--libs", module, env={
            "PKG_CONFIG_PATH": str(self.tree / "lib/pkgconfig")}).stdout)

    def assert_logs(self, **options):
        self.assertNotIn(str(BUILD.resolve()), output_of("readelf", "-d", self.dir / "a.out"))
        self.execute("./a.out", **options)
        self.assertEqual(self.json("mpi", "steps.clog2")["mpi"]["states"]["Step"]["count"], 1)
        (self.dir / "steps.clog2").unlink()

    def test_an_old_makefile_needs_no_run_path(self):
        self.execute("cc", "-DCLOG_NOMPI", f"-I{self.tree}/include", "steps.c",
                     f"-L{self.tree}/lib/sonde", "-lmpe_f2cmpi", "-lmpe")
        self.assert_logs()

    def test_pkg_config(self):
        self.execute("cc", "-DCLOG_NOMPI", "steps.c", *self.flags("sonde-mpe"))
        self.assert_logs()
        self.execute("cc", self.write("region.c", REGION_PROGRAM), *self.flags("sonde"))
        self.sonde("run", "-o", "job.sonde", "--", "./a.out")
        self.assertEqual(self.json("mpi", "job.sonde")["mpi"]["states"]["solve"]["count"], 1)

    def test_a_program_of_mpeccs_outlives_a_move(self):
        before = shutil.copytree(self.tree, self.dir / "a, b", symlinks=True)
        self.execute(before / "bin/mpecc", "-mpicc=cc", "-DCLOG_NOMPI", "-log", "steps.c")
        self.assert_logs()
        after = before.rename(self.dir / "after")
        self.assert_logs(env={"LD_LIBRARY_PATH": str(after / "lib/sonde")})

    @needs("mpicc.mpich")
    def test_mpi_calls_are_logged(self):
        lib = self.tree / "lib/sonde"
        for command in ([self.folder / "mpecc", "-mpicc=mpicc.mpich", "-mpilog"],
                        [lib / "mpe/bin/mpicc", "-mpicc=mpicc.mpich", "-mpe=mpilog"],
                        ["mpicc.mpich", f"-L{lib}", "-llmpe", "-lmpe"]):
            with self.subTest(command[0]):
                self.execute(command[0], SOURCE / "tests/programs/mpi/ranks.c", "-D_GNU_SOURCE",
                             *command[1:], "-o", "ranks")
                self.execute("mpirun.mpich", "-n", 2, "./ranks")
                self.assertEqual(self.json("mpi", "ranks.clog2")["mpi"]["ranks"], 2)
                (self.dir / "ranks.clog2").unlink()


class Companions(InstallTest):
    def options_by_command(self):
        """From --usage, of which the generator reads nothing."""
        names = re.findall(r"^  (\w\S*)  ", self.sonde("--help").stdout, re.M)
        self.assertLessEqual({"run", "agent", "serve", "jobs"}, set(names))
        return {name: set(re.findall(r"\[(--\w[\w-]*)", self.sonde(name, "--usage").stdout))
                for name in names}

    def complete(self, *words):
        script = ('. "$0"; COMP_WORDS=(sonde "$@"); COMP_CWORD=$#; _sonde; echo "${COMPREPLY[@]}"')
        return set(self.execute("bash", "-c", script, self.tree / "share/bash-completion/"
                                "completions/sonde", *words).stdout.split())

    @needs("mandoc")
    def test_every_command_and_option_has_its_page_and_its_completions(self):
        pages = self.tree / "share/man/man1"
        self.execute("mandoc", "-Tlint", "-Wwarning", *(
            page for page in pages.iterdir() if not page.read_text().startswith(".so")))
        zsh = (self.tree / "share/zsh/site-functions/_sonde").read_text()
        for name, options in self.options_by_command().items():
            with self.subTest(name):
                page = (pages / f"sonde-{name}.1").read_text().replace("\\-", "-")
                self.assertEqual(set(re.findall(r"\.TP\n\\fB(?:-., )?(--[\w-]+)", page)), options)
                self.assertIn(".SH EXAMPLES", page)
                self.assertIn(f"sonde\\-{name} (1)", (pages / "sonde.1").read_text())
                self.assertEqual(self.complete(name, "--"), options)
                part = zsh.split(f"\n{name})\n")[1].split(";;\n")[0]
                self.assertEqual(set(re.findall(r"'\*(--[\w-]+)", part)), options)

    def test_bash_completes_commands_and_values(self):
        self.assertEqual(self.complete("dig"), {"digest"})
        self.assertEqual(self.complete("export", "--to", "dar"), {"darshan", "darshan-text"})
        self.assertEqual(self.complete("export", "--to", "=", "ot"), {"otf2"})
        self.assertIn("printenv", self.complete("run", "--", "printe"))
        self.assertEqual(self.complete("run", "--", "ls", "--tr"), set())

    @needs("zsh")
    def test_zsh_completes_at_a_terminal(self):
        script = """zmodload zsh/zpty; zpty shell zsh -f
            zpty -w shell "fpath=($0 \\$fpath); autoload compinit; compinit -uD; echo read''y"
            zpty -r shell seen '*ready*'
            zpty -w shell $'sonde() { echo "<$*>" }\\nsonde expo\\t--redu\\t--to perf\\t'
            zpty -r shell seen '*<ex*>*'; echo $seen"""
        self.assertIn("<export --reduce --to perfetto>", self.execute(
            "zsh", "-fc", script, self.tree / "share/zsh/site-functions").stdout)

    @needs("modulecmd")
    def test_the_module_also_through_a_link(self):
        module, = (self.tree / "share/modulefiles/sonde").iterdir()
        (self.dir / "linked/sonde").mkdir(parents=True)
        (self.dir / "linked/sonde" / module.name).symlink_to(module)
        for folder in (self.tree / "share/modulefiles", self.dir / "linked"):
            script = ('eval "$(modulecmd bash load sonde)"; sonde run -q -- printenv LD_PRELOAD;'
                      'pkg-config --modversion sonde')
            result = self.execute("bash", "-ec", script, env={"MODULEPATH": str(folder)})
            self.assertEqual(result.stdout.split(),
                             [f"{self.tree}/lib/sonde/libsonde-probe.so", module.name])

    def command_of(self, unit, **variables):
        """A unit's arguments, with its files below self.dir."""
        text = (self.tree / f"lib/systemd/system/sonde-{unit}.service").read_text()
        text = re.sub(r"(?<=[ =])/(etc|var)/", rf"{self.dir}/\1/", text.replace("\\\n", ""))
        defaults = dict(re.findall(r"^Environment=(\w+)=(.*)", text, re.M))
        line = string.Template(re.search(r"^ExecStart=sonde (.*)", text, re.M)[1])
        return line.substitute(defaults, **variables).split()

    def test_the_units_commands_work_together(self):
        self.write("etc/sonde/server.tokens", "0123456789abcdef0123 agent\n").chmod(0o600)
        self.write("etc/sonde/agent.token", "0123456789abcdef0123\n").chmod(0o600)
        for folder in ("var/lib/sonde", "var/spool"):
            (self.dir / folder).mkdir(parents=True)
        server = self.start(*self.command_of("server", SONDE_LISTEN="127.0.0.1:0"))
        url = server.stdout.readline().strip()
        self.assertRegex(url, r"^http://127\.0\.0\.1:")
        self.start(*self.command_of("hooks", SONDE_SERVER=url))
        self.assert_agent_delivers(self.command_of("agent", SONDE_SERVER=url),
                                   ["--db", "var/lib/sonde/centre.db"])
        self.assertTrue((self.dir / "var/spool/sonde-hooks").is_dir())


@needs("dpkg", "dpkg-shlibdeps")
class Debian(TreeTest):
    # The system with a layer over it that takes the changes, and goes with the process.
    IN_A_COPY = """mount -t tmpfs layer "$0"; mkdir "$0"/{upper,work,root}
        mount -t overlay copy -o "lowerdir=/,upperdir=$0/upper,workdir=$0/work" "$0/root"
        for kept in /proc /sys /dev "$PWD"; do
            mkdir -p "$0/root$kept"; mount --rbind "$kept" "$0/root$kept"
        done
        exec chroot "$0/root" env -C "$PWD" bash -ec "$1" """

    @classmethod
    def setUpClass(cls):
        cls.folder = class_folder(cls)
        output_of("cpack", "-B", cls.folder, "-D", "CPACK_DEBIAN_COMPRESSION_TYPE=zstd", cwd=BUILD)
        cls.package, = cls.folder.glob("*.deb")

    def test_it_starts_nothing(self):
        output_of("dpkg-deb", "--raw-extract", self.package, self.dir / "root")
        for script in (self.dir / "root/DEBIAN").iterdir():
            if os.access(script, os.X_OK):
                self.assertRegex(script.read_text(),
                                 r"\A#!/bin/sh\s+set -e\s+if .*then\s+ldconfig\s+fi\s*\Z")
        self.assertEqual({path.name for path in (self.dir / "root").iterdir()}, {"DEBIAN", "usr"})
        self.assertEqual({path.suffix for path in (self.dir / "root/usr/lib/systemd").glob("*/*")},
                         {".service"})

    @needs_root
    def test_it_installs_runs_a_job_and_goes_again(self):
        shutil.copy(self.package, self.dir / "sonde.deb")
        self.copy_of_job()
        script = """dpkg --no-triggers --install sonde.deb >&2
            /usr/bin/sonde run -o job.sonde -- ./job >&2; /usr/bin/sonde io job.sonde
            dpkg --no-triggers --purge sonde >&2; test ! -e /usr/lib/sonde"""
        result = self.execute("unshare", "--mount", "bash", "-ec", self.IN_A_COPY,
                              class_folder(type(self)), script)
        self.assertIn("mebibyte", result.stdout)
