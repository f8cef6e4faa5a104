/** The bytes that each rank moved over time (src/report/heat.c). */
import type { Grid } from "./charts";

export type Direction = "read" | "written";

/** The bytes in each column; the zeros at the end are left out. */
export interface HeatRow extends Record<Direction, number[]> {
  /** The first of the row's ranks, or null outside MPI. */
  rank: number | null;
  /** Of ranks or processes. */
  count: number;
  /** These two are for a single process outside MPI. */
  pid?: number;
  node?: string;
}

export interface Heat extends Grid {
  from_trace: boolean;
  modules: string[];
  /** Ranks in order, then other processes, the busiest first. */
  rows: HeatRow[];
}

export function bytesIn(rows: HeatRow[], direction: Direction, first = 0, end = Infinity): number {
  let sum = 0;
  for (const { [direction]: bytes } of rows)
    for (let column = first; column < Math.min(end, bytes.length); column++)
      sum += bytes[column] ?? 0;
  return sum;
}

/** Round lower bounds for at most `most` classes of cells, highest first. The last is always 0. */
export function classBounds({ rows }: Heat, most: number): number[] {
  let [lowest, highest] = [Infinity, 0];
  for (const bytes of rows.flatMap((row) => [...row.read, ...row.written]))
    if (bytes > 0) [lowest, highest] = [Math.min(lowest, bytes), Math.max(highest, bytes)];
  const factors = highest / lowest > 10 ** (most / 2) ? [1] : [3, 1];
  const bounds: number[] = [];
  for (let power = Math.floor(Math.log10(highest)); power >= 0; power--)
    bounds.push(...factors.map((factor) => factor * 10 ** power));
  return [...bounds.filter((it) => it > lowest && it <= highest).slice(0, most - 1), 0];
}
