/** How well jobs suit each partition. */
import { bar, el, facts, type Child } from "../ui/dom";
import { bytes, count, duration, number, percent } from "../ui/units";
import { capitalised } from "../ui/words";
import { FITS, type Fit, type Partition } from "./answers";
import { ask } from "./api";
import { SCOPE_FIELDS } from "./filters";
import { flopPlot } from "./flop-plot";
import { jobsLink, link, NAMELESS, scopedAddress, type Changes } from "./links";
import { hours, noJobs, type Page, type Visit } from "./page";
import { spendingFacts, type Fact } from "./spending";

const FIT_TONES: Record<Fit, string> = {
  good: "tone-mixed",
  underused: "tone-io",
  overloaded: "tone-meta",
  misplaced: "tone-wait",
  unknown: "tone-unknown",
};

function hardware(partition: Partition): string {
  const { nodes, node_cores, node_gpus, node_memory_bytes, special } = partition;
  return [
    nodes && count(nodes, "node"),
    node_cores && `${count(node_cores, "core")} a node`,
    node_gpus && count(node_gpus, "GPU"),
    node_memory_bytes && bytes(node_memory_bytes),
    special && special !== "none" && `special: ${special}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function fitView({ fit, jobs }: Partition, narrowing: Changes): Child[] {
  const present = FITS.filter((name) => fit[name].jobs > 0);
  const entry = (name: Fit) =>
    el(
      "li",
      FIT_TONES[name],
      el("span", "swatch"),
      jobsLink({ ...narrowing, fit: name }, `${capitalised(name)}: ${number(fit[name].jobs)}`),
      el("span", "muted", ` (${hours(fit[name].core_hours)} core-h)`),
    );
  return [
    bar(...present.map((name): [string, number] => [FIT_TONES[name], fit[name].jobs / jobs])),
    el("ul", "legend", ...present.map(entry)),
  ];
}

function useFacts(partition: Partition, narrowing: Changes): Fact[] {
  const fact = (name: string, value: number | null, format: (it: number) => string, sort = ""): Fact => [
    name,
    value !== null && jobsLink({ ...narrowing, sort }, format(value)),
  ];
  const ofHundred = (value: number) => percent(value / 100);
  return [
    fact("Mean CPU use", partition.cpu_percent, ofHundred, "cpu"),
    fact("Mean GPU use", partition.gpu_percent, ofHundred, "gpu"),
    fact("Mean load of a core", partition.load_per_core, number),
    fact("Median share of peak flops", partition.median_share_of_peak, percent),
    fact("Median memory", partition.median_memory_peak_bytes, bytes),
    fact("Median wait", partition.median_wait_s, duration),
  ];
}

function partitionCard(partition: Partition): HTMLElement {
  const { cluster, name } = partition;
  const narrowing = { cluster: cluster ?? NAMELESS, partition: name ?? NAMELESS };
  const better = Object.entries(partition.better_partitions).map(
    ([other, jobs]) => `${other} would suit ${count(jobs, "job")}`,
  );
  const findings = Object.entries(partition.findings).map(([finding, jobs]) =>
    jobsLink({ ...narrowing, finding, sort: "waste" }, `${finding} `, el("b", "", number(jobs))),
  );
  const summary = el(
    "div",
    "stack",
    el("p", partition.enough_jobs ? "" : "muted", partition.verdict),
    ...(partition.enough_jobs ? fitView(partition, narrowing) : []),
    better.length > 0 &&
      el("p", "notice", "Better elsewhere: ", jobsLink({ ...narrowing, fit: "misplaced" }, better.join("; "))),
    facts([...spendingFacts(partition, narrowing), ...useFacts(partition, narrowing)]),
    findings.length > 0 && el("div", "ids", ...findings),
  );
  const head = el(
    "header",
    "card-head",
    el("h2", "", el("bdi", "", name ?? "No partition"), cluster && el("span", "muted", ` on ${cluster}`)),
    el("span", "muted", hardware(partition)),
    link(scopedAddress({ ...narrowing, page: "system" }), "Over time"),
  );
  return el("section", "card partition", head, el("div", "halves", summary, flopPlot(partition)));
}

async function show(visit: Visit): Promise<Child[]> {
  const { partitions } = await ask<{ partitions: Partition[] }>("partitions", visit.query);
  return partitions.length > 0 ? partitions.map(partitionCard) : [noJobs(visit)];
}

export const partitionsPage: Page = {
  name: "partitions",
  title: "Partitions",
  fields: SCOPE_FIELDS,
  isSurvey: true,
  show,
};
