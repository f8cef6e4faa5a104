/** The data behind the charts (src/report/charts.c). */

/** Bin i starts at start_s + i * step_s. */
export interface Grid {
  start_s: number;
  step_s: number;
  length: number;
}

/** One value for each bin; null where nothing was measured. */
export type Values = (number | null)[];

/** The extremes are absent where they equal the mean throughout. */
export interface Trace {
  mean: Values;
  min?: Values;
  max?: Values;
}

export interface CatalogueEntry {
  title: string;
  group: string;
  meaning: string;
  negligible: number;
  full_scale: number | null;
  /** What the full scale is, where it is a limit of the node. */
  scale_name: string | null;
  /** The last band has no upper bound. */
  bands: { name: string; upper: number | null }[];
}

/** A metric over all the nodes that have it. */
export interface Metric extends Trace {
  name: string;
  unit: string;
  nodes: number;
  catalogue?: CatalogueEntry;
}

export interface Row extends Trace {
  /** An index into `Charts.metrics`. */
  metric: number;
  device: string | null;
}

export interface NodeRows {
  name: string;
  rows: Row[];
}

export interface Charts extends Grid {
  sampled_step_s: number;
  node_count: number;
  metrics: Metric[];
  metrics_dropped: number;
  /** The nodes that were kept, the most interesting first. */
  nodes: NodeRows[];
  device_rows_dropped: number;
}

export interface Span {
  from_s: number;
  to_s: number;
}

export function binAt(grid: Grid, time_s: number): number {
  return Math.max(0, Math.min(grid.length - 1, Math.floor((time_s - grid.start_s) / grid.step_s)));
}

/** The first bin in a span, and the one after its last. */
export function binsIn(grid: Grid, span: Span): [number, number] {
  const sliver_s = grid.step_s * 1e-6;
  return [binAt(grid, span.from_s + sliver_s), binAt(grid, span.to_s - sliver_s) + 1];
}

export interface Summary {
  min: number;
  mean: number;
  max: number;
}

/** Null where the bins hold no value. */
export function summarise(trace: Trace, first = 0, end = trace.mean.length): Summary | null {
  let [min, max, sum, count] = [Infinity, -Infinity, 0, 0];
  for (let bin = first; bin < end; bin++) {
    const mean = trace.mean[bin] ?? null;
    if (mean === null) continue;
    min = Math.min(min, trace.min?.[bin] ?? mean);
    max = Math.max(max, trace.max?.[bin] ?? mean);
    sum += mean;
    count++;
  }
  return count ? { min, mean: sum / count, max } : null;
}

export function metricTitle(metric: Metric): string {
  return metric.catalogue?.title ?? metric.name;
}

export function isNegligible(metric: Metric): boolean {
  const summary = summarise(metric);
  return !summary || Math.max(summary.max, -summary.min) <= (metric.catalogue?.negligible ?? 0);
}
