"""The manual against the product: what it links to, shows and quotes must exist."""
import functools
import re
import subprocess
import sys
import textwrap

from install_support import output_of
from support import BUILD, SONDE, SOURCE, SondeTest

FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
# Other programs' options, which the manual names without their program.
FOREIGN_OPTIONS = {"--export", "--mem", "--no-privs"}
# The files that the recipes in architecture.md have their reader write.
RECIPE_FILES = {"src/collect/sources/open_files.c", "src/formats/wattlog.c"}


def pages_of(root):
    return {page: page.read_text() for page in [root / "README.md", *root.glob("docs/*.md")]}


def prose(text):
    return re.sub(r"(?<=\n\n)(?:    .*\n)+", "", FENCED.sub("", text))


def code_of(text):
    """Each line of an indented block, and each span in backquotes."""
    blocks = re.findall(r"(?<=\n\n)(?:    .*\n)+", FENCED.sub("", text))
    spans = re.findall(r"`([^`]+)`", prose(text))
    return [" ".join(code.split())
            for code in "".join(blocks).replace("\\\n", " ").splitlines() + spans]


def anchors_of(text):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(text), re.M)}


def links_of(page, text):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(text)):
        yield (page.parent / path).resolve() if path else page, anchor


def broken_links(root):
    return [f"{page.name}: {target.name}#{anchor}"
            for page, text in pages_of(root.resolve()).items()
            for target, anchor in links_of(page, text)
            if not target.exists() or anchor and anchor not in anchors_of(target.read_text())]


def options_in(text):
    return set(re.findall(r"(?<![^ \[])--?[a-zA-Z][\w-]*", text))


@functools.cache
def commands():
    """The options of each command."""
    names = re.findall(r"^  (\w+) ", output_of(SONDE, "--help").split("Example")[0], re.M)
    return {name: options_in(output_of(SONDE, name, "--help").split("--usage")[0]) | {"--usage"}
            for name in names}


def unknown_words(code):
    """What a line of shell asks of sonde that it does not have."""
    code = re.sub(r"'[^']*'| # .*", "", code)
    for name, rest in re.findall(r"(?:^|(?<= )|(?<=build/))sonde ([a-z]+)\b(?![./-])([^|;>]*)",
                                 re.sub(r"(?:-[ou]|--system|man|load) sonde\b", "", code)):
        if name not in commands():
            yield name
        else:
            yield from sorted(options_in(rest.split(" -- ")[0]) - commands()[name])


class Manual(SondeTest):
    pages = pages_of(SOURCE)

    def shown(self, pattern):
        found = {name for text in self.pages.values() for code in code_of(text)
                 for name in re.findall(pattern, code)}
        self.assertTrue(found, pattern)
        return found

    def examples(self, language):
        return [textwrap.dedent(code) for text in self.pages.values()
                for name, code in FENCED.findall(text) if name == language]

    def test_the_generated_pages_are_current(self):
        output_of(sys.executable, "-B", SOURCE / "packaging/manual/reference.py", SONDE, self.dir)
        for name in ("metrics.md", "findings.md"):
            self.assertEqual((SOURCE / "docs" / name).read_text(), (self.dir / name).read_text(),
                             f"docs/{name} is stale: run `make docs`")

    def test_links_resolve_here_and_once_installed(self):
        self.assertEqual(broken_links(SOURCE), [])
        output_of("cmake", "--install", BUILD, "--prefix", self.dir)
        installed = self.dir / "share/doc/sonde"
        (installed / "LICENSE").unlink()  # as in the Debian package
        self.assertEqual(len(pages_of(installed)), len(self.pages))
        self.assertEqual(broken_links(installed), [])

    def test_the_index_has_every_page(self):
        index = SOURCE / "docs/README.md"
        self.assertEqual({target for target, _ in links_of(index, self.pages[index])} | {index},
                         set(SOURCE.glob("docs/*.md")))

    def test_commands_and_their_options_exist(self):
        self.assertEqual([(page.name, code, word) for page, text in self.pages.items()
                          for code in code_of(text) for word in unknown_words(code)], [])
        self.assertLessEqual(set(commands()), set(re.findall(
            r"`sonde (\w+)`", self.pages[SOURCE / "docs/commands.md"])))

    def test_options_that_stand_alone_exist(self):
        parser = output_of(BUILD / "lib/darshan/bin/darshan-parser", "--help")
        known = FOREIGN_OPTIONS.union(options_in(parser), *commands().values())
        self.assertEqual(self.shown(r"^--[a-z][\w-]*") - known, set())

    def test_goals_paths_and_variables_exist(self):
        goals = set(re.findall(r"^([\w-]+):", (SOURCE / "Makefile").read_text(), re.M))
        self.assertEqual(self.shown(r"^make ([a-z-]+)") - goals, set())
        paths = self.shown(r"^(?:src|tests|bench|packaging|scripts|cmake|web)/[\w./-]+$")
        self.assertEqual({path for path in paths - RECIPE_FILES
                          if not re.search(r"[A-Z]{4}", path) and not (SOURCE / path).exists()},
                         set())
        self.assertEqual(self.shown(r"(?<!-D)\bSONDE_\w+") - self.mentioned(r"SONDE_\w+"), set())

    def mentioned(self, pattern):
        folders = ("src include web/src rules tests bench packaging scripts cmake examples .ci "
                   "Makefile CMakeLists.txt")
        return set(subprocess.run(
            ["grep", "-rIohE", "--exclude=test_manual.py", pattern, *folders.split()],
            cwd=SOURCE, text=True, stdout=subprocess.PIPE).stdout.split())

    def test_pages_that_the_code_names_exist(self):
        names = self.mentioned(r"docs/[A-Za-z-]+\.md")
        self.assertIn("docs/file-formats.md", names)
        self.assertEqual({name for name in names if not (SOURCE / name).exists()}, set())

    def test_examples_of_yaml_are_accepted(self):
        examples = self.examples("yaml")
        self.assertTrue(examples)
        for example in examples:
            path = self.write("example.yaml", example)
            if example.startswith("rules:"):
                self.sonde("rules", "--rules", path)
            else:
                self.sonde("import", "--db", "centre.db", path)

    def test_the_recipes_compile(self):
        files = [code for code in self.examples("c") if code.startswith("#include")]
        self.assertEqual(len(files), len(RECIPE_FILES))
        for code in files:
            output_of("cc", "-fsyntax-only", "-Wall", "-Wextra", "-Wconversion", "-Werror",
                      "-D_GNU_SOURCE", "-DMETRIC_OPEN_FILES=METRIC_POWER", f"-I{SOURCE}/src",
                      self.write("recipe.c", code))


class Checks(SondeTest):
    """The checks above see the faults that they are for."""

    def test_broken_links(self):
        self.write("docs/a.md", "# A `page`, too\n\n    # code\n")
        self.write("README.md", "[1](docs/a.md#a-page-too) [2](docs/a.md#code) [3](b.md) [4](#x)")
        self.assertEqual(broken_links(self.dir), ["README.md: a.md#code", "README.md: b.md#",
                                                  "README.md: README.md#x"])

    def test_unknown_words(self):
        text = ("Use `sonde\ndigets x`.\n\n    srun -N2 sonde run -q --fast \\\n"
                "        --db x -- ls -l\n    sudo -u sonde sonde jobs --user a | sort -n\n")
        self.assertEqual([word for code in code_of(text) for word in unknown_words(code)],
                         ["--db", "--fast", "digets"])
