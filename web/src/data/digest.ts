/** The JSON document of a diagnosis (src/report/document.c). An unknown value is null. */

export type Activity = "compute" | "io" | "mpi" | "idle";
export type Shares = Record<Activity, number>;
export type StageLabel = "compute" | "io" | "communication" | "idle" | "mixed";
export type Severity = "note" | "warning" | "critical";

export interface Job {
  id: string | null;
  name: string | null;
  command: string | null;
  start: string | null;
  duration_s: number | null;
  nodes: number;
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
  metrics?: Record<string, Figures>;
}

export interface Finding {
  id: string;
  title: string | null;
  severity: Severity;
  lost_s: number | null;
  lost_core_s: number | null;
  lost_gpu_s: number | null;
  where: { stages: number[]; nodes: string[] };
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
  resources: {
    cpu_s: number | null;
    busy_cores: number | null;
    working_cores: number | null;
    memory_peak_bytes: number | null;
    memory_limit_bytes: number | null;
    time_limit_s: number | null;
  };
  /** Memory and cores are for each node. */
  next_request: { time_s: number | null; memory_bytes: number | null; cores: number | null };
  expected_duration_s: number | null;
  programs?: Program[];
  metrics?: Record<string, Figures>;
  stages?: Stage[];
  findings: Finding[];
  unchecked: { id: string; topic: string | null; reason: string | null }[];
  warnings: string[];
}
