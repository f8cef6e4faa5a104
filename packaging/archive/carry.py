"""Copies into an installed tree the shared libraries that it needs, and the licences of all."""
import json
import re
import shutil
import subprocess
from pathlib import Path

from toolchain import GLIBC, Toolchain

LOADED_LATER = ["libdw.so.1"]
# Notices refer to these. Version 3 of the LGPL is written as additions to the GPL.
COMMON_LICENCES = ["LGPL-2", "LGPL-2.1", "LGPL-3", "GPL-2", "GPL-3"]
HEADING = """\
What this archive carries besides Sonde. The folder of each name has its notices.
The shared libraries are in lib/sonde/carried. They are unchanged but for their built-in prefix, and
may be replaced. Each is a build of the named distribution, which publishes its source and recipe.
Where a library offers the GPL or the LGPL, Sonde takes the LGPL.

"""


def read_elf(path: Path, option: str, pattern: str) -> list[str]:
    text = subprocess.run(["readelf", "--wide", option, path], check=True, capture_output=True,
                          text=True, env={"PATH": "/usr/bin:/bin"}).stdout
    return re.findall(pattern, text)


def needs_of(path: Path) -> list[str]:
    """Also makes sure that the file asks nothing of the machine that built it."""
    for places in read_elf(path, "--dynamic", r"\(R\w*PATH\).*\[(.+)\]"):
        if not all(place.startswith("$ORIGIN") for place in places.split(":")):
            raise SystemExit(f"{path} looks for libraries in {places}")
    for version in read_elf(path, "--version-info", r"Name: GLIBC_(2\.\d+)"):
        if int(version[2:]) > int(GLIBC[2:]):
            raise SystemExit(f"{path} needs glibc {version}")
    return read_elf(path, "--dynamic", r"\(NEEDED\).*\[(.+)\]")


def carry_libraries(tree: Path, toolchain: Toolchain) -> list[Path]:
    """Gives the originals."""
    def is_glibc(name: str) -> bool:
        return (toolchain.sysroot / "lib64" / name).exists() or name.startswith("ld-linux")

    for own in (tree / "lib/sonde").rglob("*.so*"):
        if own.read_bytes().startswith(b"\x7fELF") and not all(map(is_glibc, needs_of(own))):
            raise SystemExit(f"{own} needs more than glibc")

    wanted = [name for program in (tree / "bin").glob("sonde*") for name in needs_of(program)]
    wanted += [name for name in LOADED_LATER if (toolchain.conda / "lib" / name).exists()]
    folder, originals = tree / "lib/sonde/carried", []
    folder.mkdir()
    for name in wanted:  # which grows
        if is_glibc(name) or (folder / name).exists():
            continue
        places = [toolchain.debian_lib / name, toolchain.conda / "lib" / name]
        original = next((place for place in places if place.exists()), None)
        if not original:
            raise SystemExit(f"{name} is needed, and was not fetched")
        shutil.copy(original, folder / name)
        originals.append(original.resolve())
        wanted += needs_of(original)
    return originals


def is_gpl_only(licence: str) -> bool:
    return "GPL" in licence and "LGPL" not in licence and "exception" not in licence


def note_conda(folder: Path, toolchain: Toolchain, originals: list[Path]) -> list[str]:
    rows = []
    unclaimed = {path for path in originals if path.is_relative_to(toolchain.conda.resolve())}
    for record in sorted(toolchain.conda.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        files = {toolchain.conda.resolve() / name for name in package["files"]}
        if not files & unclaimed:
            continue
        unclaimed -= files
        name, licence = package["name"], package["license"]
        if is_gpl_only(licence):
            raise SystemExit(f"{name} is under {licence}, and must not be linked")
        shutil.copytree(Path(package["extracted_package_dir"]) / "info/licenses", folder / name)
        rows.append(f"{name} {package['version']} (conda-forge, {package['build']}): {licence}")
    if unclaimed:
        raise SystemExit(f"no package has {unclaimed.pop()}")
    return rows


def note_debian(folder: Path, toolchain: Toolchain) -> list[str]:
    rows = []
    for name in (name for library in toolchain.libraries for name in library.debian):
        package = next((toolchain.debian / "apt").glob(f"{name}_*.deb"))
        # Some packages leave their notice to a sibling, which this machine has installed.
        notices = [root / "usr/share/doc" / name / "copyright" for root in
                   (toolchain.debian, Path("/"))]
        (folder / name).mkdir()
        shutil.copy(next(path for path in notices if path.exists()), folder / name)
        rows.append(f"{name} {package.name.split('_')[1].replace('%3a', ':')} (Debian)")
    return rows


def carry(tree: Path, toolchain: Toolchain) -> None:
    folder = tree / "share/doc/sonde/licenses"
    rows = note_conda(folder, toolchain, carry_libraries(tree, toolchain))
    rows += [*note_debian(folder, toolchain), "uplot (npm): MIT"]
    for text in COMMON_LICENCES:
        shutil.copy(Path("/usr/share/common-licenses") / text, folder)
    (folder / "README").write_text(HEADING + "\n".join(sorted(rows)) + "\n")
