"""Call sites get the right function, file and line, or none."""
import shutil
import subprocess

from hosts import PROFILE, needs_programs
from run_support import ProbedRunTest

C = """#include <mpi.h>
static inline __attribute__((always_inline)) void meet(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}
int main(void)
{
    MPI_Init(0, 0);
    meet();
    MPI_Finalize();
    return 0;
}
"""
CPP = """#include <mpi.h>
namespace ocean {
struct Grid {
    __attribute__((noipa)) int meet(int, double) const { return MPI_Barrier(MPI_COMM_WORLD) + 1; }
};
}
int main()
{
    MPI_Init(0, 0);
    ocean::Grid().meet(1, 2);
    MPI_Finalize();
}
"""
FORTRAN = """module halo
  use mpi
contains
  subroutine meet()
    integer :: status
    call MPI_Barrier(MPI_COMM_WORLD, status)
  end subroutine
end module
program ocean
  use halo
  integer :: status
  call MPI_Init(status)
  call meet()
  call MPI_Finalize(status)
end program
"""


@needs_programs("mpicc.mpich", "mpicxx.mpich", "mpif90.mpich", "objcopy")
class CallSites(ProbedRunTest):
    def setUp(self):
        super().setUp()
        self.env["UCX_TLS"] = PROFILE["UCX_TLS"]

    def tool(self, *command):
        subprocess.run(command, cwd=self.dir, check=True, capture_output=True)

    def build(self, *flags, source="app.c", text=C, compiler="mpicc.mpich", to="app"):
        self.write(source, text)
        self.tool(compiler, "-O2", *flags, "-o", to, source)

    def site(self, script="./app", call="MPI_Barrier"):
        self.run_quietly("--force", "sh", "-c", script)
        return self.stored_site(call)

    def stored_site(self, call):
        (function, file, line), = self.query(
            f"SELECT function, file, line FROM mpi_profile WHERE name = '{call}'")
        return function, file and file.removeprefix(f"{self.dir}/"), line

    def test_an_inlined_call_keeps_its_own_function(self):
        for flags in ([], ["-no-pie", "-gz", "-gdwarf-4", "-Wl,--build-id=none"]):
            self.build("-g", *flags)
            self.assertEqual(self.site(), ("meet", "app.c", 4))
            self.assertEqual(self.stored_site("MPI_Finalize"), ("main", "app.c", 10))

    def test_cpp_names_are_demangled(self):
        for flags, place in ((["-g"], ("app.cpp", 4)), ([], (None, None))):
            self.build("-DMPICH_SKIP_MPICXX", *flags, source="app.cpp", text=CPP,
                       compiler="mpicxx.mpich")
            self.assertEqual(self.site(), ("ocean::Grid::meet", *place))

    def test_fortran_names_are_those_of_the_source(self):
        self.build("-g", source="app.f90", text=FORTRAN, compiler="mpif90.mpich")
        self.assertEqual(self.site(), ("halo::meet", "app.f90", 6))
        self.assertEqual(self.stored_site("MPI_Finalize"), ("ocean", "app.f90", 14))

    def test_a_debug_file_counts_only_for_its_own_build(self):
        self.build("-g")
        self.tool("objcopy", "--only-keep-debug", "app", "app.debug")
        self.tool("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
        self.assertEqual(self.site(), ("meet", "app.c", 4))
        self.build("-g", text="\n\n" + C, to="app.debug")
        self.assertEqual(self.site(), (None, None, None))

    def test_a_changed_binary_gives_no_line(self):
        for flags in ([], ["-Wl,--build-id=none"]):
            self.build("-g", *flags, to="first")
            self.build("-g", *flags, text="\n\n" + C, to="second")
            for change in ("cp second app", "sleep 0.3; mv second app", "rm app"):
                with self.subTest(flags=flags, change=change):
                    shutil.copy(self.dir / "first", self.dir / "app")
                    self.assertEqual(self.site(f"./app; {change}"), (None, None, None))
                    self.assertIn(f"{self.dir}/app have no source lines", self.warnings())

    def test_a_record_keeps_its_lines(self):
        self.build("-g")
        self.site()
        (self.dir / "app").unlink()
        self.assertIn("app.c", self.sonde("mpi", "--json", "job.sonde").stdout)
