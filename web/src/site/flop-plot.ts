/** Each job's flop rate against the peak. Places are percentages, so it fits any width. */
import { el, printable } from "../ui/dom";
import { count, number, percent, quantity } from "../ui/units";
import type { Partition } from "./answers";
import { reportAddress } from "./links";
import { hours } from "./page";

const MOST_DECADES = 5;

function shape(tag: string, attributes: Record<string, string>, ...children: (Node | string)[]) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Whatever is far below the highest value lies on the axis. */
function logScale(values: number[]) {
  const top = Math.floor(Math.log10(Math.max(...values, 1e-3))) + 1;
  const lowest = Math.floor(Math.log10(Math.min(...values)));
  const bottom = Math.min(Math.max(lowest, top - MOST_DECADES), top - 1);
  return {
    ticks: Array.from({ length: top - bottom + 1 }, (_, index) => 10 ** (bottom + index)),
    share: (value: number) => Math.max(Math.log10(value) - bottom, 0) / (top - bottom),
  };
}

export function flopPlot(partition: Partition): HTMLElement | null {
  const { flop_rates: jobs, peak_flops_per_core: peak, jobs_with_flops: all } = partition;
  if (!jobs.some((job) => job.flops_per_core > 0)) return null;
  const sizes = logScale(jobs.map((job) => job.core_hours));
  const rates = logScale([...jobs.map((job) => job.flops_per_core), ...(peak ? [peak] : [])]);
  const x = (core_hours: number) => `${100 * sizes.share(core_hours)}%`;
  const y = (rate: number) => `${100 * (1 - rates.share(rate))}%`;
  const level = (rate: number, kind: string) =>
    shape("line", { class: kind, x1: "0", x2: "100%", y1: y(rate), y2: y(rate) });
  const dot = (job: Partition["flop_rates"][number]) => {
    const share = peak ? `, ${percent(job.flops_per_core / peak)} of the peak` : "";
    const words = `Job ${job.id} ${job.user ?? ""}: ${quantity(job.flops_per_core, "flop/s")} a core${share}; ${hours(job.core_hours)} core-hours`;
    return shape(
      "a",
      { href: reportAddress(job), tabindex: "-1" },
      shape("title", {}, printable(words)),
      shape("circle", { cx: x(job.core_hours), cy: y(job.flops_per_core), r: "4" }),
    );
  };
  const plot = shape(
    "svg",
    {},
    ...rates.ticks.flatMap((rate) => [
      level(rate, "rule"),
      shape("text", { class: "rate", x: "-8", y: y(rate), dy: "4" }, quantity(rate, "flop/s")),
    ]),
    ...sizes.ticks.map((size) =>
      shape("text", { class: "size", x: x(size), y: "100%", dy: "18" }, number(size)),
    ),
    ...(peak ? [level(peak, "limit")] : []),
    ...jobs.map(dot),
  );
  return el(
    "figure",
    "scatter",
    el("h3", "", "Flop rate of a core, by the job's core-hours"),
    el("div", "", plot),
    el(
      "figcaption",
      "footnote",
      jobs.length < all ? `The ${jobs.length} largest of ${count(all, "job")}. ` : "Each dot is a job. ",
      jobs.some((job) => rates.share(job.flops_per_core) === 0) && "Those on the axis are lower. ",
      peak
        ? `The dashed line is the peak, ${quantity(peak, "flop/s")}.`
        : "The peak is not known; a description of the cluster would give it.",
    ),
  );
}
