/** What a set of jobs was given and wasted, each figure leading to those jobs. */
import { el, type Child } from "../ui/dom";
import { number, percent } from "../ui/units";
import type { Spending } from "./answers";
import { jobsLink, type Changes } from "./links";
import { hours } from "./page";

export type Fact = [name: string, value: Child];

export function spendingFacts(spending: Spending, narrowing: Changes): Fact[] {
  const { jobs, judged_jobs, core_hours, gpu_hours } = spending;
  const figure = (changes: Changes, ...text: Child[]) =>
    jobsLink({ ...narrowing, ...changes }, ...text);
  const orMore = judged_jobs < jobs ? " or more" : "";
  const wasted = (amount: number | null, given: number, sort: string) => {
    if (amount === null) return "not known";
    const share = el("small", "muted", ` ${percent(amount / given)}${orMore}`);
    return el("span", "", figure({ sort }, hours(amount)), share);
  };
  return [
    ["Jobs", figure({}, number(jobs))],
    ["Core-hours", core_hours > 0 && figure({ sort: "core-hours" }, hours(core_hours))],
    ["Wasted core-hours", core_hours > 0 && wasted(spending.wasted_core_hours, core_hours, "waste")],
    ["GPU-hours", gpu_hours > 0 && figure({ sort: "gpu" }, hours(gpu_hours))],
    ["Wasted GPU-hours", gpu_hours > 0 && wasted(spending.wasted_gpu_hours, gpu_hours, "gpu-waste")],
    ["Jobs of unknown use", judged_jobs < jobs && figure({ fit: "unknown" }, number(jobs - judged_jobs))],
  ];
}
