"""Fetches a compiler for glibc 2.28 and the libraries of an archive, and describes them to CMake.

The compiler, and the libraries that bring many others, come from conda-forge, which builds for old
systems. The rest are Debian's. Their static forms name no version of glibc, so they link with any.
"""
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

GLIBC = "2.28"


@dataclass(frozen=True)
class Machine:
    debian: str
    conda: str
    gcc: int  # the oldest that Sonde supports, where conda-forge has it
    lacks: tuple[str, ...] = ()  # what conda-forge does not have for it


MACHINES = {
    "x86_64": Machine("amd64", "linux-64", gcc=8),
    "aarch64": Machine("arm64", "linux-aarch64", gcc=14, lacks=("MICROHTTPD", "MUNGE")),
}


@dataclass(frozen=True)
class Library:
    module: str  # pkg-config's name
    flags: str
    debian: tuple[str, ...] = ()  # without the package of its shared form, it is linked statically
    conda: str = ""
    option: str = ""  # the NAME of CMake's SONDE_NAME, if it is optional
    version: str = "0"  # only where CMake asks


# Those under the LGPL stay shared, so that a user can replace them.
LIBRARIES = [
    Library("sqlite3", "-lsqlite3 -lpthread -ldl -lm", ("libsqlite3-dev",)),
    Library("libzstd", "-lzstd -lpthread", ("libzstd-dev",)),
    Library("zlib", "-lz", ("zlib1g-dev",)),
    Library("yajl", "-lyajl_s", ("libyajl-dev",)),
    Library("yaml-0.1", "-lyaml", ("libyaml-dev",)),
    Library("uthash", "", ("uthash-dev",)),
    Library("libcsv", "-lcsv", ("libcsv-dev", "libcsv3")),
    Library("kissfft-float", "-lkissfft-float", ("libkissfft-dev", "libkissfft-float131")),
    Library("bzip2", "-lbz2", ("libbz2-dev",), option="BZIP2"),
    Library("otf2", "-lopen-trace-format2 -lm", ("libopen-trace-format2-dev",), option="OTF2",
            version="3.0"),
    Library("libdw", "", ("libdw-dev", "libelf-dev"), option="DW"),
    # Later builds bring ICU, which is larger than all the rest.
    Library("libcurl", "-lcurl", conda="libcurl<8.21", option="CURL"),
    Library("libmicrohttpd", "-lmicrohttpd", conda="libmicrohttpd", option="MICROHTTPD"),
    Library("munge", "-lmunge", conda="munge", option="MUNGE"),
]
CMOCKA = Library("cmocka", "-lcmocka", ("libcmocka-dev", "libcmocka0"))
CONDA_HEADERS = ["curl", "microhttpd.h", "munge.h"]
OPTIONS = [library.option for library in LIBRARIES if library.option]


def run(*command: object, cwd: Path | None = None, **variables: str) -> None:
    subprocess.run([str(word) for word in command], check=True, cwd=cwd,
                   env={**os.environ, **variables})


def unpack_debian(packages: list[str], architecture: str, folder: Path,
                  with_needs: bool = False) -> None:
    """With lists of its own, so that it needs no root and leaves the system as it is."""
    state = folder / "apt"
    (state / "lists/partial").mkdir(parents=True)
    settings = {"APT::Architecture": architecture, "APT::Architectures": architecture,
                "Dir::State": state, "Dir::Cache": state, "Dir::State::status": "/dev/null",
                "Acquire::Languages": "none", "APT::Sandbox::User": "root"}
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    run(*apt, "update")
    (state / "archives/partial").mkdir(parents=True, exist_ok=True)
    fetch = ["install", "-d", "--no-install-recommends"] if with_needs else ["download"]
    run(*apt, *fetch, *packages, cwd=state)
    for package in state.rglob("*.deb"):
        run("dpkg-deb", "--extract", package, folder)


class Toolchain:
    def __init__(self, folder: Path, name: str, without: list[str]):
        self.name, self.machine = name, MACHINES[name]
        self.is_cross = name != os.uname().machine
        self.without = sorted({*without, *self.machine.lacks})
        self.libraries = [item for item in LIBRARIES if item.option not in self.without]
        self.folder = folder
        self.compiler = folder / "compiler"
        self.debian, self.conda = folder / "debian", folder / "conda"
        self.debian_lib = self.debian / "usr/lib" / f"{name}-linux-gnu"
        self.sysroot = self.compiler / f"{name}-conda-linux-gnu/sysroot"
        self.file = folder / "toolchain.cmake"

    def tool(self, name: str) -> Path:
        return self.compiler / "bin" / f"{self.name}-conda-linux-gnu-{name}"

    def prepare(self, build: Path) -> None:
        """Fetches anew only when what is wanted has changed, and then discards that build."""
        wanted, stamp = repr((self.without, Path(__file__).read_text())), self.folder / "fetched"
        if not stamp.exists() or stamp.read_text() != wanted:
            if not shutil.which("micromamba"):
                raise SystemExit("An archive needs micromamba, for conda-forge's compilers.")
            for outdated in (self.folder, build):
                shutil.rmtree(outdated, ignore_errors=True)
            self.folder.mkdir(parents=True)
            self.fetch_conda()
            self.fetch_debian()
            self.write_modules()
            self.write_cmake()
            stamp.write_text(wanted)

    def fetch_conda(self) -> None:
        create = ["micromamba", "create", "--yes", "--override-channels",
                  "--channel", "conda-forge", "--prefix"]
        platform = self.machine.conda
        run(*create, self.compiler, f"gcc_impl_{platform}={self.machine.gcc}",
            f"sysroot_{platform}={GLIBC}")
        # Its settings would give every program a run path into this folder.
        for specs in self.compiler.glob("lib/gcc/*/*/specs"):
            specs.write_text(re.sub(r"%\{!static:-rpath [^}]*\}", "", specs.read_text()))
        packages = [library.conda for library in self.libraries if library.conda]
        if not packages:
            return
        if "DW" not in self.without and self.name == "x86_64":  # elsewhere the system's is loaded
            packages.append("elfutils")
        # Libraries look for settings below their prefix, so that must be a place that is root's.
        run(*create, self.conda, "--platform", platform, "--relocate-prefix", "/", *packages,
            CONDA_OVERRIDE_GLIBC=GLIBC)
        for header in CONDA_HEADERS:
            if (self.conda / "include" / header).exists():
                (self.debian / "usr/include").mkdir(parents=True, exist_ok=True)
                (self.debian / "usr/include" / header).symlink_to(self.conda / "include" / header)

    def fetch_debian(self) -> None:
        unpack_debian([name for item in [*self.libraries, CMOCKA] for name in item.debian],
                      self.machine.debian, self.debian)
        if self.is_cross:
            unpack_debian(["qemu-user-static"], MACHINES[os.uname().machine].debian,
                          self.folder / "qemu")
        for link in self.debian_lib.glob("*.so"):
            if link.readlink().is_absolute() or not link.exists():
                link.unlink()

    def write_modules(self) -> None:
        include = self.debian / "usr/include"
        (self.folder / "pkgconfig").mkdir()
        for library in [*self.libraries, CMOCKA]:
            flags = f"-I{include}"
            if library.module == "kissfft-float":
                flags += f" -I{include}/kissfft -Dkiss_fft_scalar=float"
            folder = self.conda / "lib" if library.conda else self.debian_lib
            (self.folder / "pkgconfig" / f"{library.module}.pc").write_text(
                f"Name: {library.module}\nDescription: for an archive\n"
                f"Version: {library.version}\nCflags: {flags}\nLibs: -L{folder} {library.flags}\n")

    def write_cmake(self) -> None:
        # An old-style run path comes before LD_LIBRARY_PATH, which on a cluster can hold anything.
        # The carried libraries must not bind to the static copies of zlib and zstd.
        linking = "-Wl,--disable-new-dtags,--exclude-libs,ALL,--as-needed,--gc-sections"
        settings = {
            "CMAKE_C_COMPILER": self.tool("gcc"),
            "CMAKE_SYSROOT": self.sysroot,
            "CMAKE_FIND_ROOT_PATH": self.folder,
            "CMAKE_FIND_ROOT_PATH_MODE_PROGRAM": "NEVER",
            "CMAKE_FIND_ROOT_PATH_MODE_LIBRARY": "ONLY",
            "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE": "ONLY",
            "CMAKE_LIBRARY_PATH": self.debian_lib,
            "CMAKE_INCLUDE_PATH": self.debian / "usr/include",
            "CMAKE_C_STANDARD_INCLUDE_DIRECTORIES": self.debian / "usr/include",
            "CMAKE_EXE_LINKER_FLAGS_INIT": f"{linking},-rpath-link,{self.conda}/lib",
            "CMAKE_INSTALL_RPATH": "$ORIGIN/../lib/sonde/carried",
            "ENV{PKG_CONFIG_LIBDIR}": self.folder / "pkgconfig",
            "ENV{PKG_CONFIG_PATH}": "",
        }
        if self.is_cross:
            settings.update(CMAKE_SYSTEM_NAME="Linux", CMAKE_SYSTEM_PROCESSOR=self.name)
        self.file.write_text("".join(f'set({key} "{value}")\n' for key, value in settings.items()))
