/** The page of `sonde compare`: a column for each run. */
import { metricTitle } from "../../data/charts";
import type { ComparisonData, Run } from "../../data/comparison";
import type { Finding } from "../../data/digest";
import { bar, card, el, type Child } from "../../ui/dom";
import type { Signal } from "../../ui/signal";
import { table } from "../../ui/table";
import type { Palette } from "../../ui/theme";
import { bytes, duration, number, percent, quantity, resourceTime } from "../../ui/units";
import { capitalised, STAGE_NAMES } from "../../ui/words";
import { shareParts } from "../overview";
import { chartsCard, metricsOf } from "./charts";

const COLOURS = ["pick-1", "pick-0", "pick-2", "pick-3", "pick-4", "pick-5", "pick-6", "pick-7"];
const MOST_CALLS = 10;

/** A row of a table: its name, and its cell for each run. */
type Line = [name: string, cell: (run: Run) => Child];

function sideBySide(id: string, title: string, runs: Run[], lines: Line[], most?: number): Child {
  const filled = lines.filter(([, cell]) => runs.some(cell));
  if (filled.length === 0) return null;
  const columns = runs.map((run) => ({
    title: run.input,
    className: `run ${run.colour}`,
    cell: ([, cell]: Line) => cell(run) || el("span", "muted", "–"),
  }));
  return card(
    id,
    title,
    table(filled, [{ title: "", className: "wrap", cell: ([name]) => name }, ...columns], most),
  );
}

/** A figure, and how it differs from the first run's. */
function figure(
  runs: Run[],
  name: string,
  value: (run: Run) => number | null | undefined,
  format: (value: number) => string,
): Line {
  const cell = (run: Run) => {
    const [own, before] = [value(run) ?? null, runs[0] && value(runs[0])];
    if (own === null) return null;
    const ratio = before ? own / before : 1;
    const change =
      ratio >= 2 ? `×${number(ratio)}` : `${ratio > 1 ? "+" : "−"}${percent(Math.abs(ratio - 1))}`;
    return el(
      "span",
      "",
      format(own),
      Math.abs(ratio - 1) >= 0.01 && el("span", "muted change", change),
    );
  };
  return [name, cell];
}

function overview(runs: Run[], { size_unit, chosen_size }: ComparisonData["comparison"]): Line[] {
  const longest_s = Math.max(...runs.map((run) => run.digest.job.duration_s ?? 0));
  const shares = ({ digest }: Run) => {
    const parts = digest.time_shares
      ? shareParts(digest, digest.time_shares, digest.queued_share ?? 0)
      : [];
    const scale = (digest.job.duration_s ?? 0) / longest_s;
    const words = parts.map((it) =>
      el("span", "", el("i", `swatch ${it.tone}`), `${it.name} ${it.whole}%`),
    );
    return (
      parts.length > 0 &&
      el(
        "div",
        "",
        bar(...parts.map((it): [string, number] => [it.tone, it.share * scale])),
        el("p", "footnote legend", ...words),
      )
    );
  };
  const size = (run: Run) =>
    run.size !== null &&
    el(
      "span",
      "",
      number(run.size),
      run.size === chosen_size && el("span", "badge good change", "The size to choose"),
    );
  return [
    ["Verdict", (run) => run.digest.verdict],
    ["Ending", (run) => !run.finished && el("span", "badge critical", "Did not finish")],
    figure(runs, "Duration", (run) => run.digest.job.duration_s, duration),
    ["Where the time went", shares],
    [capitalised(size_unit ?? "size"), size],
    ["Speed-up", (run) => run.speedup !== null && `×${number(run.speedup)}`],
    ["Scaling efficiency", (run) => run.efficiency !== null && percent(run.efficiency)],
    figure(
      runs,
      "Core time",
      (run) => run.core_hours,
      (hours) => resourceTime(3600 * hours, "core"),
    ),
    figure(runs, "Peak memory", (run) => run.digest.resources.memory_peak_bytes, bytes),
    figure(runs, "Read", (run) => run.digest.io?.total.read_bytes, bytes),
    figure(runs, "Written", (run) => run.digest.io?.total.written_bytes, bytes),
    figure(runs, "Parallel efficiency", (run) => run.digest.mpi?.efficiency.parallel, percent),
  ];
}

function withCauses(findings: Finding[]): Finding[] {
  return findings.flatMap((finding) => [finding, ...withCauses(finding.causes)]);
}

function findings(runs: Run[]): Line[] {
  const find = (run: Run | undefined, id: string) =>
    withCauses(run?.digest.findings ?? []).find((it) => it.id === id);
  const titles = new Map(
    withCauses(runs.flatMap((run) => run.digest.findings)).map((it) => [it.id, it.title]),
  );
  return [...titles].map(([id, title]) => {
    const cell = (run: Run) => {
      const [own, before] = [find(run, id), find(runs[0], id)];
      if (!own) return before && el("span", "badge good", "Gone");
      const cost = own.lost_s ? `Cost ${duration(own.lost_s)}` : "Found";
      return el("span", "", cost, !before && el("span", `badge ${own.severity} change`, "New"));
    };
    return [title ?? id, cell];
  });
}

/** The first run's stages, and then those that only other runs have. */
function stages(runs: Run[]): Line[] {
  const [first] = runs;
  const shared = (first?.digest.stages ?? []).map((stage, index) => {
    const length = (run: Run) =>
      run === first
        ? stage.end_s - stage.start_s
        : run.changes?.stages.filter((it) => it.before_s !== null)[index]?.after_s;
    return figure(runs, `${index + 1}. ${STAGE_NAMES[stage.label]}`, length, duration);
  });
  const added = runs.flatMap((owner) =>
    (owner.changes?.stages ?? [])
      .filter((it) => it.before_s === null)
      .map((it) =>
        figure(
          runs,
          `New: ${STAGE_NAMES[it.label]}`,
          (run) => (run === owner ? it.after_s : null),
          duration,
        ),
      ),
  );
  return [...shared, ...added];
}

function metrics(runs: Run[]): Line[] {
  return metricsOf(runs).map((metric) =>
    figure(
      runs,
      metricTitle(metric),
      (run) => run.digest.metrics?.[metric.name]?.avg,
      (it) => quantity(it, metric.unit, 3),
    ),
  );
}

function calls(runs: Run[]): Line[] {
  const all = runs.flatMap((run) => Object.entries(run.digest.mpi?.calls ?? {}));
  const names = new Set(all.sort((a, b) => b[1].time_s - a[1].time_s).map(([name]) => name));
  return [...names].map((name) =>
    figure(runs, name, (run) => run.digest.mpi?.calls[name]?.time_s, duration),
  );
}

export function comparisonView(
  { comparison, runs: jobs }: ComparisonData,
  palette: Signal<Palette>,
): HTMLElement {
  const runs = comparison.runs.flatMap((standing, index): Run[] => {
    const job = jobs[index];
    return job ? [{ ...standing, ...job, colour: COLOURS[index % COLOURS.length] ?? "mean" }] : [];
  });
  const identity = el(
    "p",
    "identity",
    el("span", "brand", "Sonde"),
    `${runs.length} runs, measured against the first`,
  );
  return el(
    "main",
    "comparison",
    el("header", "heading", identity, el("h1", "", comparison.verdict ?? "Comparison")),
    sideBySide("runs", "The runs", runs, overview(runs, comparison)),
    sideBySide("findings", "Findings", runs, findings(runs)),
    sideBySide("compared-stages", "Stages", runs, stages(runs)),
    sideBySide("averages", "Averages", runs, metrics(runs)),
    sideBySide("calls", "Time in MPI calls, summed over the ranks", runs, calls(runs), MOST_CALLS),
    chartsCard(runs, palette),
  );
}
