/** The list of jobs. The server sorts it, and gives it a page at a time. */
import { el, type Child } from "../ui/dom";
import { duration, number, percent } from "../ui/units";
import { STATES } from "../views/heading";
import { FITS } from "./answers";
import { apiAddress, ask } from "./api";
import { DATE_HINT, SCOPE_FIELDS } from "./filters";
import { changedAddress, currentQuery, link, pick, reportLink, type JobName } from "./links";
import { clipped, dateText, hours, noJobs, type Page, type Visit } from "./page";

const PAGE_LENGTH = 50;

interface ListedJob extends JobName {
  alias: string | null;
  name: string | null;
  command: string | null;
  user: string | null;
  partition: string | null;
  state: string | null;
  duration_s: number | null;
  nodes: number | null;
  core_hours: number | null;
  wasted_core_hours: number | null;
  wasted_gpu_hours: number | null;
  cpu_percent: number | null;
  gpu_percent: number | null;
  better_partition: string | null;
  findings: string[];
}

interface ListColumn {
  title: string;
  className?: string;
  /** The API's key, and whether that puts the lowest first. */
  sort?: string;
  rises?: boolean;
  cell: (job: ListedJob) => Child;
}

function figure(
  title: string,
  sort: string,
  value: (job: ListedJob) => number | null,
  format: (value: number) => string,
): ListColumn {
  const cell = (job: ListedJob) => {
    const amount = value(job);
    return amount !== null && format(amount);
  };
  return { title, sort, className: "figure", cell };
}

function narrowing(name: "user" | "partition" | "cluster"): ListColumn["cell"] {
  return (job) => job[name] && link(changedAddress({ [name]: job[name] }), clipped(job[name]));
}

function stateCell({ state }: ListedJob): Child {
  const tone = state === "completed" ? "grey" : (STATES[state ?? ""]?.[1] ?? "note");
  return state && el("span", `state ${tone}`, state.replaceAll("_", " "));
}

function findingsCell({ findings }: ListedJob): Child {
  const chips = findings.map((finding) => link(changedAddress({ finding }), finding));
  return chips.length > 0 && el("div", "ids", ...chips);
}

function columns(jobs: ListedJob[]): ListColumn[] {
  const ofHundred = (value: number) => percent(value / 100);
  const hasClusters = jobs.some((job) => job.cluster !== jobs[0]?.cluster);
  return [
    { title: "Job", cell: (job) => el("strong", "", reportLink(job, job.alias ?? job.id)) },
    { title: "Name", cell: (job) => clipped(job.name ?? job.command) },
    { title: "User", sort: "user", rises: true, cell: narrowing("user") },
    { title: "Cluster", cell: (job) => hasClusters && narrowing("cluster")(job) },
    { title: "Partition", sort: "partition", rises: true, cell: narrowing("partition") },
    { title: "Start (UTC)", sort: "start", cell: (job) => job.start && dateText(job.start) },
    figure("Time", "duration", (job) => job.duration_s, duration),
    figure("Nodes", "nodes", (job) => job.nodes, number),
    figure("Core-h", "core-hours", (job) => job.core_hours, hours),
    { ...figure("CPU", "cpu", (job) => job.cpu_percent, ofHundred), rises: true },
    { ...figure("GPU", "gpu", (job) => job.gpu_percent, ofHundred), rises: true },
    figure("Wasted core-h", "waste", (job) => job.wasted_core_hours || null, hours),
    figure("Wasted GPU-h", "gpu-waste", (job) => job.wasted_gpu_hours || null, hours),
    { title: "State", sort: "state", rises: true, cell: stateCell },
    { title: "Better in", cell: (job) => clipped(job.better_partition) },
    { title: "Findings", cell: findingsCell },
  ];
}

function header({ title, className = "", sort, rises }: ListColumn): HTMLElement {
  const query = currentQuery();
  const isChosen = sort === (query.get("sort") ?? "start");
  const isReversed = query.has("reverse");
  if (!sort) return el("th", className, title);
  const control = link(
    changedAddress({ sort, reverse: isChosen && !isReversed ? "1" : null }),
    title,
  );
  control.className = "sort";
  const cell = el("th", className, control);
  if (isChosen)
    cell.setAttribute("aria-sort", Boolean(rises) !== isReversed ? "ascending" : "descending");
  return cell;
}

function jobTable(jobs: ListedJob[]): HTMLElement {
  const sort = currentQuery().get("sort");
  const shown = columns(jobs).filter((it) => it.sort === sort || jobs.some(it.cell));
  const row = (job: ListedJob) =>
    el("tr", "", ...shown.map((it) => el("td", it.className ?? "", it.cell(job))));
  const head = el("thead", "", el("tr", "", ...shown.map(header)));
  return el("div", "table job-list", el("table", "", head, el("tbody", "", ...jobs.map(row))));
}

function pager(offset: number, length: number, hasMore: boolean, csv: string): HTMLElement {
  const turn = (to: number, label: string) =>
    link(changedAddress({ offset: to > 0 ? String(to) : null }), label);
  return el(
    "p",
    "pager",
    el(
      "span",
      "muted",
      `Jobs ${number(offset + 1)} to ${number(offset + length)}`,
      !hasMore && ` of ${number(offset + length)}`,
    ),
    offset > 0 && turn(offset - PAGE_LENGTH, "Previous"),
    hasMore && turn(offset + PAGE_LENGTH, "Next"),
    Object.assign(link(csv, "All as CSV"), { download: "jobs.csv" }),
  );
}

async function show(visit: Visit): Promise<Child[]> {
  const whole = [...visit.query, ...pick(currentQuery(), ["sort", "reverse"])];
  const offset = currentQuery().get("offset") ?? "0";
  // One more than is shown tells whether there is a next page, with no need to count them all.
  const query = new URLSearchParams([...whole, ["offset", offset], ["limit", `${PAGE_LENGTH + 1}`]]);
  const { jobs } = await ask<{ jobs: ListedJob[] }>("jobs", query);
  if (jobs.length === 0)
    return [
      Number(offset) > 0
        ? el("p", "card", "The list ends before here. ", link(changedAddress({}), "Go to its top"))
        : noJobs(visit),
    ];
  const shown = jobs.slice(0, PAGE_LENGTH);
  const csv = apiAddress("jobs", new URLSearchParams([...whole, ["format", "csv"]]));
  const turner = pager(Number(offset), shown.length, jobs.length > PAGE_LENGTH, csv);
  return [el("section", "card", jobTable(shown), turner)];
}

export const jobsPage: Page = {
  name: "jobs",
  title: "Jobs",
  fields: [
    { name: "search", label: "Search", hint: "Id, name, command or user" },
    ...SCOPE_FIELDS,
    { name: "state", label: "State", choices: Object.keys(STATES), isRare: true },
    { name: "finding", label: "Finding", hint: "gpu-unused", isRare: true },
    { name: "fit", label: "Fit", choices: [...FITS], isRare: true },
    { name: "at", label: "Running at (UTC)", hint: DATE_HINT, isRare: true },
    { name: "min-waste", label: "Wasted core-h, least", isRare: true },
    { name: "min-gpu-waste", label: "Wasted GPU-h, least", isRare: true },
    { name: "staged", label: "Staged", isSwitch: true, isRare: true },
    { name: "periodic", label: "Periodic", isSwitch: true, isRare: true },
  ],
  show,
};
