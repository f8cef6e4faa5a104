/** A job's file I/O, added up (src/report/io_json.c). Times are sums over processes. */

export interface Tally {
  meta_s: number | null;
  data_s: number | null;
  opens: number;
  meta_calls: number;
  reads: number;
  writes: number;
  syncs: number;
  read_bytes: number;
  written_bytes: number;
}

/** An area, a directory, or files whose names differ only in their numbers. */
export interface Entry extends Tally {
  name: string;
  file_count?: number;
}

/** One kind of call, or one class of request sizes. */
export interface Operation {
  kind: "meta" | "read" | "write";
  name: string;
  count: number | null;
  bytes: number | null;
  time_s: number | null;
}

export interface Area extends Entry {
  type?: string;
  /** These three are for an area that the file system itself measured. */
  operations?: Operation[];
  cache_hits?: number | null;
  cache_misses?: number | null;
}

export interface Server {
  name: string;
  meta_s: number | null;
  data_s: number | null;
}

export interface Worker {
  rank: number | null;
  pid?: number;
  node?: string;
  time_s: number;
  bytes: number;
}

export type Order = "sequential" | "consecutive";

/** All that follows `servers` needs file records. */
export interface Io {
  total: Tally & { file_count?: number };
  areas: Area[];
  servers?: Server[];
  wall_s?: number | null;
  ranks?: number;
  modules?: Record<string, Tally>;
  groups?: Entry[];
  directories?: Entry[];
  /** These two count POSIX requests. */
  sizes?: { name: string; reads: number; writes: number }[];
  pattern?: Record<`${Order}_${"reads" | "writes"}`, number>;
  fastest?: Worker;
  slowest?: Worker;
}

export function timeOf({ meta_s, data_s }: Tally | Server): number {
  return (meta_s ?? 0) + (data_s ?? 0);
}

export function bytesOf(tally: Tally): number {
  return tally.read_bytes + tally.written_bytes;
}

export function callsOf(tally: Tally): number {
  return tally.reads + tally.writes + tally.meta_calls + tally.syncs;
}
