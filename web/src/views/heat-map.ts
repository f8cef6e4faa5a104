import { binAt, binsIn } from "../data/charts";
import { bytesIn, classBounds, type Direction, type Heat, type HeatRow } from "../data/heat";
import { bytesOf } from "../data/io";
import { TimePlot, type Surface } from "../plot/time-plot";
import { el, fill, type Child } from "../ui/dom";
import { Signal } from "../ui/signal";
import { bytes, count, duration, number, percent } from "../ui/units";
import type { Scene } from "./scene";

const COLOURS = 6; // from --heat-0, which is for the most bytes
const AXES_PX = 30;
const FEWEST_PX = 64;
const ROW_PX = 16;
const MOST_PX = 256;
const LABEL_PX = 16;
const WHOLE_SHARE = 0.95;

function rowLabel({ rank, pid }: HeatRow): string {
  return rank !== null ? `rank ${rank}` : pid === undefined ? "others" : `pid ${pid}`;
}

function rowName({ rank, count: members, pid, node }: HeatRow): string {
  if (rank !== null) return members > 1 ? `Ranks ${rank}–${rank + members - 1}` : `Rank ${rank}`;
  if (pid === undefined) return `${number(members)} other processes`;
  return `Process ${pid}${node ? ` on ${node}` : ""}`;
}

/** One direction of the I/O, with a row for each rank. Row i spans the values -i to -i - 1. */
class HeatMap {
  readonly element: HTMLElement;
  private readonly readout = el("dl", "readout");
  private readonly outline = el("div", "row-outline");
  private readonly pointedRow = new Signal<number | null>(null);

  constructor(
    private readonly scene: Scene,
    private readonly heat: Heat,
    private readonly direction: Direction,
    private readonly bounds: number[],
  ) {
    const { rows } = heat;
    const who = rows.some((row) => row.rank !== null) ? "rank" : "process";
    const title = `Bytes ${direction} by ${who}`;
    const rows_px = Math.max(FEWEST_PX, Math.min(ROW_PX * rows.length, MOST_PX));
    const labelEvery = 2 ** Math.max(0, Math.ceil(Math.log2((LABEL_PX * rows.length) / rows_px)));
    const labels = rows.map(rowLabel);
    const plot = new TimePlot(scene.axis, scene.palette, {
      label: `${title} over time; the up and down keys choose a row`,
      height_px: rows_px + AXES_PX,
      range: () => [-rows.length, 0],
      ticks: rows.flatMap((_, index) => (index % labelEvery ? [] : [-index - 0.5])).reverse(),
      tick: (value) => labels[Math.floor(-value)] ?? "",
      paint: (surface) => this.paint(surface),
      attach: (area) => this.followPointer(area),
    });
    const side = el("div", "side", el("h4", "", title), this.readout);
    this.element = el("article", "chart", side, plot.element);
    this.element.dataset.metric = `heat-${direction}`;
    for (const signal of [scene.axis.cursor_s, scene.axis.view, this.pointedRow])
      signal.watch(() => this.showFigures());
  }

  private followPointer(area: HTMLElement): void {
    const rows = this.heat.rows.length;
    const point = (row: number) => this.pointedRow.set(Math.max(0, Math.min(row, rows - 1)));
    area.append(this.outline);
    area.addEventListener("pointermove", (event) => {
      const { top, height } = area.getBoundingClientRect();
      point(Math.floor((rows * (event.clientY - top)) / height));
    });
    area.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      point((this.pointedRow.value ?? -1) + step);
    });
    for (const type of ["pointerleave", "blur"])
      area.addEventListener(type, () => this.pointedRow.set(null));
    this.pointedRow.watch((row) => {
      this.outline.hidden = row === null;
      this.outline.style.top = `${(100 * (row ?? 0)) / rows}%`;
      this.outline.style.height = `${100 / rows}%`;
    });
  }

  /** The fullest cells come last, so that one narrower than a pixel is not painted over. */
  private paint({ context, palette, view, x, y }: Surface): void {
    const { heat, bounds } = this;
    const [first, end] = binsIn(heat, view);
    const edge = (column: number) => Math.round(x(heat.start_s + column * heat.step_s));
    const paths = bounds.map(() => new Path2D());
    for (const [index, { [this.direction]: cells }] of heat.rows.entries()) {
      const top = Math.round(y(-index));
      const height = Math.round(y(-index - 1)) - top;
      for (let column = first; column < end; column++) {
        const cell = cells[column];
        if (!cell) continue;
        const width = Math.max(edge(column + 1) - edge(column), 1);
        paths[bounds.findIndex((bound) => cell >= bound)]?.rect(edge(column), top, width, height);
      }
    }
    for (const [index, path] of [...paths.entries()].reverse()) {
      context.fillStyle = palette(`heat-${index}`);
      context.fill(path);
    }
  }

  /** For the column under the cursor or, without one, for the view. */
  private showFigures(): void {
    const { heat, direction } = this;
    const { cursor_s, view } = this.scene.axis;
    const column = cursor_s.value === null ? null : binAt(heat, cursor_s.value);
    const columns = column === null ? binsIn(heat, view.value) : [column, column + 1];
    const sums = heat.rows.map((row) => bytesIn([row], direction, ...columns));
    const all = sums.reduce((sum, part) => sum + part, 0);
    const index = this.pointedRow.value ?? sums.indexOf(Math.max(...sums));
    const row = all > 0 || this.pointedRow.value !== null ? heat.rows[index] : undefined;
    const entry = (name: string, value: string) =>
      el("div", "", el("dt", "", name), el("dd", "", value));
    const most = this.pointedRow.value === null ? " (most)" : "";
    fill(
      this.readout,
      entry(column === null ? "All, in view" : `All, in ${duration(heat.step_s)}`, bytes(all)),
      // The line stays even when it is empty, or the page would shift under the pointer.
      row ? entry(rowName(row) + most, bytes(sums[index] ?? 0)) : entry("\u00a0", ""),
    );
  }
}

function legend(heat: Heat, bounds: number[]): HTMLElement {
  const words = (bound: number, index: number) => {
    const above = bounds[index - 1];
    if (bound > 0) return `from ${bytes(bound)}`;
    return above === undefined ? "some" : `under ${bytes(above)}`;
  };
  const classes = bounds.map((bound, index) =>
    el("span", "", el("i", `swatch heat-${index}`), words(bound, index)),
  );
  const none = el("span", "", el("i", "swatch none"), "none");
  const lead = el("span", "", `Bytes in each ${duration(heat.step_s)}:`);
  return el("p", "footnote legend", lead, none, ...classes.reverse());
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
  const { heat } = scene;
  if (!heat) return null;
  const bounds = classBounds(heat, COLOURS);
  const maps = (["read", "written"] as const)
    .filter((direction) => bytesIn(heat.rows, direction) > 0)
    .map((direction) => new HeatMap(scene, heat, direction, bounds).element);
  const remarks = el("div", "heat-remarks", legend(heat, bounds), note(scene, heat));
  const section = el("section", "group", el("h3", "", "Who moved the data"), ...maps, remarks);
  section.id = "heat";
  return section;
}
