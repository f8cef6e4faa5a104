/** A heat map on the time axis, with a row for each rank or node. */
import { binAt, binsIn, type Grid, type Values } from "../data/charts";
import { TimePlot, type Surface } from "../plot/time-plot";
import { el, fill, type Child } from "../ui/dom";
import { Signal } from "../ui/signal";
import { duration } from "../ui/units";
import type { Marks, Scene } from "./scene";

/** There is a colour for each, from --heat-0, which is for the highest values. */
export const CLASSES = 6;
const AXES_PX = 30;
const FEWEST_PX = 64;
const ROW_PX = 16;
const MOST_PX = 256;
const LABEL_PX = 16;
const LABEL_LETTERS = 11;
const MARK_PX = 7;

export interface MapRow {
  label: string;
  name: string;
  values: Values;
  isMarked: (marks: Marks) => boolean;
}

export interface MapContents {
  id: string;
  title: string;
  grid: Grid;
  rows: MapRow[];
  /** Null leaves the cell empty. */
  classOf: (value: number) => number | null;
  /** How cells make one figure. */
  combine: "sum" | "mean";
  format: (value: number) => string;
}

/** Host names differ at their end. */
function shortened(label: string): string {
  return label.length > LABEL_LETTERS ? `…${label.slice(1 - LABEL_LETTERS)}` : label;
}

/** These two are for cells that share a pixel. A burst of bytes must show, and so must a dip. */
function highestClass(classes: Uint8Array, first: number, end: number): number {
  let highest = CLASSES;
  for (let bin = first; bin < end; bin++) highest = Math.min(highest, classes[bin] ?? CLASSES);
  return highest;
}

function meanClass(classes: Uint8Array, first: number, end: number): number {
  let sum = 0;
  let count = 0;
  for (let bin = first; bin < end; bin++) {
    const own = classes[bin] ?? CLASSES;
    if (own === CLASSES) continue;
    sum += own;
    count++;
  }
  return count > 0 ? Math.round(sum / count) : CLASSES;
}

/** Row i spans the values -i to -i - 1. */
export class RowMap {
  readonly element: HTMLElement;
  private readonly heading = el("h4", "");
  private readonly readout = el("dl", "readout");
  private readonly outline = el("div", "row-outline");
  private readonly pointedRow = new Signal<number | null>(null);
  private readonly plot: TimePlot;
  /** Of each row's cells, with CLASSES for an empty one. */
  private classes: Uint8Array[] = [];

  constructor(
    private readonly scene: Scene,
    private contents: MapContents,
    control: Child = null,
  ) {
    const { rows, title } = contents;
    const rows_px = Math.max(FEWEST_PX, Math.min(ROW_PX * rows.length, MOST_PX));
    const labelEvery = 2 ** Math.max(0, Math.ceil(Math.log2((LABEL_PX * rows.length) / rows_px)));
    const labels = rows.map((row) => shortened(row.label));
    this.plot = new TimePlot(scene.axis, scene.palette, {
      label: `${title} over time; the up and down keys choose a row`,
      height_px: rows_px + AXES_PX,
      range: () => [-rows.length, 0],
      ticks: rows.flatMap((_, index) => (index % labelEvery ? [] : [-index - 0.5])).reverse(),
      tick: (value) => labels[Math.floor(-value)] ?? "",
      paint: (surface) => this.paint(surface),
      attach: (area) => this.followPointer(area),
    });
    const side = el("div", "side", this.heading, this.readout, control);
    this.element = el("article", "chart", side, this.plot.element);
    this.element.dataset.metric = contents.id;
    this.show(contents);
    for (const signal of [scene.axis.cursor_s, scene.axis.view, this.pointedRow])
      signal.watch(() => this.showFigures());
    scene.marks.watch(() => this.plot.redraw());
  }

  /** Takes other values for the same rows. */
  show(contents: MapContents): void {
    const classOf = (value: number | null) => (value === null ? null : contents.classOf(value));
    this.contents = contents;
    this.classes = contents.rows.map((row) =>
      Uint8Array.from(row.values, (it) => classOf(it) ?? CLASSES),
    );
    fill(this.heading, contents.title);
    this.plot.redraw();
    this.showFigures();
  }

  private followPointer(area: HTMLElement): void {
    const rows = this.contents.rows.length;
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

  private paint(surface: Surface): void {
    const { context, palette, view, box } = surface;
    const { grid, rows } = this.contents;
    const classIn = this.contents.combine === "sum" ? highestClass : meanClass;
    const width = Math.round(box.width);
    const [image, tones] = [new ImageData(width, rows.length), new Uint32Array(CLASSES + 1)];
    const pixels = new Uint32Array(image.data.buffer);
    for (let index = 0; index < CLASSES; index++) {
      const hex = palette(`heat-${index}`);
      const parts = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
      new Uint8Array(tones.buffer).set([...parts, 255], 4 * index);
    }
    const edges = Int32Array.from({ length: width + 1 }, (_, x) => {
      const time_s = view.from_s + (x / width) * (view.to_s - view.from_s);
      return Math.floor((time_s - grid.start_s) / grid.step_s + 1e-6);
    });
    for (const [row, classes] of this.classes.entries())
      for (let x = 0; x < width; x++) {
        const [first, end] = [edges[x] ?? 0, edges[x + 1] ?? 0];
        pixels[row * width + x] = tones[classIn(classes, first, Math.max(end, first + 1))] ?? 0;
      }
    const sheet = Object.assign(document.createElement("canvas"), { width, height: rows.length });
    sheet.getContext("2d")?.putImageData(image, 0, 0);
    context.imageSmoothingEnabled = false;
    context.drawImage(sheet, box.left, box.top, width, box.height);
    this.paintMarks(surface);
  }

  private paintMarks({ context, palette, box, y, pixelRatio }: Surface): void {
    const size = MARK_PX * pixelRatio;
    context.fillStyle = palette("link");
    context.strokeStyle = palette("card");
    context.lineWidth = pixelRatio;
    for (const [index, row] of this.contents.rows.entries()) {
      if (!row.isMarked(this.scene.marks.value)) continue;
      const middle = y(-index - 0.5);
      context.beginPath();
      context.moveTo(box.left, middle - size);
      context.lineTo(box.left + 1.5 * size, middle);
      context.lineTo(box.left, middle + size);
      context.fill();
      context.stroke();
    }
  }

  /** NaN for the mean of nothing. */
  private combine(values: Values, first = 0, end = values.length): number {
    let [sum, count] = [0, 0];
    for (let at = first; at < Math.min(end, values.length); at++) {
      const value = values[at] ?? NaN;
      if (Number.isNaN(value)) continue;
      sum += value;
      count++;
    }
    return this.contents.combine === "sum" ? sum : sum / count;
  }

  /** For the column under the cursor or, without one, for the view. */
  private showFigures(): void {
    const { grid, rows, format, combine } = this.contents;
    const { cursor_s, view } = this.scene.axis;
    const column = cursor_s.value === null ? null : binAt(grid, cursor_s.value);
    const columns = column === null ? binsIn(grid, view.value) : [column, column + 1];
    const figures = rows.map((row) => this.combine(row.values, ...columns));
    const all = this.combine(figures);
    const highest = Math.max(...figures.filter((it) => !Number.isNaN(it)));
    const index = this.pointedRow.value ?? figures.indexOf(highest);
    const row = all || this.pointedRow.value !== null ? rows[index] : undefined;
    const entry = (name: string, value: string) =>
      el("div", "", el("dt", "", name), el("dd", "", value));
    const words = (value = NaN) => (Number.isNaN(value) ? "no data" : format(value));
    const lead = combine === "sum" ? "All" : "Mean";
    const most = this.pointedRow.value === null ? " (most)" : "";
    fill(
      this.readout,
      entry(`${lead}, in ${column === null ? "view" : duration(grid.step_s)}`, words(all)),
      // The line stays even when it is empty, or the page would shift under the pointer.
      row ? entry(row.name + most, words(figures[index])) : entry("\u00a0", ""),
    );
  }
}

/** `classes` are named from the highest down. */
export function classLegend(lead: string, empty: string, classes: string[]): HTMLElement {
  const keys = classes.map((words, index) =>
    el("span", "", el("i", `swatch heat-${index}`), words),
  );
  const none = el("span", "", el("i", "swatch none"), empty);
  return el("p", "footnote legend", el("span", "", lead), none, ...keys.reverse());
}
