import type { Scene } from "../views/scene";
import { Signal } from "../ui/signal";
import { Categories } from "./categories";
import type { Stretch, TimelineData } from "./data";
import { Rows } from "./rows";
import type { TileSource } from "./sources";
import { TileStore } from "./store";
import type { Arrow, Details } from "./tile";

export interface SpanThing extends Stretch {
  type: "span";
  lane: number;
  kind: number;
  details: Details;
  /** Among the spans of its lane and tile, to tell apart two that begin together. */
  index: number;
}

/** Several events, too close to tell apart. */
export interface MixThing extends Stretch {
  type: "mix";
  lanes: number[];
  /** By kind. That of an instant is 0. */
  shares: Map<number, number>;
}

export interface ArrowThing extends Arrow {
  type: "arrow";
  index?: number;
}

/** What can be pointed at, or found. */
export type Thing = SpanThing | MixThing | ArrowThing;

export function stretchOfThing(thing: Thing): Stretch {
  if (thing.type !== "arrow") return thing;
  const times_ns = [thing.send_ns, thing.receive_ns];
  return { start_ns: Math.min(...times_ns), end_ns: Math.max(...times_ns) };
}

export function laneOfThing(thing: Thing): number {
  return thing.type === "arrow"
    ? thing.from
    : thing.type === "span"
      ? thing.lane
      : (thing.lanes[0] ?? 0);
}

/** What the parts of the timeline share. */
export class Timeline {
  readonly store: TileStore;
  readonly categories: Categories;
  readonly rows: Rows;
  readonly selected = new Signal<Thing | null>(null);
  /** Why tiles could not be read. */
  readonly failure = new Signal<string | null>(null);

  constructor(
    readonly scene: Scene,
    readonly data: TimelineData,
    source: TileSource,
  ) {
    this.store = new TileStore(data, source);
    this.categories = new Categories(data, scene.palette);
    this.rows = new Rows(data);
  }

  readonly fail = (error: unknown): void => {
    this.failure.set(error instanceof Error ? error.message : String(error));
  };

  /** Selects a thing, and shows it with that many times its length around it. */
  zoomTo(thing: Thing, surroundings: number): void {
    const { start_ns, end_ns } = stretchOfThing(thing);
    const { axis } = this.scene;
    const margin_s = ((end_ns - start_ns) * surroundings) / 2e9 || axis.length_s / 2;
    axis.show({ from_s: start_ns / 1e9 - margin_s, to_s: end_ns / 1e9 + margin_s });
    this.select(thing);
  }

  select(thing: Thing): void {
    this.rows.reveal(this.rows.rowOfLane[laneOfThing(thing)] ?? 0);
    this.selected.set(thing);
  }
}
