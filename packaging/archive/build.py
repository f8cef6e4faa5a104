"""Builds an archive that runs from any folder on any Linux with glibc 2.28, and prints its path."""
import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

from carry import carry
from toolchain import MACHINES, OPTIONS, Toolchain, run

HERE = Path(__file__).resolve().parent


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the toolchain and the build")
    parser.add_argument("output", type=Path, help="the folder for the archive")
    parser.add_argument("--machine", choices=MACHINES, default=os.uname().machine)
    parser.add_argument("--source", type=Path, default=HERE.parents[1])
    parser.add_argument("--lean", action="store_true", help="leave out every optional library")
    parser.add_argument("-D", dest="settings", action="append", default=[], help="for CMake")
    return parser.parse_args()


def compile_sonde(build: Path, toolchain: Toolchain, source: Path, settings: list[str]) -> None:
    emulator = [HERE / "as-arm", toolchain.folder] if toolchain.is_cross else []
    settings = [*(f"SONDE_{name}={name not in toolchain.without}" for name in OPTIONS),
                "SONDE_CARRIED_CURL=ON", "SONDE_RUNS_HERE=ON", "CMAKE_BUILD_TYPE=Release",
                "CMAKE_C_FLAGS_RELEASE=-O2 -fstack-protector-strong", *settings]
    run("cmake", "-S", source, "-B", build, "-G", "Ninja", "--log-level=WARNING",
        f"-DCMAKE_TOOLCHAIN_FILE={toolchain.file}",
        *(f"-D{setting}" for setting in settings))
    # The man pages are made by running the programs.
    run("cmake", "--build", build, "--target", "sonde", "sonde-site", "sonde-agent", "sonde-phases")
    run(*emulator, "cmake", "--build", build, "--target", "manual")


def pack(build: Path, toolchain: Toolchain, output: Path, suffix: str) -> Path:
    version = re.findall(r"CMAKE_PROJECT_VERSION:\w+=(.+)", (build / "CMakeCache.txt").read_text())
    name = f"sonde-{version[0]}-linux-{toolchain.name}{suffix}"
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output) as scratch:
        tree = Path(scratch) / name
        subprocess.run(["cmake", "--install", build, "--strip", "--prefix", tree], check=True,
                       stdout=subprocess.DEVNULL)
        carry(tree, toolchain)
        run("tar", "-C", scratch, "-czf", f"{scratch}/archive", "--sort=name", "--owner=0",
            "--group=0", "--numeric-owner", "--mode=u=rwX,go=rX", name)
        return (Path(scratch) / "archive").replace(output / f"{name}.tar.gz")


def main() -> None:
    arguments = parse_arguments()
    folder = arguments.folder.resolve()
    toolchain = Toolchain(folder / "toolchain", arguments.machine, OPTIONS * arguments.lean)
    try:
        toolchain.prepare(folder / "build")
        compile_sonde(folder / "build", toolchain, arguments.source, arguments.settings)
        print(pack(folder / "build", toolchain, arguments.output.resolve(),
                   "-lean" * arguments.lean))
    except subprocess.CalledProcessError as error:
        raise SystemExit(f"{error.cmd[0]} failed, so no archive was made") from None


if __name__ == "__main__":
    main()
