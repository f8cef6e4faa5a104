import { isNegligible, metricTitle, type Charts, type Metric } from "../data/charts";
import { steerByKeys } from "../plot/controls";
import { el, type Child } from "../ui/dom";
import { count, duration, number } from "../ui/units";
import { shortList } from "../ui/words";
import { heatView } from "./heat-map";
import { MetricChart } from "./metric-chart";
import { nodeMapView } from "./node-map";
import { rankMapView } from "./rank-map";
import type { Scene } from "./scene";
import { timelineView } from "./timeline/view";
import { toolbarView } from "./toolbar";

const MOST_TITLES = 12;

function groups(scene: Scene, metrics: Metric[]): HTMLElement[] {
  const groupOf = (metric: Metric) => metric.catalogue?.group ?? "Other";
  return [...new Set(metrics.map(groupOf))].map((group) => {
    const members = metrics.filter((metric) => groupOf(metric) === group);
    const charts = members.map((metric) => new MetricChart(scene, metric).element);
    return el("section", "group", el("h3", "", group), ...charts);
  });
}

function folded(scene: Scene, metrics: Metric[]): Child {
  if (metrics.length === 0) return null;
  const titles = el("span", "muted", shortList(metrics.map(metricTitle), MOST_TITLES));
  const summary = el("summary", "", "At or near zero throughout: ", titles);
  const details = el("details", "folded", summary);
  const open = () => details.append(...metrics.map((it) => new MetricChart(scene, it).element));
  details.addEventListener("toggle", open, { once: true });
  return details;
}

/** What the page does not show, and why. */
function omissions(charts: Charts): Child {
  const { nodes, node_count, step_s, sampled_step_s } = charts;
  const empty = charts.metrics.filter((metric) => metric.nodes === 0).map(metricTitle);
  const sentences = [
    step_s > 1.5 * sampled_step_s &&
      `Detail is reduced: each point covers ${duration(step_s)}, while samples were taken every ` +
        `${duration(sampled_step_s)}. The band still reaches each extreme.`,
    nodes.length < node_count &&
      `${number(nodes.length)} of the ${number(node_count)} nodes can be shown singly: those that ` +
        "findings name, and the most unusual. Lines and bands cover all of them.",
    charts.device_rows_dropped > 0 &&
      `To keep the page small, ${count(charts.device_rows_dropped, "line")} of single cores or ` +
        "devices had to be left out.",
    charts.metrics_dropped > 0 &&
      `${count(charts.metrics_dropped, "more metric")} did not fit; sonde export has them all.`,
    empty.length > 0 && `No usable values: ${shortList(empty, MOST_TITLES)}.`,
  ].filter(Boolean);
  return sentences.length > 0 && el("p", "omissions", sentences.join(" "));
}

function guide({ charts: { metrics, node_count }, pickedNodes }: Scene): HTMLElement {
  const key = (text: string) => el("kbd", "", text);
  const several = node_count > 1 && metrics.some((metric) => metric.nodes > 0);
  const legend = el(
    "span",
    "legend",
    several && el("span", "", el("i", "key mean"), `Mean of ${count(node_count, "node")}`),
    metrics.some((metric) => metric.min) &&
      el(
        "span",
        "",
        el("i", "swatch band"),
        several ? "Lowest to highest" : "Range of the samples",
      ),
  );
  pickedNodes.watch((picked) => legend.classList.toggle("greyed", picked.length > 0));
  const hints = el(
    "span",
    "hints",
    ...[
      "Drag or ",
      key("Ctrl"),
      " + wheel to zoom, ",
      key("Shift"),
      " + drag to pan. In a chart: ",
    ],
    ...[key("+"), key("-"), key("0"), " zoom, ", key("←"), key("→"), " pan, "],
    ...[key("b"), " back, ", key(","), key("."), " cursor."],
  );
  return el("p", "guide", legend, hints);
}

export function chartsView(scene: Scene): Child {
  if (!scene.hasCharts) return null;
  const measured = scene.charts.metrics.filter((metric) => metric.nodes > 0);
  const quiet = measured.filter(isNegligible);
  const active = measured.filter((metric) => !quiet.includes(metric));
  const toolbar = toolbarView(scene);
  const section = el(
    "section",
    "card charts",
    toolbar,
    guide(scene),
    measured.length > 0 && omissions(scene.charts),
    ...groups(scene, active),
    folded(scene, quiet),
    timelineView(scene),
    rankMapView(scene),
    heatView(scene),
    nodeMapView(scene, measured),
  );
  section.id = "charts";
  section.tabIndex = -1;
  steerByKeys(section, scene.axis);
  // What is scrolled to must not end up under the toolbar.
  const keepClear = () => section.style.setProperty("--toolbar", `${toolbar.offsetHeight}px`);
  new ResizeObserver(keepClear).observe(toolbar);
  scene.subject.watch((subject) => {
    // From within the charts, the reader keeps their place.
    if (!subject || section.contains(document.activeElement)) return;
    section.focus({ preventScroll: true });
    section.scrollIntoView();
  });
  return section;
}
