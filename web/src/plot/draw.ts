/** A value is the mean over its bin, so it is drawn level across the bin. Gaps stay empty. */
import { binsIn, type Grid, type Trace, type Values } from "../data/charts";
import type { Stage } from "../data/digest";
import type { Surface } from "./time-plot";

export interface Pen {
  colour: string;
  width_px: number;
  opacity?: number;
}

/** The stretches of bins in view that have values, each as its first bin and the one after. */
function* runs(surface: Surface, grid: Grid, values: Values): Generator<[number, number]> {
  const [first, end] = binsIn(grid, surface.view);
  for (let bin = first; bin < end; bin++) {
    const start = bin;
    while (bin < end && values[bin] !== null) bin++;
    if (bin > start) yield [start, bin];
  }
}

/** Follows the values from one edge between bins to another, in either direction. */
function addSteps(surface: Surface, grid: Grid, values: Values, from: number, to: number): void {
  const direction = Math.sign(to - from);
  const x = (edge: number) => surface.x(grid.start_s + edge * grid.step_s);
  for (let edge = from; edge !== to; edge += direction) {
    const y = surface.y(values[Math.min(edge, edge + direction)] ?? 0);
    surface.context.lineTo(x(edge), y);
    surface.context.lineTo(x(edge + direction), y);
  }
}

function usePen({ context, palette, pixelRatio }: Surface, pen: Pen): void {
  context.strokeStyle = context.fillStyle = palette(pen.colour);
  context.lineWidth = pen.width_px * pixelRatio;
  context.globalAlpha = pen.opacity ?? 1;
  context.lineJoin = "bevel";
  context.lineCap = "square"; // keeps a lone narrow bin visible
}

export function drawLine(surface: Surface, grid: Grid, values: Values, pen: Pen): void {
  usePen(surface, pen);
  for (const [first, end] of runs(surface, grid, values)) {
    surface.context.beginPath();
    addSteps(surface, grid, values, first, end);
    surface.context.stroke();
  }
}

/** The outline keeps a spike visible that is narrower than a pixel. */
export function drawBand(surface: Surface, grid: Grid, { min, max }: Trace, pen: Pen): void {
  if (!min || !max) return;
  usePen(surface, pen);
  for (const [first, end] of runs(surface, grid, max)) {
    surface.context.beginPath();
    addSteps(surface, grid, max, first, end);
    addSteps(surface, grid, min, end, first);
    surface.context.fill();
    surface.context.stroke();
  }
}

export function drawLimit(surface: Surface, value: number, label: string): void {
  const { context, box, pixelRatio } = surface;
  const y = Math.round(surface.y(value));
  usePen(surface, { colour: "ink", width_px: 1 });
  context.setLineDash([4 * pixelRatio, 5 * pixelRatio]);
  context.beginPath();
  context.moveTo(box.left, y);
  context.lineTo(box.left + box.width, y);
  context.stroke();
  context.setLineDash([]);
  context.font = `${10 * pixelRatio}px system-ui, sans-serif`;
  context.textAlign = "right";
  context.textBaseline = "bottom";
  const right = box.left + box.width - 4 * pixelRatio;
  context.strokeStyle = surface.palette("card"); // a halo, for where the curve crosses the words
  context.lineWidth = 3 * pixelRatio;
  context.strokeText(label, right, y - 2 * pixelRatio);
  context.fillText(label, right, y - 2 * pixelRatio);
}

export function drawStages(surface: Surface, stages: Stage[]): void {
  const { context, box, pixelRatio } = surface;
  if (stages.length < 2) return;
  for (const [index, stage] of stages.entries()) {
    const [left, right] = [Math.round(surface.x(stage.start_s)), surface.x(stage.end_s)];
    usePen(surface, { colour: stage.label, width_px: 1, opacity: 0.09 });
    context.fillRect(left, box.top, Math.round(right) - left, box.height);
    usePen(surface, { colour: "muted", width_px: 1, opacity: 0.5 });
    if (index > 0) context.fillRect(left, box.top, pixelRatio, box.height);
  }
}
