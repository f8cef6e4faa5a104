/** The JSON document of a diagnosis (src/report/document.c). An unknown value is null. */
import type { Io } from "./io";
import type { Mpi } from "./mpi";

export type Activity = "compute" | "io" | "mpi" | "idle";
export type Shares = Record<Activity, number | null>;
export type StageLabel = "compute" | "io" | "communication" | "idle" | "mixed";
export type Severity = "note" | "warning" | "critical";

export interface Job {
  id: string | null;
  name: string | null;
  command: string | null;
  start: string | null;
  duration_s: number | null;
  nodes: number | null;
  cores: number | null;
  exit_code: number | null;
  complete: boolean;
  state: string | null;
  cluster: string | null;
  partition: string | null;
  user: string | null;
  account: string | null;
  scheduler: string | null;
}

export interface Figures {
  unit: string | null;
  scope: "job" | "node";
  min: number | null;
  avg: number | null;
  max: number | null;
  coverage: number | null;
  band: string | null;
  shapes: string[];
}

export interface Stage {
  start_s: number;
  end_s: number;
  label: StageLabel;
  pattern: "steady" | "periodic" | "bursty";
  period_s: number | null;
  busy_cores: number | null;
  time_shares?: Shares;
  queued_share?: number | null;
  metrics?: Record<string, Figures>;
}

export interface Finding {
  id: string;
  title: string | null;
  severity: Severity;
  lost_s: number | null;
  lost_core_s: number | null;
  lost_gpu_s: number | null;
  wastes_allocation: boolean;
  where: { stages: number[]; nodes: string[]; ranks: number[]; files: string[]; sites?: string[] };
  evidence: string | null;
  advice: string | null;
  causes: Finding[];
}

export interface Program {
  name: string;
  cpu_s: number | null;
  system_s: number | null;
  processes: number | null;
}

export interface Digest {
  verdict: string | null;
  job: Job;
  time_shares?: Shares;
  queued_share?: number | null;
  resources: {
    cpu_s: number | null;
    busy_cores: number | null;
    working_cores: number | null;
    gpus: number | null;
    memory_peak_bytes: number | null;
    memory_limit_bytes: number | null;
    time_limit_s: number | null;
  };
  /** Memory and cores are for each node. Cores, nodes and GPUs are null unless fewer would do. */
  next_request: Record<"time_s" | "memory_bytes" | "cores" | "nodes" | "gpus", number | null>;
  expected_duration_s: number | null;
  programs?: Program[];
  metrics?: Record<string, Figures>;
  stages?: Stage[];
  findings: Finding[];
  cases?: { id: string; sign: string; cause: string; fix: string; likeness: number }[];
  unchecked: { id: string; topic: string | null; reason: string | null }[];
  warnings: string[];
  io?: Io;
  mpi?: Mpi;
}

/** From the cause that finding_root_cause() picks, back up to the finding itself. */
export function rootCausePath(finding: Finding): [Finding, ...Finding[]] {
  const [cause] = finding.causes;
  const dominates = cause && finding.lost_s && (cause.lost_s ?? 0) >= (2 / 3) * finding.lost_s;
  return dominates ? [...rootCausePath(cause), finding] : [finding];
}

/** If nothing is left once the waste is gone, there was no work to base an estimate on. */
export function hasOutlook({ job, time_shares, expected_duration_s }: Digest): boolean {
  return Boolean(time_shares) && (expected_duration_s ?? Infinity) >= 0.05 * (job.duration_s ?? 0);
}

/** Whether the job would take notably less time with its findings fixed. */
export function isFaster(digest: Digest): boolean {
  const { job, expected_duration_s } = digest;
  return hasOutlook(digest) && (expected_duration_s ?? Infinity) <= 0.9 * (job.duration_s ?? 0);
}
