import { binAt, binsIn, metricTitle, summarise } from "../data/charts";
import type { Metric, Span, Summary, Trace } from "../data/charts";
import { drawBand, drawLimit, drawLine, drawStages } from "../plot/draw";
import { TimePlot, type Surface } from "../plot/time-plot";
import { button, el, fill, type Child } from "../ui/dom";
import { count, quantity, tickLabel } from "../ui/units";
import { meaningView } from "./metric-meaning";
import { MOST_PICKED_NODES, type Scene } from "./scene";

const HEIGHT_PX = 124;
const NEAR_LIMIT_SHARE = 0.5;
const MOST_NAMED_LINES = 8; // as many as there are colours

interface Line {
  name: string;
  trace: Trace;
  colour: string;
}

/** One metric over time: its figures beside its plot, and its meaning below. */
export class MetricChart {
  readonly element: HTMLElement;
  private readonly readout = el("dl", "readout");
  private readonly plot: TimePlot;
  private readonly digits: number;
  private lines: Line[] = [];
  private showsDevices: boolean;

  constructor(
    private readonly scene: Scene,
    private readonly metric: Metric,
  ) {
    const title = metricTitle(metric);
    const { min = 0, max = 0 } = summarise(metric) ?? {};
    // Small changes to a large value need more digits to show.
    const lostDigits = max > min ? Math.floor(Math.log10(Math.abs(max) / (max - min))) : 0;
    this.digits = 3 + Math.max(0, Math.min(4, lostDigits));
    this.showsDevices = metric.name.startsWith("gpu_") && scene.charts.node_count === 1;
    this.plot = new TimePlot(scene.axis, scene.palette, {
      label: `${title} over time, from ${this.format(min)} to ${this.format(max)}`,
      height_px: HEIGHT_PX,
      range: (view) => this.range(view),
      tick: (value) => tickLabel(value, metric.unit),
      paint: (surface) => this.paint(surface),
    });
    this.element = this.layOut(title);
    scene.pickedNodes.watch(() => this.chooseLines());
    scene.axis.cursor_s.watch(() => this.showFigures());
    scene.axis.view.watch(() => this.showFigures());
  }

  private layOut(title: string): HTMLElement {
    const figures = this.scene.digest.metrics?.[this.metric.name];
    const meaning = meaningView(this.metric, figures);
    const explain = (shown: boolean) => {
      meaning.hidden = !shown;
      opener.setAttribute("aria-expanded", String(shown));
    };
    const opener = button("explain", () => explain(meaning.hidden), title);
    opener.title = "What this means";
    explain(false);
    const scope = figures?.scope === "node" && el("span", "tag", "on the whole node");
    const side = el("div", "side", el("h4", "", opener, scope), this.readout, this.deviceSwitch());
    const element = el("article", "chart", side, this.plot.element, meaning);
    element.dataset.metric = this.metric.name;
    return element;
  }

  private deviceSwitch(): Child {
    const devices = this.rowsOf(
      this.scene.charts.nodes.map((node) => node.name),
      true,
    ).length;
    if (devices === 0) return null;
    const box = el("input", "");
    box.type = "checkbox";
    box.checked = this.showsDevices;
    box.addEventListener("change", () => {
      this.showsDevices = box.checked;
      this.chooseLines();
    });
    return el(
      "label",
      "devices",
      box,
      this.metric.name.startsWith("gpu_") ? "Each GPU" : "Each device",
    );
  }

  private rowsOf(nodeNames: string[], ofDevices: boolean): Line[] {
    const { nodes, metrics, node_count } = this.scene.charts;
    return nodeNames.flatMap((name, place) =>
      (nodes.find((node) => node.name === name)?.rows ?? [])
        .filter((row) => metrics[row.metric] === this.metric && (row.device !== null) === ofDevices)
        .map((row) => ({
          name: [node_count > 1 && name, row.device].filter(Boolean).join(" "),
          trace: row,
          colour: `pick-${place % MOST_PICKED_NODES}`,
        })),
    );
  }

  /** The picked nodes or else their devices, which are those of all nodes if none is picked. */
  private chooseLines(): void {
    const picked = this.scene.pickedNodes.value;
    const owners = picked.length > 0 ? picked : this.scene.charts.nodes.map((node) => node.name);
    const devices = this.showsDevices ? this.rowsOf(owners, true) : [];
    for (const [index, line] of devices.entries())
      line.colour = devices.length <= MOST_NAMED_LINES ? `pick-${index}` : "pick-0";
    this.lines = devices.length > 0 ? devices : this.rowsOf(picked, false);
    this.plot.redraw();
    this.showFigures();
  }

  private format(value: number): string {
    return quantity(value, this.metric.unit, this.digits);
  }

  private extent(view: Span): [number, number] {
    const bins = binsIn(this.scene.charts, view);
    const traces = [this.metric, ...this.lines.map((line) => line.trace)];
    const found = traces.flatMap((trace) => summarise(trace, ...bins) ?? []);
    if (found.length === 0) return [0, 0];
    return [Math.min(...found.map((it) => it.min)), Math.max(...found.map((it) => it.max))];
  }

  private nearLimit(highest: number): number | null {
    const { scale_name, full_scale } = this.metric.catalogue ?? {};
    return scale_name && full_scale && highest >= NEAR_LIMIT_SHARE * full_scale ? full_scale : null;
  }

  /** From zero, and high enough that a change of no weight does not look like one. Only a metric
   * that Sonde does not know may have its zero somewhere else. */
  private range(view: Span): [number, number] {
    const { catalogue, unit } = this.metric;
    const [low, high] = this.extent(view);
    if (!catalogue && (low < 0 || low > 0.8 * high)) {
      const margin = 0.1 * (high - low || Math.abs(high));
      return [low - margin, high + margin];
    }
    if (unit === "%" && high >= 10 && high <= 100) return [0, 100];
    const limit = this.nearLimit(high) ?? 0;
    return [0, Math.max(1.08 * high, 1.2 * limit, catalogue?.negligible ?? 0) || 1];
  }

  private paint(surface: Surface): void {
    const { charts: grid, digest } = this.scene;
    const { metric, lines } = this;
    const crowded = lines.length > MOST_NAMED_LINES;
    const limit = this.nearLimit(this.extent(surface.view)[1]);
    const colour = lines.length > 0 ? "muted" : "mean";
    drawStages(surface, digest.stages ?? []);
    drawBand(surface, grid, metric, { colour, width_px: 0.75, opacity: 0.22 });
    drawLine(surface, grid, metric.mean, { colour, width_px: lines.length > 0 ? 1 : 1.5 });
    for (const { trace, colour } of lines) {
      if (!crowded) drawBand(surface, grid, trace, { colour, width_px: 0.75, opacity: 0.15 });
      drawLine(surface, grid, trace.mean, {
        colour,
        width_px: crowded ? 1 : 1.25,
        opacity: crowded ? 0.3 : 1,
      });
    }
    if (limit !== null)
      drawLimit(
        surface,
        limit,
        `${metric.catalogue?.scale_name ?? ""}: ${quantity(limit, metric.unit, 3)}`,
      );
  }

  /** For the whole job, the digest's own figures, so that the two agree. */
  private summaryInView(): Summary | null {
    const { axis, charts, digest } = this.scene;
    const { min = null, avg = null, max = null } = digest.metrics?.[this.metric.name] ?? {};
    if (axis.view.value === axis.whole && min !== null && avg !== null && max !== null)
      return { min, mean: avg, max };
    return summarise(this.metric, ...binsIn(charts, axis.view.value));
  }

  /** The values under the cursor or, without one, over the view. */
  private showFigures(): void {
    const { axis, charts } = this.scene;
    const bin = axis.cursor_s.value === null ? null : binAt(charts, axis.cursor_s.value);
    const bins: [number, number] = bin === null ? binsIn(charts, axis.view.value) : [bin, bin + 1];
    const all = bin === null ? this.summaryInView() : summarise(this.metric, ...bins);
    const entry = (name: string, value: string, colour = "") =>
      el("div", "", el("dt", "", el("i", `key ${colour}`), name), el("dd", "", value));
    const mean = (summary: Summary | null) => (summary ? this.format(summary.mean) : "no data");
    const range = all ? [...new Set([all.min, all.max].map((it) => this.format(it)))] : [];
    const named = this.lines.length <= MOST_NAMED_LINES ? this.lines : [];
    const lead = bin === null ? "Average" : this.metric.nodes > 1 ? "Mean" : "Value";
    fill(
      this.readout,
      entry(lead, mean(all), this.lines.length > 0 ? "grey" : "mean"),
      // The row stays even when it is empty, or the page would shift under the pointer.
      bin === null || this.metric.min ? entry("Range", range.join(" – ")) : entry("\u00a0", ""),
      ...named.map((line) => entry(line.name, mean(summarise(line.trace, ...bins)), line.colour)),
      named !== this.lines && entry(count(this.lines.length, "device"), "", "pick-0"),
    );
  }
}
