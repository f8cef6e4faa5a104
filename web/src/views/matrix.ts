/** Who sent how much to whom. */
import type { Matrix } from "../data/mpi";
import { card, el, fill, menu, type Child } from "../ui/dom";
import { Signal } from "../ui/signal";
import { figureColumn, table } from "../ui/table";
import { bytes, count, number } from "../ui/units";
import { classLegend, CLASSES } from "./row-map";
import type { Scene } from "./scene";

const SIZE_PX = 384;
const MARGIN_PX = 44;
const LABEL_PX = 32;
const MOST_PAIRS = 1000;
const PAIRS_SHOWN = 12;
const MEASURES = [
  { name: "Bytes", of: (cell: Cell) => cell[2], format: bytes },
  { name: "Messages", of: (cell: Cell) => cell[1], format: (it: number) => number(it) },
] as const;
const MOVES: Record<string, [down: number, right: number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

type Cell = Matrix["cells"][number];

/** "4", or "4–7" where neighbours share a cell. */
function ranksOf({ ranks_per_cell: each, last_rank }: Matrix, index: number): string {
  const last = Math.min((index + 1) * each - 1, last_rank);
  return last > index * each ? `${index * each}–${last}` : String(index * each);
}

/** The lowest value of each class, from the highest down, in steps of one factor. */
function classBounds(values: number[]): number[] {
  const highest = values.reduce((most, it) => Math.max(most, it), 1);
  const lowest = values.reduce((least, it) => Math.min(least, Math.max(it, 1)), highest);
  const factor = Math.max((highest / lowest) ** (1 / CLASSES), 1.5);
  const bounds = Array.from({ length: CLASSES - 1 }, (_, index) =>
    Math.round(Number((highest / factor ** (index + 1)).toPrecision(2))),
  );
  return [...new Set(bounds.filter((bound) => bound > lowest)), 0];
}

class MatrixPlot {
  readonly element: HTMLElement;
  private readonly canvas = el("canvas", "");
  private readonly outline = el("div", "cell-outline");
  private readonly readout = el("p", "pair");
  private readonly legend = el("div", "");
  private readonly pointed = new Signal<[row: number, column: number] | null>(null);
  private measure: (typeof MEASURES)[number] = MEASURES[0];

  constructor(
    private readonly scene: Scene,
    private matrix: Matrix,
  ) {
    const cells = el("div", "cells", this.outline);
    cells.tabIndex = 0;
    cells.setAttribute("role", "img");
    cells.setAttribute("aria-label", "Senders by receivers; the arrow keys choose a pair");
    this.readout.setAttribute("role", "status");
    this.element = el(
      "div",
      "",
      el("div", "matrix", this.canvas, cells),
      this.readout,
      this.legend,
    );
    this.followPointer(cells);
    for (const signal of [scene.palette, scene.marks]) signal.watch(() => this.paint());
    this.pointed.watch(() => this.showPair());
  }

  show(matrix: Matrix, measure: number): void {
    [this.matrix, this.measure] = [matrix, MEASURES[measure] ?? this.measure];
    this.pointed.set(null);
    this.paint();
  }

  private followPointer(cells: HTMLElement): void {
    const kept = (index: number) => Math.max(0, Math.min(Math.floor(index), this.matrix.side - 1));
    cells.addEventListener("pointermove", ({ clientX, clientY }) => {
      const { left, top, width } = cells.getBoundingClientRect();
      const scale = this.matrix.side / width;
      this.pointed.set([kept((clientY - top) * scale), kept((clientX - left) * scale)]);
    });
    cells.addEventListener("keydown", (event) => {
      const [move, at] = [MOVES[event.key], this.pointed.value];
      if (!move) return;
      event.preventDefault();
      this.pointed.set(at ? [kept(at[0] + move[0]), kept(at[1] + move[1])] : [0, 0]);
    });
    for (const type of ["pointerleave", "blur"])
      cells.addEventListener(type, () => this.pointed.set(null));
  }

  private showPair(): void {
    const { matrix, outline } = this;
    outline.hidden = !this.pointed.value;
    if (!this.pointed.value) {
      fill(this.readout, el("span", "muted", "Point at a pair for its figures."));
      return;
    }
    const [row, column] = this.pointed.value;
    const cell = matrix.cells.find(([place]) => place === row * matrix.side + column);
    const share = (cells: number) => `${(100 * cells) / matrix.side}%`;
    Object.assign(outline.style, {
      top: share(row),
      left: share(column),
      width: share(1),
      height: share(1),
    });
    fill(
      this.readout,
      `Rank ${ranksOf(matrix, row)} to rank ${ranksOf(matrix, column)}: `,
      el("b", "", cell ? `${bytes(cell[2])} in ${count(cell[1], "message")}` : "nothing"),
    );
  }

  private paint(): void {
    const { canvas, matrix, measure } = this;
    const palette = this.scene.palette.value;
    const scale = Math.max(devicePixelRatio, 2); // it is also scaled, to narrow windows and to paper
    canvas.width = canvas.height = scale * (SIZE_PX + MARGIN_PX);
    const context = canvas.getContext("2d");
    if (!context) return;
    const cell_px = SIZE_PX / matrix.side;
    const gap_px = cell_px >= 8 ? 1 : 0;
    const bounds = classBounds(matrix.cells.map(measure.of));
    context.scale(scale, scale);
    context.translate(MARGIN_PX, MARGIN_PX);
    context.fillStyle = palette("track");
    context.fillRect(0, 0, SIZE_PX, SIZE_PX);
    for (const cell of matrix.cells) {
      const [row, column] = [Math.floor(cell[0] / matrix.side), cell[0] % matrix.side];
      context.fillStyle = palette(`heat-${bounds.findIndex((bound) => measure.of(cell) >= bound)}`);
      context.fillRect(column * cell_px, row * cell_px, cell_px - gap_px, cell_px - gap_px);
    }
    this.paintLabels(context, cell_px);

    const words = (bound: number, index: number) => {
      const above = bounds[index - 1];
      if (bound > 0) return `from ${measure.format(bound)}`;
      const most = matrix.cells.reduce((found, cell) => Math.max(found, measure.of(cell)), 0);
      return above === undefined
        ? `up to ${measure.format(most)}`
        : `under ${measure.format(above)}`;
    };
    fill(this.legend, classLegend(`${measure.name}:`, "none", bounds.map(words)));
  }

  private paintLabels(context: CanvasRenderingContext2D, cell_px: number): void {
    const { side, ranks_per_cell } = this.matrix;
    const palette = this.scene.palette.value;
    context.strokeStyle = palette("link");
    for (const index of new Set(
      this.scene.marks.value.ranks.map((it) => Math.floor(it / ranks_per_cell)),
    )) {
      context.strokeRect(0, index * cell_px, SIZE_PX, cell_px);
      context.strokeRect(index * cell_px, 0, cell_px, SIZE_PX);
    }
    context.font = "11px system-ui, sans-serif";
    context.fillStyle = palette("muted");
    context.textBaseline = "middle";
    const every = 2 ** Math.max(0, Math.ceil(Math.log2(LABEL_PX / cell_px)));
    for (let index = 0; index < side; index += every) {
      context.textAlign = "right";
      context.fillText(String(index * ranks_per_cell), -4, (index + 0.5) * cell_px);
      context.textAlign = "center";
      context.fillText(String(index * ranks_per_cell), (index + 0.5) * cell_px, -9);
    }
    context.fillText("Receiver", SIZE_PX / 2, 16 - MARGIN_PX);
    context.rotate(-Math.PI / 2);
    context.fillText("Sender", -SIZE_PX / 2, 7 - MARGIN_PX);
  }
}

function pairsTable(matrix: Matrix): HTMLElement {
  const end = (title: string, indexOf: (place: number) => number) => ({
    title,
    cell: (cell: Cell) => `rank ${ranksOf(matrix, indexOf(cell[0]))}`,
    key: (cell: Cell) => `rank ${indexOf(cell[0])}`,
  });
  const busiest = [...matrix.cells].sort((a, b) => b[2] - a[2]).slice(0, MOST_PAIRS);
  const columns = [
    end("Sender", (place) => Math.floor(place / matrix.side)),
    end("Receiver", (place) => place % matrix.side),
    figureColumn<Cell>("Messages", (it) => it[1], number),
    figureColumn<Cell>("Data", (it) => it[2], bytes),
    figureColumn<Cell>("Each", (it) => it[2] / it[1], bytes),
  ];
  return table(busiest, columns, PAIRS_SHOWN);
}

export function matrixCard(scene: Scene): Child {
  const { matrices = [], matrices_dropped = 0 } = scene.data.rank_maps ?? {};
  const [first] = matrices;
  if (!first) return null;
  const plot = new MatrixPlot(scene, first);
  const pairs = el("div", "", pairsTable(first));
  const show = () => {
    const matrix = matrices[launches.selectedIndex] ?? first;
    plot.show(matrix, measures.selectedIndex);
    fill(pairs, pairsTable(matrix));
  };
  const launches = menu(
    "Launch",
    matrices.map((it) => `Launch ${it.launch}`),
    show,
  );
  const measures = menu(
    "What the matrix shows",
    MEASURES.map((it) => it.name),
    show,
  );
  const note = el(
    "p",
    "footnote",
    "Point-to-point messages and one-sided transfers; collectives are not in it.",
    matrices.some((it) => it.cells.length > MOST_PAIRS) &&
      ` The table has the ${MOST_PAIRS} busiest pairs.`,
    matrices_dropped > 0 &&
      ` ${number(matrices_dropped)} more launches did not fit; sonde mpi --json has them.`,
  );
  const tools = el("div", "tools", measures, matrices.length > 1 && launches);
  return card(
    "matrix",
    "Communication matrix",
    el("div", "halves", el("div", "", tools, plot.element), pairs),
    note,
  );
}
