import uPlot from "uplot";
import type { Span } from "../data/charts";
import { el, printable } from "../ui/dom";
import type { Signal } from "../ui/signal";
import type { Palette } from "../ui/theme";
import { steerByPointer } from "./controls";
import { timeTicks } from "./ticks";
import type { TimeAxis } from "./time-axis";

/** Where to draw, in the canvas's own pixels. Drawing is clipped to the plot's area. */
export interface Surface {
  context: CanvasRenderingContext2D;
  palette: Palette;
  view: Span;
  box: uPlot.BBox;
  pixelRatio: number;
  x: (time_s: number) => number;
  y: (value: number) => number;
}

/** What a plot shows. The plot itself brings the axes, the cursor and the zoom. */
export interface Painter {
  label: string;
  height_px: number;
  range: (view: Span) => [number, number];
  /** Values to label, with no grid lines. Without them the plot picks round ones. */
  ticks?: number[];
  tick: (value: number) => string;
  paint: (surface: Surface) => void;
  /** Is given the element that spans the view, once there is one. */
  attach?: (area: HTMLElement) => void;
}

/** The same for every plot, and in styles/charts.css, so that all line up. */
const LEFT_PX = 76;
const RIGHT_PX = 16;
const FONT = "11px system-ui, sans-serif";

export class TimePlot {
  readonly element = el("div", "plot");
  private plot: uPlot | undefined;

  constructor(
    private readonly axis: TimeAxis,
    private readonly palette: Signal<Palette>,
    private readonly painter: Painter,
  ) {
    this.element.style.minHeight = `${painter.height_px}px`;
    // A plot that is folded away has no width, and costs nothing until it is shown.
    new ResizeObserver(() => this.fit()).observe(this.element);
    axis.view.watch(() => this.redraw());
    palette.watch(() => this.redraw());
  }

  redraw(): void {
    const { from_s, to_s } = this.axis.view.value;
    if (!this.plot) return;
    const [min, max] = this.painter.range(this.axis.view.value);
    this.plot.setScale("x", { min: from_s, max: to_s });
    this.plot.setScale("y", { min, max });
    this.plot.redraw(false, true);
  }

  private fit(): void {
    const size = { width: this.element.clientWidth, height: this.painter.height_px };
    if (size.width === 0 || size.width === this.plot?.width) return;
    if (this.plot) this.plot.setSize(size);
    else this.plot = this.create(size);
    document.body.style.setProperty("--plot-width", String(size.width)); // for print.css
    this.redraw();
  }

  private axes(): uPlot.Axis[] {
    const style = {
      font: FONT,
      stroke: () => this.palette.value("muted"),
      grid: { stroke: () => this.palette.value("grid"), width: 1 },
      ticks: { show: false },
      gap: 5,
    };
    const times = (plot: uPlot) => timeTicks(this.axis.view.value, plot.width - LEFT_PX - RIGHT_PX);
    const timeAxis: uPlot.Axis = {
      incrs: [1e-12, 1e12], // unused, but uPlot draws no axis unless one of them fits
      splits: (plot) => times(plot).map((tick) => tick.time_s),
      values: (plot) => times(plot).map((tick) => tick.label),
    };
    const valueLabels: uPlot.Axis.Values = (_plot, values) => values.map(this.painter.tick);
    const { ticks } = this.painter;
    const fixedTicks = ticks && { splits: ticks, grid: { show: false } };
    return [
      { ...style, size: 22, ...timeAxis },
      { ...style, size: LEFT_PX, space: 22, values: valueLabels, ...fixedTicks },
    ];
  }

  private create(size: { width: number; height: number }): uPlot {
    const { from_s, to_s } = this.axis.whole;
    const asGiven: uPlot.Scale = {
      time: false,
      auto: false,
      range: (_plot, ...ends) => [ends[0], ends[1]],
    };
    const options: uPlot.Options = {
      ...size,
      padding: [8, RIGHT_PX, 0, 0],
      legend: { show: false },
      scales: { x: asGiven, y: asGiven },
      series: [{}, {}],
      axes: this.axes(),
      cursor: {
        x: false,
        y: false,
        points: { show: false },
        bind: { dblclick: () => null, mousedown: () => null },
      },
      hooks: { draw: [(plot) => this.paint(plot)] },
    };
    const plot = new uPlot(
      options,
      [
        [from_s, to_s],
        [null, null],
      ],
      this.element,
    );
    plot.over.setAttribute("role", "img");
    plot.over.setAttribute("aria-label", printable(this.painter.label));
    steerByPointer(plot.over, this.axis);
    this.painter.attach?.(plot.over);
    return plot;
  }

  private paint(plot: uPlot): void {
    const { ctx: context, bbox: box } = plot;
    const margin = 2 * uPlot.pxRatio; // for a line that runs along an edge
    context.save();
    context.beginPath();
    context.rect(box.left, box.top - margin, box.width, box.height + 2 * margin);
    context.clip();
    this.painter.paint({
      context,
      box,
      palette: this.palette.value,
      view: this.axis.view.value,
      pixelRatio: uPlot.pxRatio,
      // Deep in a zoom, a bin's edge can lie further outside than a canvas can count.
      x: (time_s) => box.left + box.width * Math.max(-1, Math.min(this.axis.shareAt(time_s), 2)),
      y: (value) => plot.valToPos(value, "y", true),
    });
    context.restore();
  }
}
