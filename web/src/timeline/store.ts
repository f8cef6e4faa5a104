/** The trees of tiles, and those that are in memory. */
import { BAND_LANES, type TimelineData } from "./data";
import type { TileSource } from "./sources";
import { EventTile, MixTile, type Place, type Tile } from "./tile";

/** Each takes up to about 150 kB. */
const USUAL_TILES_KEPT = 1024;

function plant({ shape, lanes, first_ns, root_shift }: TimelineData): Place[] {
  let next = 0;
  const grow = (firstLane: number, start_ns: number, length_ns: number, parent?: Place): Place => {
    const [index, half_ns] = [next++, length_ns / 2];
    const laneCount = Math.min(lanes.length - firstLane, BAND_LANES);
    const [end_ns, isEmpty] = [start_ns + length_ns, shape[index] === "0"];
    const place: Place = { index, start_ns, end_ns, firstLane, laneCount, isEmpty, parent };
    if (shape[index] === "m")
      place.halves = [
        grow(firstLane, start_ns, half_ns, place),
        grow(firstLane, start_ns + half_ns, half_ns, place),
      ];
    return place;
  };
  const bands = Math.ceil(lanes.length / BAND_LANES);
  return Array.from({ length: bands }, (_, it) => grow(it * BAND_LANES, first_ns, 2 ** root_shift));
}

export class TileStore {
  /** One for each band of lanes. */
  readonly roots: Place[];
  /** The one that was used last comes last. */
  private readonly kept = new Map<number, Tile>();
  private readonly coming = new Map<number, Promise<Tile>>();
  private mostKept = USUAL_TILES_KEPT;

  constructor(
    data: TimelineData,
    private readonly source: TileSource,
  ) {
    this.roots = plant(data);
  }

  /** Whether the page can have the tile at all. */
  has(place: Place): boolean {
    return place.isEmpty || this.source.has(place.index);
  }

  /** The halves of a mix, unless they did not fit in the page. */
  halvesOf({ halves }: Place): [Place, Place] | undefined {
    return halves?.every((half) => this.has(half)) ? halves : undefined;
  }

  /** Whether every event is at hand. */
  isWhole(places = this.roots): boolean {
    return places.every((place) => this.has(place) && this.isWhole(place.halves ?? []));
  }

  /** So that the tiles of one picture never push each other out. */
  makeRoom(tiles: number): void {
    this.mostKept = Math.max(USUAL_TILES_KEPT, 2 * tiles);
  }

  peek({ index }: Place): Tile | undefined {
    const tile = this.kept.get(index);
    if (tile) {
      this.kept.delete(index);
      this.kept.set(index, tile);
    }
    return tile;
  }

  load(place: Place): Promise<Tile> {
    const known = place.isEmpty ? new EventTile(place, new Uint8Array()) : this.peek(place);
    if (known) return Promise.resolve(known);
    const tile = this.coming.get(place.index) ?? this.read(place);
    this.coming.set(place.index, tile);
    return tile;
  }

  private async read(place: Place): Promise<Tile> {
    const bytes = await this.source
      .read(place.index)
      .finally(() => this.coming.delete(place.index));
    const tile = new (place.halves ? MixTile : EventTile)(place, bytes);
    this.kept.set(place.index, tile);
    for (const oldest of this.kept.keys()) {
      if (this.kept.size <= this.mostKept) break;
      this.kept.delete(oldest);
    }
    return tile;
  }
}
