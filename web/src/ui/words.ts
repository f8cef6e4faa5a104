import type { Activity, StageLabel } from "../data/digest";

export const ACTIVITY_NAMES: Record<Activity | "unknown", string> = {
  compute: "Computing",
  io: "Waiting for files",
  mpi: "In MPI",
  idle: "Idle",
  unknown: "Not measured",
};

export const STAGE_NAMES: Record<StageLabel, string> = {
  compute: "Compute",
  io: "I/O",
  communication: "Communication",
  idle: "Idle",
  mixed: "Mixed",
};

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** "a, b, c and 4 more". */
export function shortList(items: string[], most: number): string {
  const rest = items.length - most;
  return items.slice(0, most).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}
