import type { CatalogueEntry, Metric } from "../data/charts";
import type { Figures } from "../data/digest";
import { el } from "../ui/dom";
import { percent, quantity } from "../ui/units";

function bandList({ bands }: CatalogueEntry, unit: string, current?: string | null): HTMLElement {
  const items = bands.map(({ name, upper }, index) => {
    const range =
      upper === null
        ? `above ${quantity(bands[index - 1]?.upper ?? 0, unit, 3)}`
        : `up to ${quantity(upper, unit, 3)}`;
    const isCurrent = name === current;
    return el(
      "li",
      isCurrent ? "current" : "",
      el("b", "", name),
      ` ${range}`,
      isCurrent && " (this job)",
    );
  });
  return el("ul", "bands", ...items);
}

/** What a metric measures, and which of its values are good. */
export function meaningView(metric: Metric, figures: Figures | undefined): HTMLElement {
  const { catalogue } = metric;
  const coverage = figures?.coverage ?? 1;
  return el(
    "div",
    "meaning",
    el(
      "p",
      "",
      el("code", "", metric.name),
      " ",
      catalogue?.meaning ?? "Sonde does not know this metric, so it is shown but not judged.",
      figures?.scope === "node" && " It was measured for the whole node, other work included.",
      coverage < 0.995 && ` ${percent(coverage)} of the expected samples are present.`,
    ),
    catalogue && catalogue.bands.length > 0 && bandList(catalogue, metric.unit, figures?.band),
  );
}
