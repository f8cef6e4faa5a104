/** A job's MPI calls, added up (src/report/mpi_json.c and rank_maps.c). Times are sums over ranks. */
import type { Grid, Values } from "./charts";

export interface Calls {
  count: number;
  time_s: number;
  /** These two are for calls, and the next for states. */
  bytes?: number;
  wait_s?: number | null;
  exclusive_s?: number;
  longest_rank: number | null;
}

export interface Site extends Calls {
  call: string;
  site: string | null;
  function: string | null;
}

export interface Wait {
  kind: string;
  phrase: string;
  call: string;
  site: string | null;
  culprit: number | null;
  waiter: number | null;
  count: number;
  time_s: number;
}

/** A call that had not returned when the measurements ended. */
export interface Pending {
  rank: number | null;
  call: string;
  site: string | null;
  peer: number | null;
  tag: number | null;
  time_s: number;
}

export interface Mpi {
  ranks: number;
  library: string | null;
  time_s: number;
  calls: Record<string, Calls>;
  states: Record<string, Calls>;
  sites: Site[];
  messages: { count: number; bytes: number; unmatched: number | null };
  waits: { causes: Wait[] };
  efficiency: Record<"load_balance" | "communication" | "parallel" | "slow_rank", number | null>;
  pending: Pending[];
}

export interface RankRow {
  launch: number;
  rank: number;
  last_rank: number;
  count: number;
  /** Of the time inside MPI. */
  percents: Values;
}

export interface RankHeat extends Grid {
  ranks: number;
  rows: RankRow[];
}

export interface Matrix {
  launch: number;
  side: number;
  ranks_per_cell: number;
  last_rank: number;
  /** The place is the sender's row times `side`, plus the receiver's column. */
  cells: [place: number, messages: number, bytes: number][];
}

export interface RankMaps {
  heat?: RankHeat;
  matrices: Matrix[];
  matrices_dropped: number;
}
