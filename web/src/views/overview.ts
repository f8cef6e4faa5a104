import type { Activity, Digest, Program, Shares } from "../data/digest";
import { bar, card, el, table, type Child } from "../ui/dom";
import {
  count,
  duration,
  number,
  percent,
  quantity,
  resourceTime,
  wholePercents,
} from "../ui/units";
import { ACTIVITY_NAMES } from "../ui/words";

const ACTIVITIES = Object.keys(ACTIVITY_NAMES) as Activity[];
const MOST_PROGRAMS = 6;

export function sharesBar(shares: Shares): HTMLElement {
  return bar(...ACTIVITIES.map((it): [string, number] => [`tone-${it}`, shares[it]]));
}

/** The activities that took any time, each with its whole percentage. */
export function sharePercents(shares: Shares): { activity: Activity; whole: number }[] {
  const percents = wholePercents(ACTIVITIES.map((activity) => shares[activity]));
  return ACTIVITIES.map((activity, index) => ({ activity, whole: percents[index] ?? 0 })).filter(
    (it) => it.whole > 0,
  );
}

function timeCard({ time_shares: shares, job }: Digest): Child {
  if (!shares) return null;
  const entries = sharePercents(shares).map(({ activity, whole }) =>
    el(
      "li",
      "",
      el("span", "name", el("i", `swatch tone-${activity}`), ACTIVITY_NAMES[activity]),
      el("span", "muted", job.duration_s ? duration(shares[activity] * job.duration_s) : null),
      el("strong", "", `${whole}%`),
    ),
  );
  return card("time", "Where the time went", sharesBar(shares), el("ul", "shares", ...entries));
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

function resources({ job, resources: used, next_request: next }: Digest): Resource[] {
  const several = job.nodes > 1;
  return [
    {
      name: "Time",
      used: used.time_limit_s === null && next.time_s === null ? null : job.duration_s,
      given: used.time_limit_s,
      next: next.time_s,
      format: duration,
      usedNote: "",
      nextNote: "",
    },
    {
      name: "Cores",
      used: used.busy_cores,
      given: job.cores,
      next: next.cores,
      format: (cores) => number(Math.round(100 * cores) / 100),
      usedNote: "busy on average",
      nextNote: several ? " per node" : "",
    },
    {
      name: "Memory",
      used: used.memory_peak_bytes,
      given: used.memory_limit_bytes,
      next: next.memory_bytes,
      format: (bytes) => quantity(bytes, "B"),
      usedNote: several ? "peak, fullest node" : "at the peak",
      nextNote: several ? " per node" : "",
    },
  ];
}

function resourceRow({ name, used, given, next, format, usedNote, nextNote }: Resource): Child {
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
    next !== null && el("span", "next", "Next time ask for ", el("b", "", format(next)), nextNote),
  );
}

function resourcesCard(digest: Digest): Child {
  const rows = resources(digest).map(resourceRow);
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
