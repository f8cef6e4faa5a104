/** The messages of a picture: one by one while they are few, and else in bundles. */
import { toCss } from "./colours";
import { NONE, type Stretch } from "./data";
import type { Piece } from "./pieces";
import { lanesOf, MixTile, type Arrow } from "./tile";
import type { Timeline } from "./timeline";

/** More would hide the rows under them. */
const PIXELS_FOR_ARROW = 1500;
const FEWEST_ARROWS = 100;
const FIRST_SLOT_PX = 8;
/** Shorter arrows would be all head. */
const SHORTEST_RISE_PX = 4;
const HEAD_PX = 6;
const NEAR_PX = 3;

/** An arrow in the picture, cut off at its edges. */
export interface Stroke {
  arrow: Arrow;
  from: [x: number, y: number];
  to: [x: number, y: number];
}

interface Bundle extends Arrow {
  heaviest: number;
}

/** Keeps arrows apart until there are too many, and then joins those that begin near each other and
 * end near each other, in ever wider slots. So it never holds more than can be drawn. */
class Bundler {
  private bundles = new Map<number, Bundle>();
  private slot_px = 0;

  constructor(
    private readonly most: number,
    private readonly xOf: (time_ns: number) => number,
    private readonly yOf: (lane: number) => number,
  ) {}

  get arrows(): Arrow[] {
    return [...this.bundles.values()];
  }

  add(arrow: Arrow): void {
    this.put(arrow, arrow.count);
    while (this.bundles.size > this.most) {
      const before = this.bundles;
      this.slot_px = this.slot_px * Math.SQRT2 || FIRST_SLOT_PX;
      this.bundles = new Map();
      for (const bundle of before.values()) this.put(bundle, bundle.heaviest);
    }
  }

  private keyOf({ from, to, send_ns }: Arrow): number {
    if (this.slot_px === 0) return this.bundles.size;
    const slot = (at_px: number, size_px: number) => Math.floor(at_px / size_px + 256) & 511;
    const [fromY, toY, rise_px] = [this.yOf(from), this.yOf(to), this.slot_px / 4];
    const ends = (slot(fromY, rise_px) << 10) | (slot(toY, rise_px) << 1) | Number(toY > fromY);
    return (slot(this.xOf(send_ns), this.slot_px) << 19) | ends;
  }

  private put(arrow: Arrow, heaviest: number): void {
    const key = this.keyOf(arrow);
    const bundle = this.bundles.get(key);
    if (!bundle) {
      const { from, to, send_ns, receive_ns, count, bytes, tag, isJoined } = arrow;
      this.bundles.set(key, {
        from,
        to,
        send_ns,
        receive_ns,
        count,
        bytes,
        tag,
        isJoined,
        heaviest,
      });
      return;
    }
    const weight = arrow.count / (bundle.count += arrow.count);
    bundle.send_ns += weight * (arrow.send_ns - bundle.send_ns);
    bundle.receive_ns += weight * (arrow.receive_ns - bundle.receive_ns);
    bundle.bytes += arrow.bytes;
    bundle.tag = undefined;
    const isSamePair = bundle.from === arrow.from && bundle.to === arrow.to;
    bundle.isJoined ||= arrow.isJoined || !isSamePair;
    if (isSamePair) bundle.heaviest += heaviest;
    else if (heaviest > bundle.heaviest)
      [bundle.from, bundle.to, bundle.heaviest] = [arrow.from, arrow.to, heaviest];
  }
}

/** Deep in a zoom, an end can lie further outside than a canvas can count. */
export function strokeOf(
  { rows }: Timeline,
  view: Stretch,
  width_px: number,
  arrow: Arrow,
): Stroke {
  const x = (ns: number) => ((ns - view.start_ns) * width_px) / (view.end_ns - view.start_ns);
  const y = (lane: number) => rows.topOf((rows.rowOfLane[lane] ?? 0) + 0.5);
  const [x0, y0, x1, y1] = [x(arrow.send_ns), y(arrow.from), x(arrow.receive_ns), y(arrow.to)];
  const cut = (endX: number, endY: number): [number, number] => {
    const kept = Math.max(-2 * HEAD_PX, Math.min(endX, width_px + 2 * HEAD_PX));
    return [kept, kept === endX || x0 === x1 ? endY : y0 + ((y1 - y0) * (kept - x0)) / (x1 - x0)];
  };
  return { arrow, from: cut(x0, y0), to: cut(x1, y1) };
}

export function gatherStrokes(
  timeline: Timeline,
  pieces: Piece[],
  view: Stretch,
  width_px: number,
): Stroke[] {
  const { rows } = timeline;
  const { rowOfLane, row_px } = rows;
  const [firstRow, endRow] = rows.inSight;
  const px_per_ns = width_px / (view.end_ns - view.start_ns);
  const bundler = new Bundler(
    Math.max((width_px * rows.view_px) / PIXELS_FOR_ARROW, FEWEST_ARROWS),
    (time_ns) => Math.max(time_ns - view.start_ns, 0) * px_per_ns,
    (lane) => rows.topOf(rowOfLane[lane] ?? 0),
  );
  const isInSight = (lane: number) => {
    const row = rowOfLane[lane] ?? NONE;
    return row >= firstRow && row < endRow;
  };
  const isInView = (time_ns: number) => time_ns >= view.start_ns && time_ns < view.end_ns;
  const offer = (arrow: Arrow) => {
    const [from, to] = [rowOfLane[arrow.from] ?? NONE, rowOfLane[arrow.to] ?? NONE];
    if (from === NONE || to === NONE || Math.max(arrow.send_ns, arrow.receive_ns) < view.start_ns)
      return;
    const isLong = (arrow.receive_ns - arrow.send_ns) * px_per_ns > 2 * HEAD_PX && row_px >= 1;
    if (isLong || Math.abs(to - from) * row_px >= SHORTEST_RISE_PX) bundler.add(arrow);
  };
  // Each end of a message has it, and exactly one of them must offer it.
  const offerOnce = (arrow: Arrow, isReceive: boolean) => {
    const showsSend = isInSight(arrow.from) && isInView(arrow.send_ns);
    const showsReceive = isInSight(arrow.to) && isInView(arrow.receive_ns);
    const crosses = arrow.send_ns < view.start_ns && arrow.receive_ns >= view.end_ns;
    const hasSendTile = () =>
      isInSight(arrow.from) &&
      pieces.some(({ tile: { place } }) => {
        const holdsLane =
          arrow.from >= place.firstLane && arrow.from < place.firstLane + place.laneCount;
        return holdsLane && place.start_ns <= arrow.send_ns;
      });
    if (
      isReceive ? !showsSend && (showsReceive || (crosses && !hasSendTile())) : showsSend || crosses
    )
      offer(arrow);
  };

  for (const { tile, start_ns, end_ns } of pieces)
    if (tile instanceof MixTile) {
      for (const bundle of tile.bundles)
        if (bundle.send_ns >= start_ns && bundle.send_ns < end_ns)
          if (isInSight(bundle.from) || isInSight(bundle.to)) offer(bundle);
    } else {
      for (const lane of lanesOf(tile.place))
        if (isInSight(lane)) tile.eachMessage(lane, offerOnce);
    }
  return bundler.arrows.map((arrow) => strokeOf(timeline, view, width_px, arrow));
}

export function drawStroke(
  context: CanvasRenderingContext2D,
  stroke: Stroke,
  width_px: number,
): void {
  const [[x0, y0], [x1, y1]] = [stroke.from, stroke.to];
  const angle = Math.atan2(y1 - y0, x1 - x0);
  const head_px = Math.min(HEAD_PX + width_px, Math.hypot(x1 - x0, y1 - y0) / 2);
  const back = (turn: number, length_px: number): [number, number] => [
    x1 - length_px * Math.cos(angle + turn),
    y1 - length_px * Math.sin(angle + turn),
  ];
  context.lineWidth = width_px;
  context.beginPath();
  context.moveTo(x0, y0);
  context.lineTo(...back(0, 0.8 * head_px));
  context.stroke();
  context.beginPath();
  context.moveTo(x1, y1);
  context.lineTo(...back(0.4, head_px));
  context.lineTo(...back(-0.4, head_px));
  context.fill();
}

/** A bundle is wider the more it holds, against the fullest. */
export function drawStrokes(
  context: CanvasRenderingContext2D,
  timeline: Timeline,
  strokes: Stroke[],
): void {
  const most = strokes.reduce((count, stroke) => Math.max(count, stroke.arrow.count), 2);
  context.strokeStyle = context.fillStyle = toCss(timeline.categories.messages.colour);
  for (const stroke of strokes) {
    const { count } = stroke.arrow;
    context.globalAlpha = count > 1 ? 0.55 : 0.8;
    drawStroke(context, stroke, count > 1 ? 1 + Math.sqrt(count / most) : 1);
  }
  context.globalAlpha = 1;
}

export function arrowNear(strokes: Stroke[], x: number, y: number): Arrow | undefined {
  let [nearest, least_px]: [Arrow | undefined, number] = [undefined, NEAR_PX];
  for (const { arrow, from, to } of strokes) {
    const [run, rise] = [to[0] - from[0], to[1] - from[1]];
    const along = ((x - from[0]) * run + (y - from[1]) * rise) / (run ** 2 + rise ** 2 || 1);
    const share = Math.max(0, Math.min(along, 1));
    const distance_px = Math.hypot(from[0] + share * run - x, from[1] + share * rise - y);
    if (distance_px <= least_px) [nearest, least_px] = [arrow, distance_px];
  }
  return nearest;
}
