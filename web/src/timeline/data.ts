/** What the page knows of a trace besides its tiles (src/report/timeline/describe.c). Times are
 * nanoseconds since the job's start. */
import type { Span } from "../data/charts";

export const BAND_LANES = 64;
export const TILE_CELLS = 128;
export const NONE = -1;

export type Family =
  | ("state" | "instant" | "wait")
  | ("send" | "receive" | "collective" | "other")
  | ("read" | "write" | "meta" | "sync" | "mpi-io");

export interface CategoryData {
  name: string;
  type: "state" | "instant" | "call" | "wait" | "file";
  family: Family;
  /** As the program gave it. */
  colour?: string;
  /** Which kind of wait, by its name in the JSON of `sonde mpi`. */
  wait?: string;
}

/** A category inside those of its parents. Kind 0 is the root, and counts messages and bytes. */
export type KindData = [parent: number, category: number, count: number, exclusive_ns: number];
/** Outside MPI, the world and the rank are NONE. */
export type Process = [world: number, rank: number, pid: number, node: number];
/** Of a thread: 0 is for its calls and states, 1 for MPI-IO, and 2 for other file operations. */
export type Lane = [process: number, type: 0 | 1 | 2, thread: number];

export interface TimelineData {
  first_ns: number;
  last_ns: number;
  /** Each band's first tile lasts 2 to this power. */
  root_shift: number;
  left_out: number;
  flattened: number;
  /** Band by band, a letter for each tile: "0" is empty, "e" has events, and "m" is the mix of two
   * halves, which follow it. */
  shape: string;
  nodes: string[];
  processes: Process[];
  lanes: Lane[];
  categories: CategoryData[];
  kinds: KindData[];
  communicators: number[][];
  sites: string[];
}

export interface Stretch {
  start_ns: number;
  end_ns: number;
}

export function stretchOf({ from_s, to_s }: Span): Stretch {
  return { start_ns: from_s * 1e9, end_ns: to_s * 1e9 };
}

export function spanOf({ start_ns, end_ns }: Stretch): Span {
  return { from_s: start_ns / 1e9, to_s: end_ns / 1e9 };
}

export function overlap_ns(first: Stretch, second: Stretch): number {
  return Math.min(first.end_ns, second.end_ns) - Math.max(first.start_ns, second.start_ns);
}

export function bandOf(lane: number): number {
  return Math.floor(lane / BAND_LANES);
}
