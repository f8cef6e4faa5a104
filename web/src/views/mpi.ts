/** What `sonde mpi` prints. */
import type { Calls, Mpi, Pending, Site, Wait } from "../data/mpi";
import { bar, card, el, facts, live, type Child } from "../ui/dom";
import { figureColumn, table, type Column } from "../ui/table";
import { bytes, count, duration, number, percent } from "../ui/units";
import { capitalised } from "../ui/words";
import { matrixCard } from "./matrix";
import type { Scene } from "./scene";

const MOST_ROWS = 8;
/** As many as src/report/mpi_json.c lists. */
const MOST_LISTED = 50;

function textColumn<Item>(
  title: string,
  text: (item: Item) => string | null,
  className = "",
): Column<Item> {
  return { title, className, cell: text, key: (item) => text(item) ?? "" };
}

function rankColumn<Item>(title: string, rank: (item: Item) => number | null): Column<Item> {
  return textColumn(title, (item) => (rank(item) === null ? null : `rank ${rank(item) ?? 0}`));
}

function named(entries: Record<string, Calls>): (Calls & { name: string })[] {
  return Object.entries(entries)
    .map(([name, calls]) => ({ name, ...calls }))
    .sort((a, b) => b.time_s - a.time_s);
}

function timeColumns<Item extends Calls>(items: Item[]): Column<Item>[] {
  const most_s = items.reduce((most, it) => Math.max(most, it.time_s), 0) || 1;
  const timeBar = (it: Item) =>
    bar(
      ["tone-wait", (it.wait_s ?? 0) / most_s],
      ["tone-mpi", (it.time_s - (it.wait_s ?? 0)) / most_s],
    );
  return [
    figureColumn("Count", (it) => it.count, number),
    figureColumn("Data", (it) => it.bytes || null, bytes),
    figureColumn("Time", (it) => it.time_s, duration),
    { title: "", className: "wide", cell: timeBar },
    figureColumn("Waiting", (it) => it.wait_s || null, duration),
    figureColumn("Exclusive", (it) => it.exclusive_s ?? null, duration),
    rankColumn("Longest on", (it) => it.longest_rank),
  ];
}

function callsCard({ calls, efficiency, messages, library, time_s }: Mpi): Child {
  const rows = named(calls);
  if (rows.length === 0) return null;
  const share = (value: number | null) => value !== null && percent(value);
  const totals = facts([
    ["Library", library],
    ["Time in MPI", duration(time_s)],
    [
      "Messages",
      messages.count && `${bytes(messages.bytes)} in ${count(messages.count, "message")}`,
    ],
    ["Unmatched", messages.unmatched && number(messages.unmatched)],
    ["Parallel efficiency", share(efficiency.parallel)],
    ["Load balance", share(efficiency.load_balance)],
    ["Communication efficiency", share(efficiency.communication)],
  ]);
  const columns = [
    textColumn<(typeof rows)[number]>("Call", (it) => it.name),
    ...timeColumns(rows),
  ];
  const note = el(
    "p",
    "footnote",
    "Times are sums over the ranks. The total leaves out MPI_Init and MPI_Finalize.",
  );
  return card("mpi", "MPI calls", totals, table(rows, columns, MOST_ROWS), note);
}

function statesCard({ states }: Mpi): Child {
  const rows = named(states);
  const columns = [
    textColumn<(typeof rows)[number]>("State", (it) => it.name, "wrap"),
    ...timeColumns(rows),
  ];
  return rows.length > 0 && card("mpi-states", "Named states", table(rows, columns, MOST_ROWS));
}

/** A finding names a site as "MPI_Recv at solver.f90:212", or "MPI_Recv in solve". */
function markedTable<Item extends { call: string; site: string | null }>(
  scene: Scene,
  items: Item[],
  columns: Column<Item>[],
): HTMLElement {
  return live(scene.marks, ({ sites }) => {
    const isMarked = ({ call, site }: Item) =>
      site !== null &&
      [site, `${call} at ${site}`, `${call} in ${site}`].some((it) => sites.includes(it));
    return table(items, columns, MOST_ROWS, isMarked);
  });
}

function sitesCard(scene: Scene, { sites }: Mpi): Child {
  if (!sites.some((it) => it.site)) return null;
  const columns: Column<Site>[] = [
    textColumn("Call", (it) => it.call),
    textColumn("Site", (it) => it.site, "wrap"),
    textColumn("Function", (it) => (it.function === it.site ? null : it.function), "wrap"),
    ...timeColumns(sites),
  ];
  const note =
    sites.length >= MOST_LISTED &&
    el(
      "p",
      "footnote",
      "These are the costliest; ",
      el("code", "", "sonde mpi --json"),
      " lists all.",
    );
  return card("mpi-sites", "Call sites", markedTable(scene, sites, columns), note);
}

function waitsCard(scene: Scene, { waits: { causes } }: Mpi): Child {
  const columns: Column<Wait>[] = [
    rankColumn("Waited for", (it) => it.culprit),
    textColumn("Why", (it) => capitalised(it.phrase)),
    textColumn("Who waited", (it) => (it.waiter === null ? "several" : `rank ${it.waiter}`)),
    textColumn("Call", (it) => it.call),
    textColumn("Site", (it) => it.site, "wrap"),
    figureColumn("Count", (it) => it.count, number),
    figureColumn("Time", (it) => it.time_s, duration),
  ];
  return (
    causes.length > 0 &&
    card("mpi-waits", "Who waited for whom", markedTable(scene, causes, columns))
  );
}

function pendingCard(scene: Scene, { pending }: Mpi): Child {
  const columns: Column<Pending>[] = [
    rankColumn("Who", (it) => it.rank),
    textColumn("Call", (it) => it.call),
    textColumn("Site", (it) => it.site, "wrap"),
    rankColumn("Peer", (it) => it.peer),
    figureColumn("Tag", (it) => it.tag, String),
    figureColumn("For", (it) => it.time_s, duration),
  ];
  return (
    pending.length > 0 &&
    card("mpi-pending", "Calls that had not returned", markedTable(scene, pending, columns))
  );
}

export function mpiViews(scene: Scene): Child[] {
  const { mpi } = scene.digest;
  if (!mpi) return [];
  return [
    pendingCard(scene, mpi),
    callsCard(mpi),
    sitesCard(scene, mpi),
    waitsCard(scene, mpi),
    statesCard(mpi),
    matrixCard(scene),
  ];
}
