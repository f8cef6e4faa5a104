/** The system page's cards about time: allocation, each resource, and the hours of the day. */
import { card, el, labelled, percentOf, type Child } from "../ui/dom";
import { count, duration, number, quantity } from "../ui/units";
import type { Resource, System } from "./answers";
import { historyChart, type Chart } from "./history-chart";
import { link, runningAddress } from "./links";
import type { Visit } from "./page";

const DAY_S = 86400;

function allocationCharts({ allocated }: System): Chart[] {
  const titles = { cores: "Cores allocated", gpus: "GPUs allocated", jobs: "Jobs running" };
  return (["cores", "gpus", "jobs"] as const).flatMap((name): Chart[] => {
    const series = allocated[name];
    if (!series) return [];
    const summary = `Mean ${number(series.mean)}, highest ${number(series.max)}`;
    return [{ title: titles[name], unit: "", summary, lines: [{ name: "mean", values: series.means }] }];
  });
}

function resourceChart(resource: Resource): Chart {
  const { title, unit, mean, max, means, maxima, totals, jobs } = resource;
  const summary = `Mean ${quantity(mean, unit)}, maximum ${quantity(max, unit)}`;
  const basis = jobs ? `, from ${count(jobs, "job")}` : "";
  const highest = { name: "maximum", values: maxima };
  // What a file system feels is the sum over the nodes.
  return totals && unit !== "W" && unit !== "flop/s"
    ? {
        title,
        unit,
        summary: `${summary} on a node${basis}`,
        lines: [{ name: "all nodes", values: totals }, { ...highest, name: "busiest node" }],
      }
    : { title, unit, summary: summary + basis, lines: [{ name: "mean", values: means }, highest] };
}

export function historyCards(system: System, visit: Visit): Child[] {
  const { first_step, step_s, resources } = system;
  if (!first_step || !step_s) return [];
  const steps = { first_s: Date.parse(first_step) / 1000, step_s };
  const section = (id: string, title: string, note: string, charts: Chart[]) =>
    charts.length > 0 &&
    card(
      id,
      title,
      el("p", "footnote lead", note),
      el("div", "chart-grid", ...charts.map((chart) => historyChart(chart, steps, visit))),
    );
  const chartsOf = (source: Resource["source"]) =>
    resources.filter((it) => it.source === source).map(resourceChart);
  return [
    section(
      "allocated",
      "Allocated",
      `In steps of ${duration(step_s)}, UTC. Click a chart for the jobs of that moment, or drag across it to narrow the page.`,
      allocationCharts(system),
    ),
    section(
      "nodes",
      "Used, as the nodes measured it",
      "Means are over all nodes, busy or not. A maximum is one node's mean over a minute.",
      chartsOf("nodes"),
    ),
    section(
      "used",
      "Used, by the jobs' own figures",
      "Each job's mean on a node stands for its whole run, so bursts do not show. A maximum is the highest such mean.",
      chartsOf("jobs"),
    ),
  ];
}

function clock(hour: number): string {
  return `${String(hour % 24).padStart(2, "0")}:00`;
}

function quietWords(quiet: number[]): string {
  const spans = quiet
    .filter((hour) => !quiet.includes((hour + 23) % 24))
    .map((first) => {
      let end = first;
      while (quiet.includes(end % 24)) end++;
      return `${clock(first)} to ${clock(end)}`;
    });
  return spans.length > 0 ? `Quiet from ${spans.join(", and ")} UTC.` : "No hour is quiet.";
}

export function dayCard({ day, quiet_hours: quiet, until }: System): HTMLElement {
  const title = "Quiet hours";
  if (!quiet)
    return card("day", title, el("p", "muted", `Not known: that takes 7 whole days, not ${day.days}.`));
  const [basis, unit] = day.basis === "cpu_user" ? ["CPU use", "%"] : ["allocated cores", ""];
  const lastDay_s = (Math.floor(Date.parse(until ?? "") / 1000 / DAY_S) - 1) * DAY_S;
  const column = (mean: number, hour: number) => {
    const height = el("span", quiet.includes(hour) ? "tone-io" : "tone-compute");
    height.style.height = percentOf(mean / Math.max(...day.means));
    const element = link(runningAddress(lastDay_s + (hour + 0.5) * 3600), height);
    element.dataset.hour = hour % 3 ? "" : String(hour);
    return labelled(element, `${clock(hour)}: ${quantity(mean, unit)}`);
  };
  return card(
    "day",
    title,
    el("p", "", quietWords(quiet)),
    el("div", "day", ...day.means.map(column)),
    el("p", "footnote", `Mean of ${basis} over ${count(day.days, "day")}. An hour leads to its jobs on the last day.`),
  );
}
