/** Turns shares of time into pixels, a row at a time. What shares a column of pixels is stacked in
 * it, or blended where the row is too low for that. The states around it are stripes on top. */
import type { Look } from "./categories";
import type { Rgb } from "./colours";

const LOWEST_STACKED_PX = 5;
/** Something rare still takes two pixels of its column, or this much of a low row's colour. */
const FAINTEST_SHARE = 0.25;
const MOST_STRIPED_SHARE = 0.45;
const HATCH_PERIOD_PX = 5;
const HATCH_LIGHTNESS = 0.55;

interface Layer {
  look: Look;
  /** For each column. */
  shares: Float32Array;
}

export class Raster {
  readonly image: ImageData;
  private readonly pixels: Uint32Array;
  private readonly layers: Layer[] = [];
  private readonly sharesById: (Float32Array | undefined)[] = [];
  private readonly spare: Float32Array[] = [];
  /** Red, green and blue, less the track's, and then the sum of the shares: for each column. */
  private readonly sums: Float32Array;
  private track: Rgb = [0, 0, 0];

  constructor(
    readonly width: number,
    readonly height: number,
  ) {
    this.image = new ImageData(width, height);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.sums = new Float32Array(4 * width);
  }

  /** `track` is the colour of time in which nothing was traced. */
  clear(track: Rgb): void {
    this.track = track;
    this.pixels.fill(0);
  }

  /** Both edges must lie within the picture. */
  add(look: Look, left: number, right: number, share: number): void {
    const shares = this.sharesById[look.id] ?? this.openLayer(look);
    for (let x = Math.floor(left); x < right; x++)
      shares[x] = (shares[x] ?? 0) + share * (Math.min(x + 1, right) - Math.max(x, left));
  }

  private openLayer(look: Look): Float32Array {
    const shares = this.spare.pop() ?? new Float32Array(this.width);
    this.layers.push({ look, shares });
    return (this.sharesById[look.id] = shares);
  }

  /** Paints what was added since the last row, as the mean of that many processes. */
  finishRow(top: number, height: number, processes: number): void {
    this.sumUp();
    if (height < LOWEST_STACKED_PX || this.layers.length === 0) this.blend(top, height, processes);
    else this.stack(top, height, processes);
    for (const { look, shares } of this.layers.splice(0)) {
      this.sharesById[look.id] = undefined;
      this.spare.push(shares.fill(0));
    }
  }

  private sumUp(): void {
    const { sums, track, width } = this;
    sums.fill(0);
    for (const { look, shares } of this.layers) {
      const { colour } = look.category;
      const [red, green, blue] = [colour[0] - track[0], colour[1] - track[1], colour[2] - track[2]];
      for (let x = 0, at = 0; x < width; x++, at += 4) {
        const share = shares[x] ?? 0;
        if (share === 0) continue;
        sums[at] = (sums[at] ?? 0) + share * red;
        sums[at + 1] = (sums[at + 1] ?? 0) + share * green;
        sums[at + 2] = (sums[at + 2] ?? 0) + share * blue;
        sums[at + 3] = (sums[at + 3] ?? 0) + share;
      }
    }
  }

  /** Threads that overlap share their process's row, so the sum never passes 1. */
  private scaleAt(x: number, processes: number, faintest: number): number {
    const total = this.sums[4 * x + 3] ?? 0;
    return total > 0 ? Math.min(Math.max(total / processes, faintest), 1) / total : 0;
  }

  private pixelOf(sums: Float32Array, at: number, scale: number): number {
    const { track } = this;
    const red = track[0] + scale * (sums[at] ?? 0) + 0.5;
    const green = track[1] + scale * (sums[at + 1] ?? 0) + 0.5;
    const blue = track[2] + scale * (sums[at + 2] ?? 0) + 0.5;
    return 0xff000000 | (blue << 16) | (green << 8) | red; // as little-endian machines store it
  }

  private blend(top: number, height: number, processes: number): void {
    const { pixels, width } = this;
    const [first, end] = [Math.max(top, 0), Math.min(top + height, this.height)];
    if (first >= end) return;
    for (let x = 0; x < width; x++)
      pixels[first * width + x] = this.pixelOf(
        this.sums,
        4 * x,
        this.scaleAt(x, processes, FAINTEST_SHARE),
      );
    for (let y = first + 1; y < end; y++)
      pixels.copyWithin(y * width, first * width, (first + 1) * width);
  }

  private stack(top: number, height: number, processes: number): void {
    const { layers, pixels, width } = this;
    const stripe_px = height >= 24 ? 4 : height >= 12 ? 3 : 2;
    const depth = layers.reduce((most, it) => Math.max(most, it.look.nesting.length - 1), 0);
    const stripes = Math.min(depth, Math.floor((MOST_STRIPED_SHARE * height) / stripe_px));
    const body_px = height - stripes * stripe_px;
    const faintest = Math.min(2 / body_px, FAINTEST_SHARE);
    const [first, end] = [Math.max(-top, 0), Math.min(height, this.height - top)];
    const column = new Float32Array(3 * height);
    layers.sort((a, b) => a.look.order - b.look.order);

    for (let x = 0; x < width; x++) {
      const scale = this.scaleAt(x, processes, faintest);
      let floor = height;
      column.fill(0);
      for (const { look, shares } of layers) {
        const share = scale * (shares[x] ?? 0);
        if (share === 0) continue;
        for (let level = 0; level < stripes; level++) {
          const { colour } = look.nesting[level] ?? look.category;
          for (let y = level * stripe_px; y < (level + 1) * stripe_px; y++)
            this.tint(column, y, colour, share, 0);
        }
        const ceiling = Math.max(floor - share * body_px, 0);
        const isHatched = look.category.given.type === "wait";
        for (let y = Math.floor(ceiling); y < floor; y++) {
          const lightness = isHatched && (x + y) % HATCH_PERIOD_PX < 2 ? HATCH_LIGHTNESS : 0;
          const cover = Math.min(y + 1, floor) - Math.max(y, ceiling);
          this.tint(column, y, look.category.colour, cover, lightness);
        }
        floor = ceiling;
      }
      for (let y = first; y < end; y++)
        pixels[(top + y) * width + x] = this.pixelOf(column, 3 * y, 1);
    }
  }

  private tint(
    column: Float32Array,
    y: number,
    colour: Rgb,
    cover: number,
    lightness: number,
  ): void {
    for (let part = 0; part < 3; part++) {
      const own = colour[part] ?? 0;
      const change = own + (255 - own) * lightness - (this.track[part] ?? 0);
      column[3 * y + part] = (column[3 * y + part] ?? 0) + cover * change;
    }
  }
}
