/** Which lanes the timeline shows, in which rows and in what order. */
import { Signal } from "../ui/signal";
import { NONE, type TimelineData } from "./data";

/** With more rows than this many pixels hold, the rows scroll. */
export const MOST_VIEW_PX = 544;
const USUAL_MOST_ROW_PX = 36;
const MOST_ROW_PX = 128;
/** More rows in a pixel would take longer to draw, and show no more. */
const MOST_ROWS_IN_PIXEL = 8;
const LANE_WORDS = ["", "MPI-IO", "files"];

/** A closed node's processes, or a process, or one lane of an opened process. */
export interface Row {
  type: "node" | "process" | "lane";
  node: number;
  processes: number[];
  lanes: number[];
}

/** What the reader can change. The lists hold indexes of processes or nodes. */
export interface Layout {
  /** Null for all processes, as the trace has them. */
  order: number[] | null;
  opened: number[];
  closed: number[];
  /** Null fits the rows to the view. */
  row_px: number | null;
}

export const PLAIN_LAYOUT: Layout = { order: null, opened: [], closed: [], row_px: null };

export function toggled(list: number[], item: number): number[] {
  return list.includes(item) ? list.filter((other) => other !== item) : [...list, item];
}

/** Whole pixels for a row, or whole rows for a pixel. */
function evenHeight(row_px: number): number {
  if (row_px >= 1) return Math.min(Math.floor(row_px), MOST_ROW_PX);
  return 1 / Math.min(Math.ceil(1 / row_px - 1e-9), MOST_ROWS_IN_PIXEL);
}

export class Rows {
  readonly layout = new Signal(PLAIN_LAYOUT);
  /** The processes that a finding names, or that the reader chose. */
  readonly chosen = new Signal(new Set<number>());
  readonly scroll_px = new Signal(0);
  /** By process. */
  readonly lanesOf: number[][];
  list: Row[] = [];
  row_px = 1;
  /** By lane; NONE for one that is hidden. */
  readonly rowOfLane: Int32Array;
  private readonly hasLaunches: boolean;

  constructor(private readonly data: TimelineData) {
    this.lanesOf = data.processes.map(() => []);
    for (const [lane, [process]] of data.lanes.entries()) this.lanesOf[process]?.push(lane);
    this.rowOfLane = new Int32Array(data.lanes.length);
    this.hasLaunches = new Set(data.processes.map(([it]) => it).filter((it) => it >= 0)).size > 1;
    this.layout.watch(() => this.arrange());
  }

  get order(): number[] {
    const order = this.layout.value.order ?? [...this.lanesOf.keys()];
    return order.filter((process) => this.lanesOf[process]?.length);
  }

  get total_px(): number {
    return Math.ceil(this.list.length * this.row_px);
  }

  /** The part of a row's height that parts it from the next. */
  get gap_px(): number {
    return this.row_px >= 16 ? 2 : this.row_px >= 5 ? 1 : 0;
  }

  get view_px(): number {
    return Math.min(this.total_px, MOST_VIEW_PX);
  }

  /** The first row in sight, and the one after the last. */
  get inSight(): [number, number] {
    const end = Math.ceil((this.scroll_px.value + this.view_px) / this.row_px);
    return [this.rowAt(0), Math.min(end, this.list.length)];
  }

  /** Pixels count from the top of the view. */
  rowAt(y_px: number): number {
    return Math.floor((this.scroll_px.value + y_px) / this.row_px + 1e-9);
  }

  topOf(row: number): number {
    return row * this.row_px - this.scroll_px.value;
  }

  isShown(lane: number): boolean {
    return this.rowOfLane[lane] !== NONE;
  }

  change(layout: Partial<Layout>): void {
    this.layout.set({ ...this.layout.value, ...layout });
  }

  scrollTo(top_px: number): void {
    this.scroll_px.set(Math.round(Math.max(0, Math.min(top_px, this.total_px - this.view_px))));
  }

  /** Scrolls, unless the row is in sight. */
  reveal(row: number): void {
    const top_px = this.topOf(row);
    if (row !== NONE && (top_px < 0 || top_px + this.row_px > this.view_px))
      this.scrollTo((row + 0.5) * this.row_px - this.view_px / 2);
  }

  /** The row at `y_px` stays in place. */
  resize(factor: number, y_px = this.view_px / 2): void {
    const row = (this.scroll_px.value + y_px) / this.row_px;
    this.change({ row_px: evenHeight(this.row_px * factor) });
    this.scrollTo(row * this.row_px - y_px);
  }

  /** Puts the chosen processes together. `place` turns where the first was into where it goes. */
  moveChosen(place: (firstIndex: number) => number): void {
    const { order } = this;
    const isChosen = (process: number) => this.chosen.value.has(process);
    const rest = order.filter((process) => !isChosen(process));
    const index = Math.max(place(order.findIndex(isChosen)), 0);
    this.change({
      order: [...rest.slice(0, index), ...order.filter(isChosen), ...rest.slice(index)],
    });
  }

  nodeOf(process: number): number {
    return this.data.processes[process]?.[3] ?? NONE;
  }

  processOf(lane: number): number {
    return this.data.lanes[lane]?.[0] ?? NONE;
  }

  processName(process: number): string {
    const [world, rank, pid] = this.data.processes[process] ?? [NONE, NONE, 0];
    if (rank === NONE) return pid ? `pid ${pid}` : "process";
    return `rank ${rank}${this.hasLaunches ? `, launch ${world}` : ""}`;
  }

  /** What sets a lane apart from the others of its process. */
  laneName(lane: number): string {
    const [process, type, thread] = this.data.lanes[lane] ?? [NONE, 0, 0];
    if (type === 0) return `thread ${thread}`;
    const alike = this.lanesOf[process]?.filter((it) => this.data.lanes[it]?.[1] === type) ?? [];
    return `${LANE_WORDS[type] ?? ""}${alike.length > 1 ? ` of thread ${thread}` : ""}`;
  }

  /** "rank 3, thread 1 on node07". */
  fullName(lane: number): string {
    const process = this.processOf(lane);
    const node = this.data.nodes[this.nodeOf(process)];
    const isCalls = (it: number) => this.data.lanes[it]?.[1] === 0;
    const hasTwins = (this.lanesOf[process] ?? []).some((it) => it !== lane && isCalls(it));
    const thread = isCalls(lane) && hasTwins ? `, ${this.laneName(lane)}` : "";
    return this.processName(process) + thread + (node ? ` on ${node}` : "");
  }

  private arrange(): void {
    const { row_px } = this.layout.value;
    const [opened, closed] = [new Set(this.layout.value.opened), new Set(this.layout.value.closed)];
    this.list = [];
    for (const process of this.order) {
      const [node, lanes] = [this.nodeOf(process), this.lanesOf[process] ?? []];
      const last = this.list[this.list.length - 1];
      if (closed.has(node) && last?.node === node) {
        last.processes.push(process);
        last.lanes.push(...lanes);
      } else if (opened.has(process) && !closed.has(node)) {
        for (const lane of lanes)
          this.list.push({ type: "lane", node, processes: [process], lanes: [lane] });
      } else {
        const type = closed.has(node) ? "node" : "process";
        this.list.push({ type, node, processes: [process], lanes: [...lanes] });
      }
    }
    this.rowOfLane.fill(NONE);
    for (const [index, row] of this.list.entries())
      for (const lane of row.lanes) this.rowOfLane[lane] = index;
    this.row_px = evenHeight(
      row_px ?? Math.min(MOST_VIEW_PX / this.list.length, USUAL_MOST_ROW_PX),
    );
    this.scrollTo(this.scroll_px.value);
  }
}
