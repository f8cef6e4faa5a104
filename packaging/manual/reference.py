"""reference.py SONDE FOLDER: writes metrics.md and findings.md from what that program says."""
import json
import re
import subprocess
import sys
import textwrap
from pathlib import Path
from typing import Any

NOTICE = "<!-- `make docs` writes this page from {}. Change that, not the page. -->"

METRICS_OPENING = """# Metrics

`sonde metrics NAME` prints the same, and `sonde doctor` shows which metrics a node has. Values are
for each node. A value below 0 or above the possible range is dropped, and counted. Bands are the
words that the report and the JSON give a value; [findings](findings.md) have their own thresholds.
A column or another monitor's metric of any other name is kept, and takes part in stages and shapes.
[measuring.md](measuring.md) tells whose load counts."""

FINDINGS_OPENING = """# Findings

`sonde rules ID` prints the same, with the words of the evidence and with your site's changes.
Conditions and `{blanks}` name features of the job, which `sonde rules --features` explains. Where a
finding has cases, one of them must hold too, and the first that does can replace its advice and
severity. [diagnosis.md](diagnosis.md#findings) tells how findings are costed and ranked, and
[rules.md](rules.md) how to change them."""

# The rows of `sonde rules ID` that are shown, under these names.
CONDITIONS = {"Jobs": "Only for jobs with", "When": "When", "Overall": "Over those stages",
              "if": "But explains only if"}
REFERENCES = {"Unless": "Gives way to", "Part of": "Can be part of", "Explains": "Explains",
              "Causes": "Is explained by"}
WORDS = {"Tried on": "Tried on", "Cost": "Cost", "Severity": "Severity", "Do": "Advice"}
LEFT_OUT = ("Seen", "From")

Rows = list[tuple[str, str]]


def ask(sonde: str, *arguments: str) -> str:
    """With no other environment, so that the caller's own rules stay out."""
    return subprocess.check_output([sonde, *arguments], text=True, env={"LC_ALL": "C"})


def paragraphs(text: str) -> list[Rows]:
    """The labels and texts of an explanation. A line that starts in the margin begins a row."""
    body = text.split("\n", 1)[1]
    margin = len(re.findall(r"^\S+(?: \S+)? +", body)[0])
    result = []
    for paragraph in body.split("\n\n"):
        rows: Rows = []
        for line in paragraph.splitlines():
            label, words = line[:margin].strip(), line[margin:]
            if not label:
                label, before = rows.pop()
                words = f"{before} {words}"
            rows.append((label, words))
        result.append(rows)
    return result


def markdown(words: str) -> str:
    """Keeps the program's own `code`, and sets blanks likewise."""
    pieces = words.split("`")
    pieces[::2] = [re.sub(r"\{[\w.]+\}", r"`\g<0>`", re.sub(r"[*<|]", r"\\\g<0>", piece))
                   for piece in pieces[::2]]
    return "`".join(pieces)


def wrap(words: str, lead: str = "") -> str:
    return textwrap.fill(words, 120, initial_indent=lead, subsequent_indent=" " * len(lead),
                         break_on_hyphens=False, break_long_words=False)


def item(words: str, depth: int = 0) -> str:
    return wrap(words, "  " * depth + "- ")


def link(name: str) -> str:
    return f"[`{name}`](#{name})"


def metric_section(sonde: str, name: str, metric: dict[str, Any]) -> str:
    rows = dict(paragraphs(ask(sonde, "metrics", name))[0])
    bands = rows["Bands"]
    for band in metric["bands"][1:]:
        bands = re.sub(rf" ({band['name']}) +(up to|above that)", r"; \1 \2", bands, count=1)
    return "\n".join([
        f"### {name}", "", wrap(markdown(metric["meaning"])), "",
        item(f"Source: {markdown(metric['source'])}"),
        item(f"Available: {markdown(metric['availability'])}"),
        item(f"Range: {rows['Range'].split('. ')[0]}."),
        item(f"Bands: {' '.join(bands.split())}.")])


def metrics_page(sonde: str) -> list[str]:
    metrics = json.loads(ask(sonde, "metrics", "--json"))["metrics"]
    table = ["| Group | Metric | Unit | Is |", "|---|---|---|---|"]
    sections, last_group = [], None
    for name, metric in metrics.items():
        group = "" if metric["group"] == last_group else metric["group"]
        last_group = metric["group"]
        table.append(f"| {group} | {link(name)} | {metric['unit']} | {metric['title']} |")
        sections += [f"## {group}"] if group else []
        sections.append(metric_section(sonde, name, metric))
    return [NOTICE.format("src/model/catalogue/"), METRICS_OPENING, "\n".join(table), *sections]


def conditions(words: str) -> str:
    return " and ".join(f"`{condition}`" for condition in words.split(" and "))


def rule_row(label: str, words: str) -> str:
    if label in CONDITIONS:
        return f"{CONDITIONS[label]} {conditions(words)}"
    if label in REFERENCES:
        return f"{REFERENCES[label]} {', '.join(map(link, words.split(', ')))}"
    if label == "Cost":
        words = re.sub(r"^[\w.]+", r"`\g<0>`", words)
    return f"{WORDS[label]}: {markdown(words)}"


def case_item(rows: Rows) -> str:
    label, words = rows[0]
    head = conditions(words) if label == "Case" else "Otherwise"
    changes = [rule_row(*row).rstrip(".") for row in rows[1:] if row[0] not in LEFT_OUT]
    return item(". ".join([head, *changes]) + ".", depth=1)


def rule_section(sonde: str, rule: dict[str, Any]) -> str:
    if rule["origin"]:
        sys.exit(f"reference.py: {rule['origin']} changes the built-in rules")
    base, *cases = paragraphs(ask(sonde, "rules", rule["id"]))
    lines = [f"## {rule['id']}", "", wrap(markdown(rule["meaning"])), ""]
    lines += [item(rule_row(*row)) for row in base if row[0] not in ("Meaning", *LEFT_OUT)]
    lines += ["- Cases:", *map(case_item, cases)] if cases else []
    return "\n".join(lines)


def findings_page(sonde: str) -> list[str]:
    rules = json.loads(ask(sonde, "rules", "--json"))["rules"]
    table = ["| Finding | Its title |", "|---|---|",
             *(f"| {link(rule['id'])} | {markdown(rule['title'])} |" for rule in rules)]
    return [NOTICE.format("rules/*.yaml"), FINDINGS_OPENING, "\n".join(table),
            *(rule_section(sonde, rule) for rule in rules)]


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(f"Usage: {__doc__}")
    sonde, folder = sys.argv[1], Path(sys.argv[2])
    for name, page in (("metrics.md", metrics_page), ("findings.md", findings_page)):
        (folder / name).write_text("\n\n".join(page(sonde)) + "\n")


if __name__ == "__main__":
    main()
