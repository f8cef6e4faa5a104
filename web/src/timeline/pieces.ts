/** Chooses the tiles of a picture: the coarsest whose cells are as fine as its pixels. A tile holds
 * a bounded amount, so the cost of a picture follows its size, and not the trace's. */
import { bandOf, overlap_ns, TILE_CELLS, type Stretch } from "./data";
import type { Place, Tile } from "./tile";
import type { Timeline } from "./timeline";

const FINEST_CELL_PX = 1.5;
/** Where rows share pixels, the cells grow wider, to stay under twice this many. */
const USUAL_CELLS = 200_000;

/** The part of a tile that is in a picture. */
export interface Piece extends Stretch {
  tile: Tile;
}

export interface Choice {
  /** By band, in order of time. A coarser tile stands in for one that is missing. */
  pieces: Map<number, Piece[]>;
  missing: Place[];
  /** Whether finer tiles were wanted than the page has. */
  isCoarse: boolean;
}

export function choosePieces(
  { rows, store }: Timeline,
  view: Stretch,
  width_px: number,
  fineness = 1,
): Choice {
  const lanes = rows.list.slice(...rows.inSight).flatMap((row) => row.lanes);
  const cell_px = Math.max(FINEST_CELL_PX, (lanes.length * width_px) / USUAL_CELLS);
  const longest_ns = (TILE_CELLS * cell_px * (view.end_ns - view.start_ns)) / width_px / fineness;
  const choice: Choice = { pieces: new Map(), missing: [], isCoarse: false };
  let tileCount = 0;

  const add = (place: Place, pieces: Piece[], standIn?: Tile) => {
    if (place.isEmpty || overlap_ns(place, view) <= 0) return;
    const own = store.peek(place);
    const isTooCoarse = place.halves !== undefined && place.end_ns - place.start_ns > longest_ns;
    const halves = isTooCoarse ? store.halvesOf(place) : undefined;
    const tile = own ?? standIn;
    tileCount++;
    for (const half of halves ?? []) add(half, pieces, tile);
    if (halves) return;
    choice.isCoarse ||= isTooCoarse || !store.has(place);
    if (!own && store.has(place)) choice.missing.push(place);
    const start_ns = Math.max(place.start_ns, view.start_ns);
    if (tile) pieces.push({ tile, start_ns, end_ns: Math.min(place.end_ns, view.end_ns) });
  };
  for (const band of new Set(lanes.map(bandOf))) {
    const [root, pieces] = [store.roots[band], []];
    choice.pieces.set(band, pieces);
    if (root) add(root, pieces);
  }
  store.makeRoom(tileCount);
  return choice;
}
