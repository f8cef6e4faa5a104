/** The names of the nodes and ranks beside the timeline. Only those in sight have elements. */
import { NONE } from "../../timeline/data";
import { toggled, type Rows } from "../../timeline/rows";
import type { Timeline } from "../../timeline/timeline";
import { button, el, fill, labelled } from "../../ui/dom";
import { count } from "../../ui/units";

const LABEL_PX = 13;
const THINNEST_MARK_PX = 3;

/** The rows in sight for which `keyOf` gives the same, each as the first and the one after. */
function runs(rows: Rows, keyOf: (row: number) => unknown): [first: number, end: number][] {
  const found: [number, number][] = [];
  for (let [row, end] = rows.inSight; row < end; row++) {
    const run = found[found.length - 1];
    if (run && keyOf(row) === keyOf(run[0])) run[1]++;
    else found.push([row, row + 1]);
  }
  return found;
}

function placed(element: HTMLElement, top_px: number, height_px: number): HTMLElement {
  element.style.top = `${top_px}px`;
  element.style.height = `${height_px}px`;
  return element;
}

/** The timeline's keys do the same, so these buttons are not in the way of the Tab key. */
function twisty(isOpen: boolean, what: string, toggle: () => void): HTMLElement {
  const element = labelled(button("twisty", toggle), `${isOpen ? "Close" : "Open"} ${what}`);
  element.setAttribute("aria-expanded", String(isOpen));
  element.tabIndex = -1;
  return element;
}

export function toggleNode(rows: Rows, node: number): void {
  if (node !== NONE) rows.change({ closed: toggled(rows.layout.value.closed, node) });
}

export function toggleProcess(rows: Rows, process: number): void {
  if ((rows.lanesOf[process]?.length ?? 0) > 1)
    rows.change({ opened: toggled(rows.layout.value.opened, process) });
}

/** Chooses the processes of some rows or, if they all are chosen, lets them go. */
export function toggleChosen(rows: Rows, first: number, last: number): void {
  const processes = rows.list.slice(first, last + 1).flatMap((row) => row.processes);
  const chosen = new Set(rows.chosen.value);
  const wereChosen = processes.every((process) => chosen.has(process));
  for (const process of processes) chosen[wereChosen ? "delete" : "add"](process);
  rows.chosen.set(chosen);
}

function nodeLabels({ rows, data, scene }: Timeline): HTMLElement[] {
  let free_px = -Infinity;
  return runs(rows, (row) => rows.list[row]?.node).flatMap(([first, end]) => {
    const { node = NONE, type } = rows.list[first] ?? {};
    const [name, top_px] = [data.nodes[node], Math.max(rows.topOf(first), 0)];
    if (
      name === undefined ||
      top_px < free_px ||
      top_px + LABEL_PX > Math.max(rows.view_px, LABEL_PX)
    )
      return [];
    free_px = top_px + LABEL_PX;
    const label = el(
      "div",
      scene.marks.value.nodes.includes(name) ? "node marked" : "node",
      twisty(type !== "node", name, () => toggleNode(rows, node)),
      labelled(el("span", "", name), name),
    );
    label.style.lineHeight = `${Math.max(Math.min(rows.row_px, 36) - 2, LABEL_PX)}px`;
    return [placed(label, top_px, Math.max(rows.topOf(end) - top_px - 2, LABEL_PX))];
  });
}

function rowLabel(rows: Rows, index: number): HTMLElement[] {
  const row = rows.list[index];
  if (!row) return [];
  const [[process = NONE], [lane = NONE]] = [row.processes, row.lanes];
  const lanes = rows.lanesOf[process] ?? [];
  const leads = row.type !== "node" && lane === lanes[0];
  const name = rows.processName(process);
  const members = row.processes.length;
  const label = el(
    "div",
    "row",
    row.type === "node" &&
      el("span", "", members > 1 ? count(members, name.startsWith("rank") ? "rank" : "pid") : name),
    leads && el("span", "", name),
    row.type === "lane" && el("span", "muted", rows.laneName(lane)),
    leads && lanes.length > 1
      ? twisty(row.type === "lane", name, () => toggleProcess(rows, process))
      : el("i", "twisty"),
  );
  return [placed(label, rows.topOf(index), Math.max(rows.row_px - 2, LABEL_PX))];
}

function chosenMarks(rows: Rows): HTMLElement[] {
  const isChosen = (row: number) =>
    rows.list[row]?.processes.some((it) => rows.chosen.value.has(it));
  return runs(rows, isChosen)
    .filter(([first]) => isChosen(first))
    .map(([first, end]) =>
      placed(
        el("div", "chosen"),
        rows.topOf(first),
        Math.max((end - first) * rows.row_px - 2, THINNEST_MARK_PX),
      ),
    );
}

export function gutterView(timeline: Timeline): HTMLElement {
  const { rows, scene } = timeline;
  const gutter = el("div", "gutter");
  const show = () => {
    const [first, end] = rows.inSight;
    const every =
      2 **
      Math.max(
        0,
        Math.ceil(Math.log2((rows.row_px < LABEL_PX ? 1.25 * LABEL_PX : 1) / rows.row_px)),
      );
    const labels = [];
    for (let row = Math.ceil(first / every) * every; row < end; row += every)
      labels.push(...rowLabel(rows, row));
    fill(gutter, ...chosenMarks(rows), ...nodeLabels(timeline), ...labels);
  };
  for (const signal of [rows.layout, rows.scroll_px, rows.chosen, scene.marks]) signal.watch(show);

  let anchor = 0;
  gutter.title = "Click a rank to choose it, and with Shift to choose a range";
  gutter.addEventListener("click", (event) => {
    if (event.target instanceof HTMLButtonElement) return;
    const row = rows.rowAt(event.clientY - gutter.getBoundingClientRect().top);
    if (!event.shiftKey) anchor = row;
    toggleChosen(rows, Math.min(anchor, row), Math.max(anchor, row));
  });
  return gutter;
}
