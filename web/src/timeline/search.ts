/** Finds the next or the previous event. The totals of the mixes say where not to look. */
import type { Category } from "./categories";
import { EventTile, lanesOf, type MixTile, type Place } from "./tile";
import { laneOfThing, type Thing, type Timeline } from "./timeline";

/** Events are in this order: by time, then by lane, then as the lane's tile has them. */
export type Position = [time_ns: number, lane: number, index: number];
export type Direction = 1 | -1;

/** So that a lane's messages follow the spans that begin with them. */
const FIRST_MESSAGE_INDEX = 1 << 20;

export function positionOf(thing: Thing): Position {
  if (thing.type === "arrow")
    return [thing.send_ns, thing.from, FIRST_MESSAGE_INDEX + (thing.index ?? 0)];
  return [thing.start_ns, laneOfThing(thing), thing.type === "span" ? thing.index : 0];
}

function compare(first: Position, second: Position): number {
  return first[0] - second[0] || first[1] - second[1] || first[2] - second[2];
}

export class Search {
  /** Whether a part of the trace could not be looked through, since its events are not in the page. */
  hasGaps = false;
  isCancelled = false;
  private best: Thing | null = null;
  /** By kind. */
  private readonly isWanted: boolean[];
  /** What the path, the payload or the call site must hold; empty if the name is enough. */
  private readonly detail: string;
  private readonly isWantedSite: boolean[];

  /** The words are looked for in the categories' names or, if none has them, in the details. */
  constructor(
    private readonly timeline: Timeline,
    words: string,
    private readonly from: Position,
    private readonly direction: Direction,
  ) {
    const { categories, data } = timeline;
    const text = words.trim().toLowerCase();
    const isNamed = (category: Category) => category.name.toLowerCase().includes(text);
    this.detail = categories.all.some(isNamed) ? "" : text;
    this.isWantedSite = data.sites.map((site) => site.toLowerCase().includes(text));
    const hasSite = this.isWantedSite.includes(true);
    const mayHold = ({ given: { type } }: Category) =>
      type === "call" ? hasSite : type !== "wait" && type !== "message";
    this.isWanted = data.kinds.map((_, kind) => {
      const category = categories.ofKind(kind);
      return category.isShown && category.isSearched && (this.detail ? mayHold : isNamed)(category);
    });
  }

  async run(): Promise<Thing | null> {
    const { store } = this.timeline;
    const roots = store.roots.filter((root) => this.lanesIn(root).length > 0);
    this.hasGaps = roots.some((root) => !store.has(root));
    await Promise.all(roots.filter((root) => store.has(root)).map((root) => this.visit(root)));
    return this.best;
  }

  /** The chosen rows or, without any, all that are shown. */
  private lanesIn(place: Place): number[] {
    const { rows } = this.timeline;
    const chosen = rows.chosen.value;
    const isChosen = (lane: number) => chosen.size === 0 || chosen.has(rows.processOf(lane));
    return lanesOf(place).filter((lane) => rows.isShown(lane) && isChosen(lane));
  }

  private isBetter(position: Position): boolean {
    const isAhead = this.direction * compare(position, this.from) > 0;
    return isAhead && (!this.best || this.direction * compare(position, positionOf(this.best)) < 0);
  }

  private mayHoldBetter({ start_ns, end_ns, isEmpty }: Place): boolean {
    const limits_ns = [
      this.from[0],
      this.best ? positionOf(this.best)[0] : this.direction * Infinity,
    ];
    return !isEmpty && end_ns > Math.min(...limits_ns) && start_ns <= Math.max(...limits_ns);
  }

  private async visit(place: Place): Promise<void> {
    if (this.isCancelled || !this.mayHoldBetter(place)) return;
    const tile = await this.timeline.store.load(place);
    if (tile instanceof EventTile) {
      for (const lane of this.lanesIn(place)) this.lookThrough(tile, lane);
      return;
    }
    const lanes = this.lanesIn(place).filter((lane) => {
      let count = 0;
      tile.eachTotal(lane, (kind, begun) => (count += this.isWanted[kind] ? begun : 0));
      return count > 0;
    });
    if (lanes.length === 0) return;
    const halves = this.timeline.store.halvesOf(place);
    if (!halves) this.lookAtCells(tile, lanes);
    else
      for (const half of this.direction > 0 ? halves : [...halves].reverse())
        await this.visit(half);
  }

  private lookThrough(tile: EventTile, lane: number): void {
    const all = tile.details(lane);
    tile.eachSpan(lane, (kind, start_ns, end_ns, index) => {
      const details = all[index];
      if (!details || !this.isWanted[kind] || start_ns < tile.place.start_ns) return;
      const matches =
        this.isWantedSite[details.site] || details.text.toLowerCase().includes(this.detail);
      if (matches && this.isBetter([start_ns, lane, index]))
        this.best = { type: "span", lane, kind, start_ns, end_ns, index, details };
    });
    let index = 0;
    if (this.isWanted[0])
      tile.eachMessage(lane, (arrow, isReceive) => {
        const thing: Thing = { ...arrow, type: "arrow", index: index++ };
        if (!isReceive && this.isBetter(positionOf(thing))) this.best = thing;
      });
  }

  /** Where the page has only the mix, the cell that holds the category is all that can be found. */
  private lookAtCells(tile: MixTile, lanes: number[]): void {
    this.hasGaps = true;
    for (const lane of this.detail ? [] : lanes)
      tile.eachCell(lane, 0, Infinity, (cell, kind, share) => {
        if (this.isWanted[kind] && this.isBetter([tile.cell(cell).start_ns, lane, 0]))
          this.best = {
            type: "mix",
            lanes: [lane],
            shares: new Map([[kind, share]]),
            ...tile.cell(cell),
          };
      });
  }
}
