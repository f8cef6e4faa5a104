/** Time by area, and what LLIO itself measures: operations, cache hits and storage nodes. */
import { callsOf, timeOf } from "../data/io";
import type { Area, Io, Operation, Server, Tally } from "../data/io";
import { bar, card, el, type Child } from "../ui/dom";
import { figureColumn, table, type Column } from "../ui/table";
import { bytes, count, duration, number, percent } from "../ui/units";

const MOST_ROWS = 8;

export function shareOf(part: number | null, whole: number): number | null {
  return part !== null && whole > 0 ? part / whole : null;
}

export function timeBar({ meta_s, data_s }: Tally | Server, whole_s: number): Child {
  if (whole_s <= 0) return null;
  return bar(["tone-meta", (meta_s ?? 0) / whole_s], ["tone-io", (data_s ?? 0) / whole_s]);
}

function legend(): HTMLElement {
  return el(
    "p",
    "footnote legend",
    el("span", "", el("i", "swatch tone-meta"), "Metadata: opens, stats and the like"),
    el("span", "", el("i", "swatch tone-io"), "Data: reads and writes"),
  );
}

export function areasCard({ areas }: Io): Child {
  if (areas.length === 0) return null;
  const total_s = areas.reduce((sum, area) => sum + timeOf(area), 0);
  const tenths = (share: number) => `${(100 * share).toFixed(1)}%`;
  const name = (area: Area) =>
    el("span", "", area.name, area.type && el("span", "muted", ` (${area.type})`));
  const columns: Column<Area>[] = [
    { title: "Area", className: "path", cell: name, key: (it) => it.name },
    figureColumn("Metadata", (it) => it.meta_s, duration),
    figureColumn("Share", (it) => shareOf(it.meta_s, total_s), tenths),
    figureColumn("Data", (it) => it.data_s, duration),
    figureColumn("Share", (it) => shareOf(it.data_s, total_s), tenths),
    { title: "", className: "wide", cell: (it) => timeBar(it, total_s) },
    figureColumn("Calls", callsOf, number),
    figureColumn("Read", (it) => it.read_bytes, bytes),
    figureColumn("Written", (it) => it.written_bytes, bytes),
  ];
  return card("io-areas", "Time by area", table(areas, columns, MOST_ROWS), legend());
}

export function operationsCard(area: Area, index: number): Child {
  const used = (area.operations ?? []).filter((it) => (it.count ?? 0) + (it.time_s ?? 0) > 0);
  const [hits, misses] = [area.cache_hits ?? 0, area.cache_misses ?? 0];
  if (used.length === 0 && hits + misses === 0) return null;
  const share = (it: Operation) => shareOf(it.time_s, timeOf(area));
  const name = (it: Operation) => (it.kind === "meta" ? it.name : `${it.kind}, ${it.name}`);
  const part = (title: string, tone: string, rows: Operation[], most?: number) =>
    rows.length > 0 &&
    table<Operation>(
      rows,
      [
        { title, className: "wrap", cell: name, key: name },
        figureColumn("Count", (it) => it.count, number),
        figureColumn("Data", (it) => it.bytes, bytes),
        figureColumn("Time", (it) => it.time_s, duration),
        figureColumn("Share", share, percent),
        { title: "", className: "wide", cell: (it) => bar([tone, share(it) ?? 0]) },
      ],
      most,
    );
  const calls = used.filter((it) => it.kind === "meta");
  const requests = used.filter((it) => it.kind !== "meta");
  calls.sort((a, b) => (b.time_s ?? 0) - (a.time_s ?? 0));
  const parts = el(
    "div",
    "halves",
    part("Metadata operation", "tone-meta", calls, MOST_ROWS),
    part("Request", "tone-io", requests),
  );
  const cache =
    hits + misses > 0 &&
    `${percent(hits / (hits + misses))} of ${count(hits + misses, "look-up")} hit the cache.`;
  return card(`io-area-${index}`, `In ${area.name}`, cache && el("p", "lead", cache), parts);
}

export function serversCard({ servers = [] }: Io): Child {
  const sorted = [...servers].sort((a, b) => timeOf(b) - timeOf(a));
  const [slowest] = sorted;
  if (!slowest) return null;
  const mean_s = sorted.reduce((sum, it) => sum + timeOf(it), 0) / sorted.length;
  const lead =
    sorted.length > 1 &&
    `The slowest of ${number(sorted.length)} is ${slowest.name}: ${duration(timeOf(slowest))}, ` +
      `against a mean of ${duration(mean_s)}.`;
  const columns: Column<Server>[] = [
    { title: "Node", className: "path", cell: (it) => it.name, key: (it) => it.name },
    figureColumn("Metadata", (it) => it.meta_s, duration),
    figureColumn("Data", (it) => it.data_s, duration),
    figureColumn("Both", timeOf, duration),
    { title: "", className: "wide", cell: (it) => timeBar(it, timeOf(slowest)) },
  ];
  const rows = table(sorted, columns, MOST_ROWS);
  return card("io-servers", "Storage nodes", lead && el("p", "lead", lead), rows);
}
