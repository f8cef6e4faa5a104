import type { Digest, Job } from "../data/digest";
import { el, facts } from "../ui/dom";
import { count, duration, resourceTime } from "../ui/units";

export const STATES: Record<string, [words: string, tone: string]> = {
  running: ["Still running", "warning"],
  completed: ["Completed", "good"],
  failed: ["Failed", "critical"],
  killed: ["Killed", "critical"],
  cancelled: ["Cancelled", "warning"],
  timeout: ["Hit its time limit", "critical"],
  out_of_memory: ["Out of memory", "critical"],
  node_fail: ["A node failed", "critical"],
  interrupted: ["Interrupted", "critical"],
};

export function jobTitle(job: Job): string {
  return [job.id && `Job ${job.id}`, job.name].filter(Boolean).join(" · ") || "Job report";
}

function stateBadge(job: Job): HTMLElement | null {
  if (job.state === null) return null;
  const [words, tone] = STATES[job.state] ?? [job.state, "note"];
  return el("span", `badge ${tone}`, words, job.exit_code ? `, exit code ${job.exit_code}` : null);
}

function incompleteNotice(job: Job): HTMLElement | null {
  const notice = (lead: string, rest: string) => el("p", "notice", el("strong", "", lead), rest);
  if (job.state === "running")
    return notice("The job is still running.", " This report covers what was measured so far.");
  if (job.complete) return null;
  return notice(
    "The measurements are incomplete.",
    " They stop before the job's end, so this report covers only part of it.",
  );
}

function jobFacts({ job, io, mpi }: Digest): HTMLElement {
  const ranks = mpi?.ranks || io?.ranks;
  const size = [
    job.nodes && count(job.nodes, "node"),
    job.cores && count(job.cores, "core"),
    ranks && count(ranks, "rank"),
  ];
  return facts([
    ["Started", job.start?.replace("T", " ").replace("Z", " UTC")],
    [job.complete ? "Duration" : "Measured for", job.duration_s && duration(job.duration_s)],
    ["Size", size.filter(Boolean).join(", ")],
    ["Core time", job.cores && job.duration_s && resourceTime(job.cores * job.duration_s, "core")],
    ["Cluster", job.cluster],
    ["Partition", job.partition],
    ["User", job.user],
    ["Account", job.account],
  ]);
}

export function headingView(digest: Digest): HTMLElement {
  const { job, verdict } = digest;
  return el(
    "header",
    "heading",
    el(
      "p",
      "identity",
      el("span", "brand", "Sonde"),
      el("bdi", "", jobTitle(job)),
      stateBadge(job),
    ),
    el("h1", "", verdict ?? jobTitle(job)),
    incompleteNotice(job),
    job.command && el("code", "command", job.command),
    jobFacts(digest),
  );
}
