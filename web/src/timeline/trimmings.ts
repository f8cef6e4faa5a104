/** What is drawn over the raster of a row: edges, names, instants, and marks under named files. */
import { printable } from "../ui/dom";
import type { Palette } from "../ui/theme";
import type { Category, Look } from "./categories";
import { inkOn, toCss } from "./colours";

/** From this size on, a segment and its row have room for an edge. */
export const EDGED_PX = 5;
export const INSTANT_PX = 4;
const LABELLED_ROW_PX = 14;
const LABELLED_PX = 30;
const LETTER_PX = 6;
const MARK_PX = 3;

/** The part of a span in which nothing is nested. */
export interface Segment {
  left: number;
  right: number;
  look: Look;
}

export interface Trimmings {
  /** By their column. */
  instants: Map<number, Category>;
  segments: Segment[];
  marked: [left: number, right: number][];
}

/** One that opens a tile may only go on from the tile before. */
export function addSegment(segments: Segment[], segment: Segment, opensTile: boolean): void {
  const last = segments[segments.length - 1];
  if (opensTile && last?.right === segment.left && last.look === segment.look)
    last.right = segment.right;
  else if (segment.right - segment.left >= EDGED_PX) segments.push(segment);
}

export function addMark({ marked }: Trimmings, left: number, right: number): void {
  const last = marked[marked.length - 1];
  if (last && left >= last[0] && left <= last[1] + MARK_PX) last[1] = Math.max(last[1], right);
  else marked.push([left, right]);
}

/** The longest wording that fits. A wait is named with its call. */
function labelOf({ category, nesting }: Look, letters: number): string {
  const short = category.name.replace(/^MPI_|^Waiting: /, "");
  const call = category.given.type === "wait" ? nesting[nesting.length - 2] : undefined;
  const wordings = [call ? `${call.name}: ${short}` : category.name, short];
  return printable(
    wordings.find((it) => it.length <= letters) ?? `${short.slice(0, letters - 1)}…`,
  );
}

function drawLabels(
  context: CanvasRenderingContext2D,
  top: number,
  height: number,
  segments: Segment[],
): void {
  const middle = top + (height >= 24 ? 0.64 : 0.58) * height;
  context.font = "11px system-ui, sans-serif";
  context.textBaseline = "middle";
  for (const { left, right, look } of segments.filter((it) => it.right - it.left >= LABELLED_PX)) {
    const words = labelOf(look, Math.floor((right - left - 8) / LETTER_PX));
    if (look.category.given.type === "wait") {
      context.fillStyle = toCss(look.category.colour); // words cannot be read on the hatching
      const width = Math.min(context.measureText(words).width + 6, right - left - 2);
      context.fillRect(left + 1, middle - 7, width, Math.min(13, top + height - middle + 7));
    }
    context.fillStyle = inkOn(look.category.colour);
    context.fillText(words, left + 4, middle, right - left - 6);
  }
}

function drawInstants(
  context: CanvasRenderingContext2D,
  top: number,
  height: number,
  instants: Trimmings["instants"],
): void {
  const size = Math.min(INSTANT_PX, height / 2);
  context.lineWidth = 0.75;
  for (const [x, { colour }] of instants) {
    context.fillStyle = toCss(colour);
    if (size < INSTANT_PX) {
      context.fillRect(x - 1, top, 2, height);
      continue;
    }
    context.beginPath();
    context.moveTo(x - size, top);
    context.lineTo(x + size, top);
    context.lineTo(x, top + 2 * size);
    context.closePath();
    context.fill();
    context.stroke();
  }
}

export function drawTrimmings(
  context: CanvasRenderingContext2D,
  palette: Palette,
  top: number,
  height: number,
  { segments, marked, instants }: Trimmings,
): void {
  if (segments.length + marked.length + instants.size === 0) return;
  context.fillStyle = palette("card");
  context.globalAlpha = 0.6;
  for (const { left } of segments) if (left > 0) context.fillRect(left - 0.5, top, 1, height);
  context.globalAlpha = 1;
  if (height >= LABELLED_ROW_PX) drawLabels(context, top, height, segments);

  const mark_px = Math.min(MARK_PX, height);
  context.strokeStyle = context.fillStyle = palette("ink");
  for (const [left, right] of marked)
    context.fillRect(left - 1, top + height - mark_px, right - left + 2, mark_px);
  drawInstants(context, top, height, instants);
}
