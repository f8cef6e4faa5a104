/** One resource over time. A click lists the jobs of that moment, and a drag narrows the page. */
import uPlot from "uplot";
import { el, fill, type Child } from "../ui/dom";
import type { Palette } from "../ui/theme";
import { quantity, tickLabel } from "../ui/units";
import { changedAddress, runningAddress, unixText } from "./links";
import { dateText, type Visit } from "./page";

const HEIGHT_PX = 150;
const LEAST_DRAG_PX = 6;
const FONT = "11px system-ui, sans-serif";

export interface Line {
  name: string;
  values: (number | null)[];
}

export interface Chart {
  title: string;
  unit: string;
  /** What stands below the title while no moment is pointed at. */
  summary: string;
  /** The first is filled. */
  lines: [Line, Line?];
}

export interface Steps {
  first_s: number;
  step_s: number;
}

function timeLabel(time_s: number, spacing_s: number): string {
  const date = unixText(time_s);
  if (spacing_s >= 28 * 86400) return date.slice(0, 7);
  return time_s % 86400 === 0 ? date.slice(5, 10) : date.slice(11, 16);
}

function options(chart: Chart, palette: Palette): Pick<uPlot.Options, "axes" | "series"> {
  const grid = { stroke: palette("grid"), width: 1 };
  const axis = { stroke: palette("muted"), font: FONT, grid, ticks: { show: false } };
  const line = { points: { show: false }, width: 1.25 };
  return {
    axes: [
      {
        ...axis,
        size: 24,
        space: 64,
        values: (_plot, ticks, _axis, _space, spacing_s) => ticks.map((it) => timeLabel(it, spacing_s)),
      },
      { ...axis, size: 72, values: (_plot, ticks) => ticks.map((it) => tickLabel(it, chart.unit)) },
    ],
    series: [
      {},
      { ...line, stroke: palette("mean"), fill: `${palette("mean")}33` },
      ...(chart.lines[1] ? [{ ...line, stroke: palette("io") }] : []),
    ],
  };
}

export function historyChart(chart: Chart, { first_s, step_s }: Steps, visit: Visit): HTMLElement {
  const lines = chart.lines.filter((line) => line !== undefined);
  const stepCount = chart.lines[0].values.length;
  // Each step has a point at either end, so that one between two gaps shows too.
  const data: uPlot.AlignedData = [
    chart.lines[0].values.flatMap((_, step) => [step, step + 0.999].map((it) => first_s + it * step_s)),
    ...lines.map(({ values }) => values.flatMap((value) => [value, value])),
  ];
  const readout = el("p", "muted readout", chart.summary);
  const holder = el("div", "history-plot");
  let plot: uPlot | undefined;

  const stepAt = (target: uPlot, left_px: number) =>
    Math.min(Math.floor((target.posToVal(left_px, "x") - first_s) / step_s), stepCount - 1);
  const describe = (step: number) => [
    dateText(unixText(first_s + step * step_s)),
    ...lines.map(({ name, values }) => {
      const value = values[step] ?? null;
      return ` · ${name} ${value === null ? "not known" : quantity(value, chart.unit)}`;
    }),
  ];
  const point = (target: uPlot) => {
    const left_px = target.cursor.left ?? -1;
    fill(readout, ...(left_px < 0 ? [chart.summary] : describe(stepAt(target, left_px))));
  };
  const narrow = (target: uPlot) => {
    const { left, width } = target.select;
    const edge = (step: number) => unixText(first_s + step * step_s);
    if (width >= LEAST_DRAG_PX)
      visit.go(
        changedAddress({ since: edge(stepAt(target, left)), until: edge(stepAt(target, left + width) + 1) }),
      );
  };
  const draw = () => {
    plot?.destroy();
    if (!holder.isConnected) return;
    const drawn = new uPlot(
      {
        ...options(chart, visit.palette.value),
        width: holder.clientWidth,
        height: HEIGHT_PX,
        padding: [8, 16, 0, 0],
        tzDate: (time_s) => uPlot.tzDate(new Date(time_s * 1000), "UTC"),
        scales: { y: { range: (_plot, _lowest, highest) => [0, highest > 0 ? 1.05 * highest : 1] } },
        legend: { show: false },
        cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: LEAST_DRAG_PX } },
        hooks: { setCursor: [point], setSelect: [narrow] },
      },
      data,
      holder,
    );
    drawn.over.addEventListener("click", ({ offsetX }) => {
      if (drawn.select.width < LEAST_DRAG_PX)
        location.assign(runningAddress(first_s + (stepAt(drawn, offsetX) + 0.5) * step_s));
    });
    plot = drawn;
  };
  new ResizeObserver(draw).observe(holder);
  visit.palette.watch(() => plot && draw());

  const keys: Child[] = lines.map(({ name }, index) =>
    el("span", index ? "tone-io" : "mean", el("span", "key"), name),
  );
  const head = el("div", "chart-head", el("h3", "", chart.title), ...(lines.length > 1 ? keys : []));
  return el("figure", "history", head, readout, holder);
}
