/** The timeline's part of the page. */
import { isNegligible, metricTitle, type Metric } from "../../data/charts";
import { findEvidence } from "../../timeline/evidence";
import { PLAIN_LAYOUT, type Layout } from "../../timeline/rows";
import { embeddedTiles, servedTiles } from "../../timeline/sources";
import { Timeline } from "../../timeline/timeline";
import { keepInAddress, listText, parseList } from "../../ui/address";
import { button, el, fill, menu, type Child } from "../../ui/dom";
import { count } from "../../ui/units";
import { MetricChart } from "../metric-chart";
import type { Scene, Subject } from "../scene";
import { TimelineArea } from "./area";
import { TimelineCanvas } from "./canvas";
import { selectionView } from "./details";
import { legendView } from "./legend";
import { chosenTools, rowTools } from "./row-tools";
import { searchBox } from "./search-box";
import { statisticsView } from "./statistics";

/** An example is shown with this many times its length around it. */
const EVIDENCE_SURROUNDINGS = 6;

function layoutText({ order, opened, closed, row_px }: Layout): string {
  const parts = [listText(order ?? []), listText(opened), listText(closed), String(row_px ?? "")];
  return parts.some(Boolean) ? parts.join("_") : "";
}

function keepStateInAddress({ rows, categories }: Timeline): void {
  const restoreLayout = (text: string) => {
    const [order = [], opened = [], closed = []] = text.split("_", 3).map(parseList);
    const row_px = Number(text.split("_")[3]);
    const known = order.filter((process) => rows.lanesOf[process]?.length);
    const layout = {
      order: known.length > 0 ? known : null,
      opened,
      closed,
      row_px: row_px > 0 ? row_px : null,
    };
    rows.layout.set(layoutText(layout) ? layout : PLAIN_LAYOUT);
  };
  const restoreHidden = (text: string) => {
    const hidden = new Set(parseList(text));
    for (const category of categories.all) category.isShown = !hidden.has(category.index);
    categories.update();
  };
  const hidden = () => listText(categories.all.filter((it) => !it.isShown).map((it) => it.index));
  keepInAddress("rows", rows.layout, () => layoutText(rows.layout.value), restoreLayout);
  keepInAddress(
    "y",
    rows.scroll_px,
    () => String(rows.scroll_px.value || ""),
    (it) => rows.scrollTo(Number(it) || 0),
  );
  keepInAddress("hide", categories.changed, hidden, restoreHidden);
}

/** Marks the ranks that a finding names, and goes on to an event that shows it. */
function followFindings(timeline: Timeline, section: HTMLElement, area: HTMLElement): void {
  const { scene, rows, data, selected } = timeline;
  scene.marks.watch(({ ranks }) => {
    const named = new Set(ranks);
    const chosen = rows.order.filter((process) => named.has(data.processes[process]?.[1] ?? NaN));
    rows.chosen.set(new Set(chosen));
    rows.reveal(rows.list.findIndex((row) => row.processes.includes(chosen[0] ?? NaN)));
    selected.set(null);
  });
  const showEvidence = async (subject: Subject) => {
    const view = scene.axis.view.value;
    const example = await findEvidence(timeline, subject);
    if (!example || scene.subject.value !== subject || scene.axis.view.value !== view) return;
    const { start_ns, end_ns } = example;
    const wouldZoomIn =
      ((end_ns - start_ns) * (1 + EVIDENCE_SURROUNDINGS)) / 1e9 < scene.axis.length_s;
    if (wouldZoomIn) timeline.zoomTo(example, EVIDENCE_SURROUNDINGS);
    else timeline.select(example);
    section.scrollIntoView();
    area.focus({ preventScroll: true });
  };
  scene.subject.watch((subject) => subject && void showEvidence(subject).catch(timeline.fail));
}

/** What the timeline lacks, and why. */
function omissions({ data, store, failure }: Timeline, canvas: TimelineCanvas): HTMLElement {
  const element = el("p", "omissions");
  const isWhole = store.isWhole();
  const command = () => el("code", "", "sonde view");
  const show = () => {
    const parts: Child[] = [
      failure.value !== null &&
        el("strong", "failure", `Events could not be read: ${failure.value} `),
      ...(isWhole
        ? []
        : ["The finest detail did not fit in this file; ", command(), " shows every event. "]),
      canvas.isCoarse.value && el("strong", "", "This view has reached that limit. "),
      data.left_out > 0 &&
        `${count(data.left_out, "event")} had an impossible time or lay past a limit, and cannot be shown. `,
      data.flattened > 0 && "Some states lie too deep to be shown inside all of those around them.",
    ];
    fill(element, ...parts);
    element.hidden = !parts.some(Boolean);
  };
  for (const signal of [failure, canvas.isCoarse]) signal.watch(show);
  return element;
}

function guide({ data }: Timeline): HTMLElement {
  const key = (text: string) => el("kbd", "", text);
  const legend = el(
    "span",
    "legend",
    data.categories.some((it) => it.type === "wait") &&
      el("span", "", el("i", "swatch is-wait tone-wait"), "Waiting for another rank"),
    el("span", "", el("i", "swatch track"), "Outside traced calls"),
  );
  const hints = el(
    "span",
    "hints",
    ...[key("↑"), key("↓"), " row, ", key("Enter"), " details, ", key("Space"), " choose, "],
    ...[key("o"), " threads, ", key("c"), " node, ", key("["), key("]"), " measure, "],
    ...[key("/"), key("n"), key("N"), " search."],
  );
  return el("p", "guide", legend, hints);
}

/** A metric's chart right above the rows, where its own may be screens away. */
function companion(scene: Scene): [menu: Child, place: HTMLElement] {
  const metrics = scene.charts.metrics.filter((metric) => !isNegligible(metric));
  const [place, charts] = [el("div", ""), new Map<Metric, HTMLElement>()];
  const show = (index: number) => {
    const metric = metrics[index - 1];
    if (metric && !charts.has(metric)) charts.set(metric, new MetricChart(scene, metric).element);
    fill(place, metric && charts.get(metric));
  };
  const names = ["No chart here", ...metrics.map(metricTitle)];
  return [metrics.length > 1 && menu("Chart above the timeline", names, show), place];
}

export function timelineView(scene: Scene): Child {
  const { timeline: data, served } = scene.data;
  if (!data) return null;
  const timeline = new Timeline(scene, data, served ? servedTiles() : embeddedTiles());
  keepStateInAddress(timeline);
  const canvas = new TimelineCanvas(timeline);
  const area = new TimelineArea(timeline, canvas);
  const section = el("section", "group");
  const measureView = button(
    "control",
    () => scene.axis.interval.set(scene.axis.view.value),
    "Measure the view",
  );
  const [chartMenu, chart] = companion(scene);
  section.id = "timeline";
  fill(
    section,
    el("h3", "", "Timeline"),
    el("div", "tools", searchBox(timeline, section), chartMenu, rowTools(timeline), measureView),
    omissions(timeline, canvas),
    chart,
    area.element,
    guide(timeline),
    chosenTools(timeline.rows),
    selectionView(timeline),
    statisticsView(timeline),
    legendView(timeline),
  );
  followFindings(timeline, section, area.area);
  return section;
}
