import uPlot from "uplot";
import type { Span } from "../data/charts";
import { el, percentOf, printable } from "../ui/dom";
import type { Signal } from "../ui/signal";
import type { Palette } from "../ui/theme";
import { elapsed } from "../ui/units";
import { steerByPointer } from "./controls";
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
const TIME_TICKS_S = [
  ...[1e-4, 1e-3, 1e-2, 0.1].flatMap((power) => [power, 2 * power, 5 * power]),
  ...[1, 60].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((it) => it * unit)),
  ...[1, 2, 3, 6, 12].map((hours) => hours * 3600),
  ...[1, 10, 100, 1000, 1e4, 1e5].flatMap((days) => [1, 2, 5].map((it) => it * days * 86400)),
];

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
    const timeLabels: uPlot.Axis.Values = (_plot, times_s, _axis, _space, step_s) =>
      times_s.map((time_s) => elapsed(time_s, step_s));
    const valueLabels: uPlot.Axis.Values = (_plot, values) => values.map(this.painter.tick);
    const { ticks } = this.painter;
    const fixedTicks = ticks && { splits: ticks, grid: { show: false } };
    return [
      { ...style, size: 22, space: 90, incrs: TIME_TICKS_S, values: timeLabels },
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
        drag: { setScale: false, dist: 4 },
        bind: { dblclick: () => null },
      },
      hooks: { draw: [(plot) => this.paint(plot)], setSelect: [(plot) => this.zoomToDrag(plot)] },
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
    this.addCursor(plot.over);
    this.painter.attach?.(plot.over);
    return plot;
  }

  private addCursor(area: HTMLElement): void {
    const line = area.appendChild(el("div", "cursor"));
    const place = () => {
      const share = this.axis.cursorShare();
      line.hidden = share === null;
      line.style.left = percentOf(share ?? 0);
    };
    this.axis.cursor_s.watch(place);
    this.axis.view.watch(place);
  }

  private zoomToDrag(plot: uPlot): void {
    const { left, width } = plot.select;
    if (width === 0) return;
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    this.axis.show({ from_s: plot.posToVal(left, "x"), to_s: plot.posToVal(left + width, "x") });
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
      x: (time_s) => plot.valToPos(time_s, "x", true),
      y: (value) => plot.valToPos(value, "y", true),
    });
    context.restore();
  }
}
