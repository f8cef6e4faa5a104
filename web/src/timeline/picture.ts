/** One picture of the timeline: drawing it, and finding what lies at a point of it. */
import { arrowNear, drawStrokes, gatherStrokes, type Stroke } from "./arrows";
import { themeColour } from "./colours";
import { bandOf, overlap_ns, type Stretch } from "./data";
import type { Choice, Piece } from "./pieces";
import type { Raster } from "./raster";
import type { Row } from "./rows";
import { EventTile, MixTile } from "./tile";
import type { SpanThing, Thing, Timeline } from "./timeline";
import {
  addMark,
  addSegment,
  drawTrimmings,
  EDGED_PX,
  INSTANT_PX,
  type Segment,
  type Trimmings,
} from "./trimmings";

/** With this much room for each of a lane's spans, even the shortest gets a whole pixel. */
const SPARSE_PX = 8;
/** For a span without length, which a coarse clock gives. */
const LEAST_PX = 1e-4;
const NEAR_PX = 2;
/** Of the segments in one pixel. */
const MOST_TOLD_APART = 5;

/** Where a lane's drawing goes. A row that is too low or too crowded has no segments. */
interface Sink {
  raster: Raster;
  trimmings: Trimmings;
  segments: Segment[] | null;
}

export class Picture {
  private strokes: Stroke[] = [];
  private readonly px_per_ns: number;

  constructor(
    private readonly timeline: Timeline,
    readonly view: Stretch,
    readonly width_px: number,
    private readonly choice: Choice,
  ) {
    this.px_per_ns = width_px / (view.end_ns - view.start_ns);
  }

  /** Stops at the picture's edges. */
  x(time_ns: number): number {
    return Math.max(0, Math.min((time_ns - this.view.start_ns) * this.px_per_ns, this.width_px));
  }

  private piecesOf(lane: number): Piece[] {
    return this.choice.pieces.get(bandOf(lane)) ?? [];
  }

  /** `copyRaster` puts the finished raster on the context. */
  draw(context: CanvasRenderingContext2D, raster: Raster, copyRaster: () => void): void {
    const { rows, scene, categories } = this.timeline;
    const [first, end] = rows.inSight;
    const together = Math.max(Math.round(1 / rows.row_px), 1);
    const height = Math.max(rows.row_px, 1) - rows.gap_px;
    const trimmed: [top: number, Trimmings][] = [];

    raster.clear(themeColour(scene.palette.value, "track"));
    for (let index = first; index < end; index += together) {
      const group = rows.list.slice(index, index + together);
      const top = Math.round(rows.topOf(index));
      const trimmings: Trimmings = { instants: new Map(), segments: [], marked: [] };
      for (const row of group) this.addRow(raster, row, trimmings);
      raster.finishRow(
        top,
        height,
        group.reduce((sum, row) => sum + row.processes.length, 0),
      );
      trimmed.push([top, trimmings]);
    }
    copyRaster();
    for (const [top, trimmings] of trimmed)
      drawTrimmings(context, scene.palette.value, top, height, trimmings);
    if (!categories.messages.isShown) return;
    const pieces = [...this.choice.pieces.values()].flat();
    this.strokes = gatherStrokes(this.timeline, pieces, this.view, this.width_px);
    drawStrokes(context, this.timeline, this.strokes);
  }

  private addRow(raster: Raster, row: Row, trimmings: Trimmings): void {
    const isEdged = row.processes.length === 1 && this.timeline.rows.row_px >= EDGED_PX;
    for (const lane of row.lanes) {
      const segments: Segment[] = [];
      const sink = { raster, trimmings, segments: isEdged ? segments : null };
      const isSparse = this.isSparse(lane);
      for (const piece of this.piecesOf(lane))
        if (piece.tile instanceof MixTile) this.addMix(sink, piece.tile, piece, lane);
        else this.addEvents(sink, piece.tile, piece, lane, isSparse);
      // Lanes that overlap are stacked, and the first one's names take the place.
      const isClear = ({ left, right }: Segment) =>
        !trimmings.segments.some((it) => Math.min(it.right, right) - Math.max(it.left, left) > 1);
      trimmings.segments.push(...segments.filter(isClear));
    }
  }

  /** Throughout the picture, or the same work would look different from one tile to the next. */
  private isSparse(lane: number): boolean {
    return this.piecesOf(lane).every(({ tile }) => {
      const room_px = (tile.place.end_ns - tile.place.start_ns) * this.px_per_ns;
      return tile instanceof EventTile && tile.crowding(lane) * SPARSE_PX < room_px;
    });
  }

  private addInstant(kind: number, x: number, { instants }: Trimmings): void {
    const category = this.timeline.categories.ofKind(kind);
    if (category.isShown) instants.set(Math.round(x / NEAR_PX) * NEAR_PX, category);
  }

  private addMix({ raster, trimmings }: Sink, tile: MixTile, piece: Piece, lane: number): void {
    const { looks } = this.timeline.categories;
    const origin = (tile.place.start_ns - this.view.start_ns) * this.px_per_ns;
    const cell_px = tile.cell_ns * this.px_per_ns;
    const [leftmost, rightmost] = [this.x(piece.start_ns), this.x(piece.end_ns)];
    tile.eachCell(lane, ...tile.cellsIn(piece), (cell, kind, share) => {
      const left = Math.max(origin + cell * cell_px, leftmost);
      const right = Math.min(origin + (cell + 1) * cell_px, rightmost);
      const look = looks[kind];
      if (share === 0) this.addInstant(kind, (left + right) / 2, trimmings);
      else if (look) raster.add(look, left, right, share);
    });
  }

  private addEvents(
    { raster, trimmings, segments }: Sink,
    tile: EventTile,
    piece: Piece,
    lane: number,
    isSparse: boolean,
  ): void {
    const { categories, scene, data } = this.timeline;
    const marksFiles = scene.marks.value.files.length > 0 && Boolean(data.lanes[lane]?.[1]);
    const details = marksFiles ? tile.details(lane) : [];

    tile.eachSegment(lane, piece, (kind, start_ns, end_ns, index) => {
      const look = categories.looks[kind];
      const left = this.x(start_ns);
      const right = this.x(end_ns);
      if (start_ns === end_ns && categories.ofKind(kind).given.type === "instant") {
        this.addInstant(kind, left, trimmings);
        return;
      }
      if (!look) return;
      const column = Math.min(Math.floor(left), this.width_px - 1);
      if (right - left >= 1) raster.add(look, left, right, 1);
      else if (isSparse) raster.add(look, column, column + 1, 1);
      else
        raster.add(
          look,
          Math.min(left, this.width_px - LEAST_PX),
          Math.max(right, Math.min(left + LEAST_PX, this.width_px)),
          1,
        );
      if (segments) addSegment(segments, { left, right, look }, start_ns === tile.place.start_ns);
      if (marksFiles && scene.marksFile(details[index]?.text ?? ""))
        addMark(trimmings, left, right);
    });
  }

  /** An arrow if one is near, or else what the row did there. */
  thingAt(x: number, y: number, withArrows: boolean): Thing | null {
    const arrow = withArrows ? arrowNear(this.strokes, x, y) : undefined;
    if (arrow) return { ...arrow, type: "arrow" };
    const row = this.timeline.rows.list[this.timeline.rows.rowAt(y)];
    const time_ns = this.view.start_ns + x / this.px_per_ns;
    const tileOf = (lane: number) =>
      this.piecesOf(lane).find((it) => it.start_ns <= time_ns && time_ns <= it.end_ns)?.tile;
    if (!row) return null;
    const mix = row.lanes.map(tileOf).find((tile) => tile instanceof MixTile);
    const pixel = { start_ns: time_ns, end_ns: time_ns + 1 / this.px_per_ns };
    const isCrowded = (lane: number) => {
      const tile = tileOf(lane);
      let segments = 0;
      if (tile instanceof EventTile) tile.eachSegment(lane, pixel, () => segments++);
      return segments > MOST_TOLD_APART;
    };
    if (!mix && row.processes.length === 1 && !row.lanes.some(isCrowded)) {
      const spans = row.lanes.flatMap((lane) => {
        const tile = tileOf(lane);
        return (tile instanceof EventTile && this.spanAt(tile, lane, time_ns)) || [];
      });
      return spans.sort((a, b) => a.end_ns - a.start_ns - (b.end_ns - b.start_ns))[0] ?? null;
    }
    return this.mixIn(row, mix ? mix.cell(mix.cellsIn(pixel)[0]) : pixel);
  }

  /** The shortest that is there. One that is too narrow to hit counts from a little way off. */
  private spanAt(tile: EventTile, lane: number, time_ns: number): SpanThing | undefined {
    const { categories } = this.timeline;
    const found: Omit<SpanThing, "details">[] = [];
    tile.eachSpan(lane, (kind, start_ns, end_ns, index) => {
      const reach_px =
        start_ns === end_ns ? INSTANT_PX : NEAR_PX - ((end_ns - start_ns) * this.px_per_ns) / 2;
      const distance_px = Math.max(start_ns - time_ns, time_ns - end_ns) * this.px_per_ns;
      if (distance_px <= Math.max(reach_px, 0) && categories.ofKind(kind).isShown)
        found.push({ type: "span", lane, kind, start_ns, end_ns, index });
    });
    const [best] = found.reverse().sort((a, b) => a.end_ns - a.start_ns - (b.end_ns - b.start_ns));
    const details = best && tile.details(lane)[best.index];
    return details && { ...best, details };
  }

  private mixIn({ lanes, processes }: Row, stretch: Stretch): Thing | null {
    const shares = new Map<number, number>();
    const length_ns = (stretch.end_ns - stretch.start_ns) * processes.length;
    const add = (kind: number, time_ns: number) => {
      const id = this.timeline.categories.looks[kind]?.id;
      if (id) shares.set(id, (shares.get(id) ?? 0) + time_ns / length_ns);
    };
    for (const lane of lanes)
      for (const { tile } of this.piecesOf(lane).filter((it) => overlap_ns(it, stretch) > 0))
        if (tile instanceof MixTile)
          tile.eachCell(lane, ...tile.cellsIn(stretch), (cell, kind, share) =>
            add(kind, share * overlap_ns(tile.cell(cell), stretch)),
          );
        else
          tile.eachSegment(lane, stretch, (kind, start_ns, end_ns) => add(kind, end_ns - start_ns));
    return shares.size > 0 ? { type: "mix", lanes, shares, ...stretch } : null;
  }
}
