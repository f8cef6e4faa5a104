/** The whole machine: its waste, its limits, and what stands out. */
import { card, el, facts, type Child } from "../ui/dom";
import { figureColumn, table, type Column } from "../ui/table";
import { count, percent, quantity } from "../ui/units";
import type { NamedJob, Outlier, Peak, SlowNode, System } from "./answers";
import { ask } from "./api";
import { SCOPE_FIELDS } from "./filters";
import { dayCard, historyCards } from "./history";
import { jobsLink, link, NAMELESS, reportLink, runningAddress } from "./links";
import { clipped, dateText, hours, noJobs, type Page, type Visit } from "./page";
import { spendingFacts } from "./spending";
import { wasteCard } from "./waste";

function jobChips(jobs: NamedJob[]): HTMLElement {
  const chips = jobs.map((job) => reportLink(job, [job.id, job.user].filter(Boolean).join(" · ")));
  return jobs.length > 0 ? el("div", "ids", ...chips) : el("span", "muted", "no stored job");
}

/** `items` are null where the data cannot tell. */
function listOr<Item>(items: Item[] | null, columns: Column<Item>[], none: string, needs: string) {
  if (items?.length) return table(items, columns, 10);
  return el("p", "muted", items ? none : `Not known: that takes ${needs}.`);
}

function peakTime({ source, start, duration_s }: Peak): Child {
  if (source === "jobs" || !start) return "a job's mean";
  return link(runningAddress(Date.parse(start) / 1000 + (duration_s ?? 0) / 2), dateText(start));
}

function peaksCard({ peaks }: System): HTMLElement {
  const limit = (peak: Peak) =>
    peak.limit !== null &&
    el(
      "span",
      peak.saturated ? "badge critical" : "",
      peak.saturated && "Saturated: ",
      percent(peak.value / peak.limit),
    );
  const often = ({ times, source }: Peak) => times > 0 && count(times, source === "jobs" ? "job" : "step");
  const columns: Column<Peak>[] = [
    { title: "Resource", cell: (peak) => peak.title },
    { title: "Highest", className: "figure", cell: (peak) => quantity(peak.value, peak.unit) },
    { title: "Of its limit", cell: limit },
    { title: "Saturated in", cell: often },
    { title: "Where", cell: (peak) => (peak.is_total ? "all nodes" : clipped(peak.node)) },
    { title: "When (UTC)", cell: peakTime },
    { title: "Jobs behind it", cell: (peak) => jobChips(peak.jobs) },
  ];
  const needs = "figures of files, or of links or memory with their limits";
  return card("peaks", "Peaks", listOr(peaks.length > 0 ? peaks : null, columns, "", needs));
}

function outliersCard({ outliers }: System): HTMLElement {
  const amount = (job: Outlier, value: number) => quantity(value, job.unit) + (job.per_core ? " a core" : "");
  const peers = ({ cluster, partition, peers: others }: Outlier) =>
    jobsLink(
      { cluster: cluster ?? NAMELESS, partition: partition ?? NAMELESS },
      count(others, "job"),
      partition && ` of ${partition}`,
    );
  const columns: Column<Outlier>[] = [
    { title: "Job", cell: (job) => reportLink(job) },
    { title: "User", cell: (job) => clipped(job.user) },
    { title: "Name", cell: (job) => clipped(job.name) },
    figureColumn("Core-h", (job) => job.core_hours, hours),
    { title: "Stands out in", cell: (job) => job.title },
    { title: "Its mean", className: "figure", cell: (job) => amount(job, job.value) },
    { title: "Median", className: "figure", cell: (job) => amount(job, job.median) },
    { title: "Peers", cell: peers },
  ];
  const list = listOr(outliers, columns, "None.", "10 measured jobs in one partition");
  return card("outliers", "Jobs unlike their peers", list);
}

function slowNodesCard({ slow_nodes, compared_jobs }: System): HTMLElement {
  const doubt = el("span", "muted", "All are one user's, whose program may be the cause.");
  const columns: Column<SlowNode>[] = [
    { title: "Node", cell: (node) => clipped([node.cluster, node.name].filter(Boolean).join(" ")) },
    figureColumn("Speed", (node) => node.speed, percent),
    { title: "Slow in", cell: (node) => `${node.slow_jobs} of ${count(node.compared_jobs, "job")}` },
    {
      title: "The largest of those",
      className: "wrap",
      cell: (node) => el("div", "", jobChips(node.jobs), !node.several_users && doubt.cloneNode(true)),
    },
  ];
  const none = `None, in ${count(compared_jobs, "job")} whose nodes could be compared.`;
  const list = listOr(slow_nodes, columns, none, "5 jobs with series of 3 nodes or more");
  return card("slow-nodes", "Slow nodes", list);
}

async function show(visit: Visit): Promise<Child[]> {
  const system = await ask<System>("system", visit.query);
  const { from, until, waste } = system;
  if (system.jobs === 0 && !from) return [noJobs(visit)];
  const period = from && until && `${dateText(from)} to ${dateText(until)} UTC`;
  const whose = visit.session.role === "user" ? "Your jobs" : "The system";
  return [
    el(
      "section",
      "card totals",
      el("header", "card-head", el("h2", "", whose), el("span", "muted", period)),
      facts(spendingFacts(system, {})),
    ),
    wasteCard("cores", waste.cores),
    wasteCard("gpus", waste.gpus),
    peaksCard(system),
    ...historyCards(system, visit),
    el("div", "halves", dayCard(system), slowNodesCard(system)),
    outliersCard(system),
  ];
}

export const systemPage: Page = {
  name: "system",
  title: "System",
  fields: SCOPE_FIELDS,
  isSurvey: true,
  show,
};
