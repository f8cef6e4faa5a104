import { hasOutlook, isFaster } from "../data/digest";
import type { Activity, Digest, Program, Shares } from "../data/digest";
import { bar, card, el, type Child } from "../ui/dom";
import { table } from "../ui/table";
import {
  bytes,
  count,
  duration,
  number,
  percent,
  resourceTime,
  wholePercents,
} from "../ui/units";
import { ACTIVITY_NAMES } from "../ui/words";

const ACTIVITIES: Activity[] = ["compute", "io", "mpi", "idle"];
const MOST_PROGRAMS = 6;

interface SharePart {
  name: string;
  tone: string;
  share: number;
  /** A percentage; those of all parts total 100. */
  whole: number;
}

/** From 0 to 1, or null where no GPU was measured. */
function gpuBusyShare({ metrics }: Digest): number | null {
  const average = metrics?.gpu_util?.avg ?? null;
  return average === null ? null : average / 100;
}

/** The activities that took any time, and the rest of the time where some were not measured. */
export function shareParts(digest: Digest, shares: Shares, queuedShare = 0): SharePart[] {
  const known = ACTIVITIES.map((activity) =>
    Math.max((shares[activity] ?? 0) - (activity === "idle" ? queuedShare : 0), 0),
  ).concat(queuedShare);
  const all = [...known, Math.max(1 - known.reduce((sum, share) => sum + share), 0)];
  const percents = wholePercents(all);
  const usesGpus = (gpuBusyShare(digest) ?? 0) >= 0.01;
  const names = { ...ACTIVITY_NAMES, queued: "Waiting for a core" };
  return [...ACTIVITIES, "queued" as const, "unknown" as const]
    .map((activity, index) => ({
      name: activity === "idle" && usesGpus ? "GPUs idle" : names[activity],
      tone: `tone-${activity}`,
      share: all[index] ?? 0,
      whole: percents[index] ?? 0,
    }))
    .filter((part) => part.whole > 0);
}

export function sharesBar(parts: SharePart[]): HTMLElement {
  return bar(...parts.map((part): [string, number] => [part.tone, part.share]));
}

function timeCard(digest: Digest): Child {
  const { time_shares: shares, job } = digest;
  const parts = shares ? shareParts(digest, shares, digest.queued_share ?? 0) : [];
  if (parts.every((part) => part.name === ACTIVITY_NAMES.unknown)) return null;
  const entries = parts.map(({ name, tone, share, whole }) =>
    el(
      "li",
      "",
      el("span", "name", el("i", `swatch ${tone}`), name),
      el("span", "muted", job.duration_s ? duration(share * job.duration_s) : null),
      el("strong", "", `${whole}%`),
    ),
  );
  return card("time", "Where the time went", sharesBar(parts), el("ul", "shares", ...entries));
}

interface Resource {
  name: string;
  used: number | null;
  given: number | null;
  next: number | null;
  format: (value: number) => string;
  usedNote: string;
  nextNote: string;
}

function resources(digest: Digest): Resource[] {
  const { job, resources: used } = digest;
  const next = (key: keyof Digest["next_request"]) =>
    hasOutlook(digest) ? digest.next_request[key] : null;
  const several = (job.nodes ?? 0) > 1;
  const gpuShare = gpuBusyShare(digest);
  const hundredths = (amount: number) => number(Math.round(100 * amount) / 100);
  return [
    {
      name: "Time",
      used: used.time_limit_s === null && next("time_s") === null ? null : job.duration_s,
      given: used.time_limit_s,
      next: next("time_s"),
      format: duration,
      usedNote: "",
      nextNote: "",
    },
    {
      name: "Nodes",
      used: next("nodes") === null ? null : job.nodes,
      given: null,
      next: next("nodes"),
      format: number,
      usedNote: "allocated",
      nextNote: "",
    },
    {
      name: "Cores",
      used: used.busy_cores,
      given: job.cores,
      next: next("cores"),
      format: hundredths,
      usedNote: "busy on average",
      nextNote: several ? " per node" : "",
    },
    {
      name: "GPUs",
      used: used.gpus === null || gpuShare === null ? null : used.gpus * gpuShare,
      given: used.gpus,
      next: next("gpus"),
      format: hundredths,
      usedNote: "busy on average",
      nextNote: "",
    },
    {
      name: "Memory",
      used: used.memory_peak_bytes,
      given: used.memory_limit_bytes,
      next: next("memory_bytes"),
      format: bytes,
      usedNote: several ? "peak, fullest node" : "at the peak",
      nextNote: several ? " per node" : "",
    },
  ];
}

function resourceRow(resource: Resource, nextLead: string): Child {
  const { name, used, given, next, format, usedNote, nextNote } = resource;
  if (used === null) return null;
  const amount = el(
    "span",
    "amount",
    el("strong", "", format(used)),
    given ? ` of ${format(given)} ` : " ",
    el("span", "muted", usedNote),
  );
  return el(
    "li",
    "",
    el("span", "name", name),
    amount,
    given ? el("span", "share", percent(used / given)) : null,
    given ? bar(["tone-compute", used / given]) : null,
    next !== null &&
      el("span", "next", nextLead, el("b", "", next > 0 ? format(next) : "none"), nextNote),
  );
}

function resourcesCard(digest: Digest): Child {
  const nextLead = isFaster(digest) ? "Once fixed, ask for " : "Next time ask for ";
  const rows = resources(digest).map((resource) => resourceRow(resource, nextLead));
  return rows.some(Boolean) && card("resources", "Resources used", el("ul", "resources", ...rows));
}

function programsCard({ programs = [] }: Digest): Child {
  const cpu = (program: Program) => program.cpu_s ?? 0;
  const total = (some: Program[]) => some.reduce((sum, program) => sum + cpu(program), 0);
  const sorted = programs.filter((it) => cpu(it) > 0).sort((a, b) => cpu(b) - cpu(a));
  const total_s = total(sorted);
  if (sorted.length === 0) return null;
  if (sorted.length > MOST_PROGRAMS) {
    const rest = sorted.splice(MOST_PROGRAMS - 1);
    const name = count(rest.length, "other program");
    sorted.push({ name, cpu_s: total(rest), system_s: null, processes: null });
  }
  const rows = table(sorted, [
    {
      title: "Program",
      className: "wrap",
      cell: ({ name, processes }) =>
        el(
          "span",
          "",
          name,
          processes && processes > 1 ? el("span", "muted", ` ×${number(processes)}`) : null,
        ),
    },
    { title: "CPU time", className: "figure", cell: (it) => duration(cpu(it)) },
    { title: "Share", className: "figure", cell: (it) => percent(cpu(it) / total_s) },
    { title: "", className: "wide", cell: (it) => bar(["tone-compute", cpu(it) / total_s]) },
  ]);
  const note = el("p", "footnote", `${resourceTime(total_s, "core")} in all.`);
  return card("programs", "CPU by program", rows, note);
}

export function overviewView(digest: Digest): Child {
  const cards = [timeCard(digest), resourcesCard(digest), programsCard(digest)];
  return cards.some(Boolean) && el("div", "columns", ...cards);
}
