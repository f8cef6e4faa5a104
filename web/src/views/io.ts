/** What `sonde io` prints. */
import { bytesOf, callsOf, timeOf } from "../data/io";
import type { Entry, Io, Order, Tally, Worker } from "../data/io";
import { bar, card, el, facts, live, type Child } from "../ui/dom";
import { figureColumn, table, type Column } from "../ui/table";
import { bytes, count, duration, number, percent } from "../ui/units";
import { areasCard, operationsCard, serversCard, shareOf, timeBar } from "./io-areas";
import type { Scene } from "./scene";

const MOST_FILES = 10;
const MOST_DIRECTORIES = 5;

function workerFact(worker: Worker | undefined): string | undefined {
  if (!worker) return undefined;
  const who = worker.rank === null ? `Process ${worker.pid ?? "?"}` : `Rank ${worker.rank}`;
  const where = worker.node ? ` on ${worker.node}` : "";
  return `${who}${where}: ${duration(worker.time_s)} for ${bytes(worker.bytes)}`;
}

function modulesTable(modules: Record<string, Tally>): Child {
  const rows = Object.entries(modules).map(([name, tally]) => ({ name, ...tally }));
  const columns: Column<Entry>[] = [
    { title: "Interface", cell: (it) => it.name },
    figureColumn("Opens", (it) => it.opens, number),
    figureColumn("Stats and the like", (it) => Math.max(it.meta_calls - it.opens, 0), number),
    figureColumn("Reads", (it) => it.reads, number),
    figureColumn("Writes", (it) => it.writes, number),
    figureColumn("Syncs", (it) => it.syncs, number),
    figureColumn("Data", bytesOf, bytes),
    figureColumn("Time", timeOf, duration),
  ];
  return rows.length > 0 && table(rows, columns);
}

function totalsCard(io: Io, duration_s: number | null): Child {
  const { total, modules, wall_s = null, ranks = 0 } = io;
  if (!modules) return null;
  if (!total.file_count) return card("io", "File I/O", el("p", "", "None was recorded."));
  const ofRun = wall_s !== null && duration_s ? `, ${percent(wall_s / duration_s)} of the run` : "";
  const totals = facts([
    ["Read", bytes(total.read_bytes)],
    ["Written", bytes(total.written_bytes)],
    ["Files", number(total.file_count)],
    ["Calls", number(callsOf(total))],
    ["The job waited", wall_s !== null && duration(wall_s) + ofRun],
    ["Fastest", workerFact(io.fastest)],
    ["Slowest", workerFact(io.slowest)],
  ]);
  const note = el(
    "p",
    "footnote",
    `Times in the tables are sums over the job's ${ranks > 1 ? "ranks" : "threads"}.`,
    "POSIX" in modules &&
      "MPI-IO" in modules &&
      " MPI-IO works through POSIX, so the totals leave it out.",
  );
  return card("io", "File I/O", totals, modulesTable(modules), note);
}

function entriesCard(scene: Scene, io: Io, list: "groups" | "directories"): Child {
  const { [list]: entries = [], total } = io;
  if (entries.length === 0) return null;
  const [title, heading, most] =
    list === "groups"
      ? ["Costliest files", "File", MOST_FILES]
      : ["Costliest directories", "Directory", MOST_DIRECTORIES];
  const columns: Column<Entry>[] = [
    { title: heading, className: "path", cell: (it) => it.name, key: (it) => it.name },
    figureColumn("Files", (it) => it.file_count ?? null, number),
    figureColumn("Time", timeOf, duration),
    figureColumn("Share", (it) => shareOf(timeOf(it), timeOf(total)), percent),
    { title: "", className: "narrow", cell: (it) => timeBar(it, timeOf(total)) },
    figureColumn("In metadata", (it) => shareOf(it.meta_s, timeOf(it)), percent),
    figureColumn("Calls", callsOf, number),
    figureColumn("Read", (it) => it.read_bytes, bytes),
    figureColumn("Written", (it) => it.written_bytes, bytes),
  ];
  const unlisted = entries.reduce((rest, it) => rest - (it.file_count ?? 0), total.file_count ?? 0);
  const note =
    list === "groups" &&
    unlisted > 0 &&
    el(
      "p",
      "footnote",
      `The page leaves out ${count(unlisted, "cheaper file")}; `,
      el("code", "", "sonde io --json"),
      " lists all.",
    );
  const isMarked = (entry: Entry) => scene.marksFile(entry.name);
  const rows = live(scene.marks, () => table(entries, columns, most, isMarked));
  // With charts, the reader is taken there.
  scene.subject.watch(
    () => scene.hasCharts || rows.querySelector(".marked")?.scrollIntoView({ block: "center" }),
  );
  return card(`io-${list}`, title, rows, note);
}

function sizesCard({ sizes = [] }: Io): Child {
  const used = sizes.filter((it) => it.reads + it.writes > 0);
  if (used.length === 0) return null;
  const most = Math.max(...used.flatMap((it) => [it.reads, it.writes]));
  const columns = (title: string, kind: "reads" | "writes"): Column<(typeof sizes)[number]>[] =>
    used.some((it) => it[kind] > 0)
      ? [
          { title, className: "figure", cell: (it) => number(it[kind]) },
          { title: "", className: "wide", cell: (it) => bar(["tone-io", it[kind] / most]) },
        ]
      : [];
  const rows = table(used, [
    { title: "POSIX requests", cell: (it) => it.name },
    ...columns("Reads", "reads"),
    ...columns("Writes", "writes"),
  ]);
  return card("io-sizes", "Request sizes", rows);
}

function patternCard({ pattern, modules }: Io): Child {
  const posix = modules?.POSIX;
  if (!pattern || !posix || posix.reads + posix.writes === 0) return null;
  const words: Record<Order, string> = {
    consecutive: "At the next byte (consecutive)",
    sequential: "There or further on (sequential)",
  };
  const column = (title: string, kind: "reads" | "writes"): Column<Order> => ({
    title,
    className: "figure",
    cell: (order) => posix[kind] > 0 && percent(pattern[`${order}_${kind}`] / posix[kind]),
  });
  const rows = table<Order>(
    ["consecutive", "sequential"],
    [
      { title: "Where a request starts", className: "wrap", cell: (order) => words[order] },
      column("Reads", "reads"),
      column("Writes", "writes"),
    ],
  );
  const note = el("p", "footnote", "Against the end of the process's last request to that file.");
  return card("io-pattern", "Access pattern", rows, note);
}

export function ioViews(scene: Scene): Child[] {
  const { io, job } = scene.digest;
  if (!io) return [];
  const requests = [sizesCard(io), patternCard(io)];
  return [
    totalsCard(io, job.duration_s),
    areasCard(io),
    ...io.areas.map(operationsCard),
    serversCard(io),
    entriesCard(scene, io, "groups"),
    entriesCard(scene, io, "directories"),
    requests.some(Boolean) && el("div", "columns", ...requests),
  ];
}
