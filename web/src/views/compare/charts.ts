/** Each metric of all runs in one chart, from each run's own start. */
import {
  binAt,
  binsIn,
  isNegligible,
  metricTitle,
  summarise,
  type Metric,
  type Span,
} from "../../data/charts";
import type { Run } from "../../data/comparison";
import { steerByKeys } from "../../plot/controls";
import { drawLine } from "../../plot/draw";
import { TimeAxis } from "../../plot/time-axis";
import { TimePlot } from "../../plot/time-plot";
import { button, el, fill, type Child } from "../../ui/dom";
import type { Signal } from "../../ui/signal";
import type { Palette } from "../../ui/theme";
import { quantity, tickLabel } from "../../ui/units";

const HEIGHT_PX = 124;
const FEWEST_BINS_SHOWN = 4;

function endOf({ charts }: Run): number {
  return charts.start_s + charts.length * charts.step_s;
}

/** One of each name, in the order in which the runs have them. */
export function metricsOf(runs: Run[]): Metric[] {
  const active = runs.flatMap((run) => run.charts.metrics).filter((it) => !isNegligible(it));
  return active.filter((metric) => active.find((it) => it.name === metric.name) === metric);
}

function chart(
  runs: Run[],
  example: Metric,
  axis: TimeAxis,
  palette: Signal<Palette>,
): HTMLElement {
  const lines = runs.flatMap((run) =>
    run.charts.metrics.filter((it) => it.name === example.name).map(({ mean }) => ({ run, mean })),
  );
  const inView = (line: (typeof lines)[number], view: Span) =>
    view.from_s < endOf(line.run) ? summarise(line, ...binsIn(line.run.charts, view)) : null;
  const plot = new TimePlot(axis, palette, {
    label: `${metricTitle(example)} of each run over time`,
    height_px: HEIGHT_PX,
    range: (view) => {
      const found = lines.flatMap((line) => inView(line, view) ?? []);
      const [low, high] = [
        Math.min(0, ...found.map((it) => it.min)),
        Math.max(0, ...found.map((it) => it.max)),
      ];
      return example.unit === "%" && high >= 10 && high <= 100
        ? [0, 100]
        : [1.08 * low, 1.08 * high || 1];
    },
    tick: (value) => tickLabel(value, example.unit),
    paint: (surface) => {
      for (const { run, mean } of lines)
        drawLine(surface, run.charts, mean, { colour: run.colour, width_px: 1.5 });
    },
  });
  const readout = el("dl", "readout");
  const entry = (line: (typeof lines)[number]) => {
    const [time_s, { charts, colour, input }] = [axis.cursor_s.value, line.run];
    const value =
      time_s === null
        ? inView(line, axis.view.value)?.mean
        : time_s < endOf(line.run)
          ? line.mean[binAt(charts, time_s)]
          : null;
    const words = typeof value === "number" ? quantity(value, example.unit, 3) : "no data";
    return el("div", "", el("dt", "", el("i", `key ${colour}`), input), el("dd", "", words));
  };
  for (const signal of [axis.cursor_s, axis.view])
    signal.watch(() => fill(readout, ...lines.map(entry)));
  const element = el(
    "article",
    "chart",
    el("div", "side", el("h4", "", metricTitle(example)), readout),
    plot.element,
  );
  element.dataset.metric = example.name;
  return element;
}

export function chartsCard(runs: Run[], palette: Signal<Palette>): Child {
  const metrics = metricsOf(runs);
  if (metrics.length === 0) return null;
  const whole = { from_s: 0, to_s: Math.max(...runs.map(endOf)) };
  const axis = new TimeAxis(
    whole,
    FEWEST_BINS_SHOWN * Math.min(...runs.map((run) => run.charts.step_s)),
  );
  const note = el("p", "subject", "The mean over each run's nodes, from its start. Drag to zoom.");
  const reset = el(
    "div",
    "zoom",
    button("control", () => axis.reset(), "Reset"),
  );
  const toolbar = el("div", "toolbar", el("div", "tools", el("h2", "", "Charts"), note, reset));
  const section = el(
    "section",
    "card charts",
    toolbar,
    ...metrics.map((it) => chart(runs, it, axis, palette)),
  );
  section.id = "charts";
  steerByKeys(section, axis);
  return section;
}
