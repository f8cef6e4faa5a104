/** Several runs side by side (src/report/comparison_json.c). The first is the one to measure by. */
import type { Charts } from "./charts";
import type { Digest, StageLabel } from "./digest";

export interface Changes {
  stages: { label: StageLabel; before_s: number | null; after_s: number | null }[];
  /** Those that changed by an amount that matters. */
  metrics: Record<string, unknown>;
}

export interface Standing {
  input: string;
  finished: boolean;
  slowdown: number | null;
  core_hours: number | null;
  /** These three are null unless the sizes differ. */
  size: number | null;
  speedup: number | null;
  efficiency: number | null;
  changes?: Changes;
}

export interface ComparisonData {
  comparison: {
    verdict: string | null;
    size_unit: string | null;
    chosen_size: number | null;
    runs: Standing[];
  };
  runs: { digest: Digest; charts: Charts }[];
}

export interface Run extends Standing {
  digest: Digest;
  charts: Charts;
  /** Of its line and its key, from styles/theme.css. */
  colour: string;
}
