/** The figures of the measured interval: by category, by rank, and by pair of ranks. */
import type { Span } from "../../data/charts";
import { swatchOf, type Category, type Figures } from "../../timeline/categories";
import { toCss } from "../../timeline/colours";
import { stretchOf } from "../../timeline/data";
import { measure, type Statistics, type Totals } from "../../timeline/statistics";
import type { Arrow } from "../../timeline/tile";
import type { Timeline } from "../../timeline/timeline";
import { button, el, fill, labelled, percentOf, type Child } from "../../ui/dom";
import { figureColumn, table, type Column } from "../../ui/table";
import { bytes, elapsed, exactDuration, number, percent } from "../../ui/units";
import { figureColumns, type Entry } from "./legend";

const MOST_ROWS = 8;
const MOST_PAIRS = 1000;

type Test = (category: Category["given"]) => boolean;

interface RankFigures {
  process: number;
  totals: Totals;
  figures: Map<Category, Figures>;
}

function addUp({ categories }: Timeline, totals: Totals): Map<Category, Figures> {
  return categories.addUp([...totals].map(([kind, { count, amount }]) => [kind, count, amount]));
}

function categoriesTable(timeline: Timeline, all: Totals, whole_ns: number): HTMLElement {
  const entries = [...addUp(timeline, all)].sort((a, b) => b[1].inclusive_ns - a[1].inclusive_ns);
  const name: Column<Entry> = {
    title: "Category",
    className: "wrap",
    cell: ([it]) => el("span", "", swatchOf(it), it.name),
    key: ([it]) => it.name,
  };
  return table(entries, [name, ...figureColumns(whole_ns)], MOST_ROWS);
}

function ranksTable(timeline: Timeline, { byProcess }: Statistics, length_ns: number): HTMLElement {
  const { rows, categories } = timeline;
  const items = rows.order.map((process): RankFigures => {
    const totals = byProcess.get(process) ?? (new Map() as Totals);
    return { process, totals, figures: addUp(timeline, totals) };
  });
  const timeIn = (it: RankFigures, fits: Test) =>
    [...it.figures].reduce(
      (sum, [{ given }, own]) => sum + (fits(given) ? own.exclusive_ns : 0),
      0,
    );
  const histogram = ({ figures }: RankFigures) => {
    const parts = [...figures].filter(([it, own]) => it.isShown && own.exclusive_ns > 0);
    const whole_ns = Math.max(
      parts.reduce((sum, [, own]) => sum + own.exclusive_ns, 0),
      length_ns,
    );
    const part = ([category, { exclusive_ns }]: Entry) => {
      const span = labelled(
        el("span", `is-${category.given.type}`),
        `${category.name}: ${exactDuration(exclusive_ns)}`,
      );
      span.style.setProperty("--tone", toCss(category.colour));
      span.style.width = percentOf(exclusive_ns / whole_ns);
      return span;
    };
    return el("div", "bar", ...parts.sort((a, b) => a[0].index - b[0].index).map(part));
  };
  const share = (title: string, fits: Test) =>
    categories.all.some((it) => fits(it.given))
      ? [figureColumn<RankFigures>(title, (it) => timeIn(it, fits) / length_ns, percent)]
      : [];
  const name = (it: RankFigures) => rows.processName(it.process);
  const columns: Column<RankFigures>[] = [
    { title: "Row", cell: name, key: name },
    { title: "Exclusive time", className: "histogram", cell: histogram },
    ...share("In MPI", ({ type }) => type === "call" || type === "wait"),
    ...share("Waiting", ({ type }) => type === "wait"),
    ...share("In file calls", ({ type, family }) => type === "file" && family !== "mpi-io"),
    figureColumn("Sent", (it) => it.totals.get(0)?.amount ?? null, bytes),
  ];
  return table(items, columns, MOST_ROWS, (it) => rows.chosen.value.has(it.process));
}

function pairsTable({ rows }: Timeline, { pairs }: Statistics): Child {
  const end = (title: string, key: "from" | "to"): Column<Arrow> => {
    const name = (it: Arrow) => rows.processName(rows.processOf(it[key]));
    return { title, cell: name, key: name };
  };
  const columns = [
    end("Sender", "from"),
    end("Receiver", "to"),
    figureColumn<Arrow>("Messages", (it) => it.count, number),
    figureColumn<Arrow>("Data", (it) => it.bytes, bytes),
  ];
  const busiest = pairs.sort((a, b) => b.bytes - a.bytes || b.count - a.count).slice(0, MOST_PAIRS);
  return pairs.length > 0 && table(busiest, columns, MOST_ROWS);
}

function contents(timeline: Timeline, span: Span, statistics: Statistics): Child[] {
  const length_ns = (span.to_s - span.from_s) * 1e9;
  if (statistics.all.size === 0) return [el("p", "", "Nothing was traced in this interval.")];
  const note = el(
    "p",
    "footnote",
    "Of the rows that are shown. A count is of what begins in the interval.",
    statistics.isEstimate &&
      " These are estimates: this file has only the mix where the interval ends.",
    statistics.arePairsJoined && " Some pairs stand for their neighbours too.",
  );
  const byCategory = categoriesTable(
    timeline,
    statistics.all,
    length_ns * timeline.rows.order.length,
  );
  return [
    el(
      "div",
      "halves",
      byCategory,
      ranksTable(timeline, statistics, length_ns),
      pairsTable(timeline, statistics),
    ),
    note,
  ];
}

export function statisticsView(timeline: Timeline): HTMLElement {
  const { axis } = timeline.scene;
  const [title, body] = [el("h4", ""), el("div", "")];
  const actions = el(
    "div",
    "actions",
    button("control", () => axis.show(axis.interval.value ?? axis.whole), "Zoom to it"),
    button("control", () => axis.interval.set(null), "Close"),
  );
  const panel = el("div", "panel", actions, title, body);
  panel.id = "statistics";
  let latest = 0;
  const show = async () => {
    const [span, own] = [axis.interval.value, ++latest];
    panel.hidden = !span;
    if (!span) return;
    const length_s = span.to_s - span.from_s;
    const time = (time_s: number) => elapsed(time_s, length_s / 1000);
    fill(
      title,
      `${exactDuration(length_s * 1e9)}, from ${time(span.from_s)} to ${time(span.to_s)}`,
    );
    panel.setAttribute("aria-busy", "true");
    const statistics = await measure(timeline, stretchOf(span));
    if (own !== latest) return;
    fill(body, ...contents(timeline, span, statistics));
    panel.setAttribute("aria-busy", "false");
  };
  const giveUp = (error: unknown) => {
    fill(body);
    timeline.fail(error);
  };
  for (const signal of [axis.interval, timeline.rows.layout, timeline.categories.changed])
    signal.watch(() => void show().catch(giveUp));
  return panel;
}
