/** The documents of the API's partitions, system and cases; see docs/centre.md. */
import type { JobName } from "./links";

export const FITS = ["good", "underused", "overloaded", "misplaced", "unknown"] as const;
export type Fit = (typeof FITS)[number];

export interface NamedJob extends JobName {
  user: string | null;
  name: string | null;
}

export interface Spending {
  jobs: number;
  judged_jobs: number;
  core_hours: number;
  gpu_hours: number;
  wasted_core_hours: number | null;
  wasted_gpu_hours: number | null;
}

export interface Partition extends Spending {
  cluster: string | null;
  name: string | null;
  findings: Record<string, number>;
  enough_jobs: boolean;
  verdict: string;
  fit: Record<Fit, { jobs: number; core_hours: number }>;
  better_partitions: Record<string, number>;
  special: string | null;
  nodes: number | null;
  node_cores: number | null;
  node_gpus: number | null;
  node_memory_bytes: number | null;
  cpu_percent: number | null;
  gpu_percent: number | null;
  load_per_core: number | null;
  median_wait_s: number | null;
  median_memory_peak_bytes: number | null;
  jobs_with_flops: number;
  peak_flops_per_core: number | null;
  median_share_of_peak: number | null;
  flop_rates: (NamedJob & { core_hours: number; flops_per_core: number })[];
}

export interface OfMetric {
  metric: string;
  title: string;
  unit: string;
}

export interface Resource extends OfMetric {
  source: "nodes" | "jobs";
  jobs?: number;
  mean: number;
  max: number;
  means: (number | null)[];
  maxima: (number | null)[];
  totals?: (number | null)[];
}

export interface Peak extends OfMetric {
  source: "nodes" | "jobs";
  is_total: boolean;
  start: string | null;
  duration_s: number | null;
  value: number;
  limit: number | null;
  saturated: boolean;
  times: number;
  node: string | null;
  jobs: (NamedJob & { value: number | null })[];
}

export interface Outlier extends NamedJob, OfMetric {
  partition: string | null;
  core_hours: number;
  per_core: boolean;
  value: number;
  median: number;
  peers: number;
}

export interface SlowNode {
  cluster: string | null;
  name: string;
  slow_jobs: number;
  compared_jobs: number;
  speed: number;
  several_users: boolean;
  jobs: NamedJob[];
}

export type Waster = Spending & { name: string | null };

export interface Waste {
  findings: Waster[];
  users: Waster[];
  accounts: Waster[];
  jobs: (NamedJob & Partial<Spending>)[];
}

export interface System extends Spending {
  from: string | null;
  until: string | null;
  first_step: string | null;
  step_s: number | null;
  waste: { cores: Waste; gpus: Waste };
  allocated: Partial<Record<"cores" | "gpus" | "jobs", { mean: number; max: number; means: number[] }>>;
  resources: Resource[];
  day: { basis: string; days: number; means: number[] };
  quiet_hours: number[] | null;
  peaks: Peak[];
  outliers: Outlier[] | null;
  compared_jobs: number;
  slow_nodes: SlowNode[] | null;
}

export interface Case {
  id: string;
  sign: string;
  cause: string;
  fix: string;
  saved: string | null;
  traits: string[];
  job: (NamedJob & { partition: string | null; nodes: number | null; cores: number | null }) | null;
}
