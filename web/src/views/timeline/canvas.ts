/** Keeps the timeline's picture up with the view, and fetches the tiles that it needs. */
import { drawStroke, strokeOf } from "../../timeline/arrows";
import { NONE, stretchOf } from "../../timeline/data";
import { Picture } from "../../timeline/picture";
import { choosePieces, type Choice } from "../../timeline/pieces";
import { Raster } from "../../timeline/raster";
import { laneOfThing, type Timeline } from "../../timeline/timeline";
import { el } from "../../ui/dom";
import { Signal } from "../../ui/signal";

/** Tiles that come sooner than this spare the drawing of a coarser picture before them. */
const PATIENCE_MS = 80;
/** After this long without a change, the tiles of the next zoom are fetched ahead. */
const IDLE_MS = 80;

export class TimelineCanvas {
  readonly element = el("canvas", "");
  picture: Picture | null = null;
  /** Whether the picture has less detail than it could show, since the page has no more. */
  readonly isCoarse = new Signal(false);
  /** Whether a better picture is on its way. */
  readonly isBusy = new Signal(true);
  private readonly sheet = el("canvas", "");
  private raster: Raster | null = null;
  private width_px = 0;
  private isPlanned = false;
  /** Whether the picture is of an earlier state. */
  private isStale = true;
  private staleSince_ms = 0;
  private isFetching = false;
  private idleTimer: number | undefined;

  constructor(private readonly timeline: Timeline) {
    const { scene, rows, categories, selected } = timeline;
    const signals = [
      scene.axis.view,
      scene.marks,
      rows.layout,
      rows.scroll_px,
      rows.chosen,
      categories.changed,
      selected,
    ];
    for (const signal of signals) signal.watch(() => this.invalidate());
    // Paper does not wait for the next frame.
    scene.palette.watch(() => this.draw(this.choose()));
  }

  resize(width_px: number): void {
    if (width_px === this.width_px) return;
    this.width_px = width_px;
    this.invalidate();
  }

  private invalidate(): void {
    if (!this.isStale) this.staleSince_ms = performance.now();
    clearTimeout(this.idleTimer);
    this.isStale = true;
    this.isBusy.set(true);
    this.plan();
  }

  /** After whatever else the same event changes. */
  private plan(): void {
    if (this.isPlanned) return;
    this.isPlanned = true;
    queueMicrotask(() => {
      this.fetch(this.choose());
      requestAnimationFrame(() => this.update());
    });
  }

  private choose(): Choice {
    return choosePieces(
      this.timeline,
      stretchOf(this.timeline.scene.axis.view.value),
      this.width_px,
    );
  }

  /** One lot at a time, or a quick zoom would queue up the tiles of every view on its way. */
  private fetch({ missing }: Choice): void {
    if (this.isFetching || missing.length === 0 || this.width_px === 0) return;
    const { store, failure, fail } = this.timeline;
    this.isFetching = true;
    void Promise.all(missing.map((place) => store.load(place)))
      .then(() => failure.set(null), fail)
      .then(() => {
        this.isFetching = false;
        if (failure.value === null) this.plan();
        else this.draw(this.choose());
      });
  }

  private update(): void {
    const choice = this.choose();
    const isWhole = choice.missing.length === 0;
    this.isPlanned = false;
    this.fetch(choice);
    if (isWhole || (this.isStale && performance.now() - this.staleSince_ms > PATIENCE_MS))
      this.draw(choice);
    else if (this.isStale) this.plan();
  }

  private draw(choice: Choice): void {
    const { element, sheet, timeline, width_px } = this;
    const height_px = timeline.rows.view_px;
    const context = element.getContext("2d");
    if (!context || width_px === 0) return;
    if (this.raster?.width !== width_px || this.raster.height !== Math.max(height_px, 1)) {
      this.raster = new Raster(width_px, Math.max(height_px, 1));
      [sheet.width, sheet.height] = [width_px, this.raster.height];
    }
    const { raster } = this;
    element.width = Math.round(width_px * devicePixelRatio);
    element.height = Math.round(height_px * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingEnabled = false;
    this.picture = new Picture(
      timeline,
      stretchOf(timeline.scene.axis.view.value),
      width_px,
      choice,
    );
    this.picture.draw(context, raster, () => {
      sheet.getContext("2d")?.putImageData(raster.image, 0, 0);
      context.drawImage(sheet, 0, 0);
    });
    this.drawNodeEdges(context);
    this.drawSelection(context, this.picture);
    this.isStale = false;
    this.isCoarse.set(choice.isCoarse);
    this.isBusy.set(choice.missing.length > 0 && timeline.failure.value === null);
    clearTimeout(this.idleTimer);
    if (choice.missing.length === 0) this.idleTimer = setTimeout(() => this.fetchAhead(), IDLE_MS);
  }

  /** Those twice as fine as the picture's serve a zoom to any place. A failure can wait until they are
   * needed. */
  private fetchAhead(): void {
    const { scene, store } = this.timeline;
    const { missing } = choosePieces(
      this.timeline,
      stretchOf(scene.axis.view.value),
      this.width_px,
      2,
    );
    void Promise.allSettled(missing.map((place) => store.load(place)));
  }

  private drawNodeEdges(context: CanvasRenderingContext2D): void {
    const { rows, scene } = this.timeline;
    const [first, end] = rows.inSight;
    if (rows.gap_px === 0) return; // a line would hide a rank
    context.fillStyle = scene.palette.value("muted");
    for (let index = first + 1; index < end; index++) {
      const top_px = Math.round(rows.topOf(index));
      if (rows.list[index]?.node === rows.list[index - 1]?.node) continue;
      context.fillRect(0, top_px - 1, this.width_px, 1);
    }
  }

  private drawSelection(context: CanvasRenderingContext2D, picture: Picture): void {
    const { rows, scene, selected } = this.timeline;
    const thing = selected.value;
    const row = thing ? (rows.rowOfLane[laneOfThing(thing)] ?? NONE) : NONE;
    if (!thing || row === NONE || (thing.type === "arrow" && !rows.isShown(thing.to))) return;
    // The halo sets it off from any colour under it.
    for (const [colour, line_px] of [
      ["card", 4],
      ["ink", 2],
    ] as const) {
      context.strokeStyle = context.fillStyle = scene.palette.value(colour);
      context.lineWidth = line_px;
      if (thing.type === "arrow") {
        drawStroke(
          context,
          strokeOf(this.timeline, picture.view, this.width_px, thing),
          line_px + 0.5,
        );
      } else if (thing.end_ns >= picture.view.start_ns && thing.start_ns <= picture.view.end_ns) {
        const [left, right] = [picture.x(thing.start_ns), picture.x(thing.end_ns)];
        context.strokeRect(
          left - 1,
          rows.topOf(row),
          right - left + 2,
          Math.max(rows.row_px - 2, 2),
        );
      }
    }
  }
}
