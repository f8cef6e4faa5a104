import { bytesIn, classBounds, type Direction, type Heat, type HeatRow } from "../data/heat";
import { bytesOf } from "../data/io";
import { el, type Child } from "../ui/dom";
import { bytes, count, duration, number, percent } from "../ui/units";
import { classLegend, CLASSES, RowMap } from "./row-map";
import type { Marks, Scene } from "./scene";

const WHOLE_SHARE = 0.95;

function rowLabel({ rank, pid }: HeatRow): string {
  return rank !== null ? `rank ${rank}` : pid === undefined ? "others" : `pid ${pid}`;
}

function rowName({ rank, count: members, pid, node }: HeatRow): string {
  if (rank !== null) return members > 1 ? `Ranks ${rank}–${rank + members - 1}` : `Rank ${rank}`;
  if (pid === undefined) return `${number(members)} other processes`;
  return `Process ${pid}${node ? ` on ${node}` : ""}`;
}

function directionMap(
  scene: Scene,
  heat: Heat,
  direction: Direction,
  bounds: number[],
): HTMLElement {
  const who = heat.rows.some((row) => row.rank !== null) ? "rank" : "process";
  const rows = heat.rows.map((row) => ({
    label: rowLabel(row),
    name: rowName(row),
    values: row[direction],
    isMarked: ({ ranks }: Marks) =>
      ranks.some((it) => row.rank !== null && it >= row.rank && it < row.rank + row.count),
  }));
  return new RowMap(scene, {
    id: `heat-${direction}`,
    title: `Bytes ${direction} by ${who}`,
    grid: heat,
    rows,
    classOf: (cell) => (cell > 0 ? bounds.findIndex((bound) => cell >= bound) : null),
    combine: "sum",
    format: bytes,
  }).element;
}

function legend(heat: Heat, bounds: number[]): HTMLElement {
  const words = (bound: number, index: number) => {
    const above = bounds[index - 1];
    if (bound > 0) return `from ${bytes(bound)}`;
    return above === undefined ? "some" : `under ${bytes(above)}`;
  };
  return classLegend(`Bytes in each ${duration(heat.step_s)}:`, "none", bounds.map(words));
}

/** Where the map comes from, and what it merges or lacks. */
function note({ digest: { io } }: Scene, { rows, modules, from_trace }: Heat): HTMLElement {
  const [first, last] = [rows[0], rows[rows.length - 1]];
  const share = io ? (bytesIn(rows, "read") + bytesIn(rows, "written")) / bytesOf(io.total) : 1;
  const sentences = [
    `From ${from_trace ? "traced " : ""}${modules.join(" and ")} calls.`,
    first?.rank === 0 && first.count > 1 && `Each row adds up ${count(first.count, "rank")}.`,
    last?.rank === null && rows.length > 1 && "Processes outside MPI come busiest first.",
    last?.rank === null && last.count > 1 && `The last row adds up ${number(last.count)} of them.`,
    share < WHOLE_SHARE && `The map holds only ${percent(share)} of the job's bytes.`,
  ];
  return el("p", "footnote", sentences.filter(Boolean).join(" "));
}

export function heatView(scene: Scene): Child {
  const { heat } = scene.data;
  if (!heat) return null;
  const bounds = classBounds(heat, CLASSES);
  const maps = (["read", "written"] as const)
    .filter((direction) => bytesIn(heat.rows, direction) > 0)
    .map((direction) => directionMap(scene, heat, direction, bounds));
  const remarks = el("div", "heat-remarks", legend(heat, bounds), note(scene, heat));
  const section = el("section", "group", el("h3", "", "Who moved the data"), ...maps, remarks);
  section.id = "heat";
  return section;
}
