/** The tiles of src/report/timeline/mix.c and leaf.c. Lanes are those of the whole trace. */
import { BAND_LANES, TILE_CELLS, type Stretch } from "./data";
import { Reader, unzigzag } from "./reader";

const SHARE_STEPS = 32;
const STEPS_MASK = 0x3f;
const IS_INSTANT = 0x40;
const HAS_MORE = 0x80;
const NO_BYTES = new Uint8Array();

/** A tile's place in its band's tree. */
export interface Place extends Stretch {
  index: number;
  firstLane: number;
  laneCount: number;
  isEmpty: boolean;
  parent?: Place;
  halves?: [Place, Place];
}

/** A message, or a bundle of them with their mean times and the lanes of its busiest pair. */
export interface Arrow {
  from: number;
  to: number;
  send_ns: number;
  receive_ns: number;
  count: number;
  bytes: number;
  /** Known of a single message. */
  tag?: number;
  /** Whether the bundle holds other pairs' messages too. */
  isJoined?: boolean;
}

/** For kind 0, the messages sent and their bytes. For others, the spans begun and exclusive ns. */
export type TotalVisitor = (kind: number, count: number, amount: number) => void;
/** A share of 0 is an instant. */
export type CellVisitor = (cell: number, kind: number, share: number) => void;

/** A reader of each lane's sections, and what follows them. */
function split(place: Place, bytes: Uint8Array, each: number): [Reader[], Uint8Array] {
  const reader = new Reader(bytes);
  const sections = Array.from({ length: place.laneCount * each }, () => {
    const length = reader.number();
    return new Reader(bytes, reader.at, (reader.at += length));
  });
  return [sections, bytes.subarray(reader.at)];
}

function reopen(section: Reader | undefined): Reader {
  return section ? new Reader(section.bytes, section.at, section.end) : new Reader(NO_BYTES);
}

export class MixTile {
  readonly cell_ns: number;
  private readonly sections: Reader[];
  private readonly rest: Uint8Array;
  private knownBundles: Arrow[] | undefined;

  constructor(
    readonly place: Place,
    bytes: Uint8Array,
  ) {
    this.cell_ns = (place.end_ns - place.start_ns) / TILE_CELLS;
    [this.sections, this.rest] = split(place, bytes, 2);
  }

  /** The cells from `first` up to `end`. */
  eachCell(lane: number, first: number, end: number, visit: CellVisitor): void {
    const reader = reopen(this.sections[2 * (lane % BAND_LANES)]);
    for (let cell = 0; cell < end && reader.hasMore;) {
      const head = reader.byte();
      const kind = head && reader.number();
      if (kind && cell >= first)
        visit(cell, kind, head & IS_INSTANT ? 0 : (head & STEPS_MASK) / SHARE_STEPS);
      if (!(head & HAS_MORE)) cell++;
    }
  }

  /** The first cell that a stretch touches, and the one after its last. */
  cellsIn({ start_ns, end_ns }: Stretch): [number, number] {
    const first = Math.max(Math.floor((start_ns - this.place.start_ns) / this.cell_ns), 0);
    return [first, Math.min(Math.ceil((end_ns - this.place.start_ns) / this.cell_ns), TILE_CELLS)];
  }

  cell(index: number): Stretch {
    const start_ns = this.place.start_ns + index * this.cell_ns;
    return { start_ns, end_ns: start_ns + this.cell_ns };
  }

  eachTotal(lane: number, visit: TotalVisitor): void {
    const reader = reopen(this.sections[2 * (lane % BAND_LANES) + 1]);
    while (reader.hasMore) visit(reader.number(), reader.number(), reader.number());
  }

  get bundles(): Arrow[] {
    if (this.knownBundles) return this.knownBundles;
    const reader = new Reader(this.rest);
    const isJoined = reader.number() > 0;
    this.knownBundles = [];
    while (reader.hasMore) {
      const from = this.place.firstLane + reader.number();
      const [to, count, bytes] = [from + reader.signed(), reader.number(), reader.number()];
      const send_ns = this.place.start_ns + reader.signed();
      const receive_ns = send_ns + reader.signed();
      this.knownBundles.push({ from, to, send_ns, receive_ns, count, bytes, isJoined });
    }
    return this.knownBundles;
  }
}

/** What a span has besides its kind and times. NONE (-1) is unknown. */
export interface Details {
  bytes: number;
  site: number;
  /** The process that it waited for. */
  culprit: number;
  offset: number;
  /** Of calls; above 1 for a run of tests that found nothing. */
  count: number;
  /** A path or a payload. */
  text: string;
  isUnfinished: boolean;
}

/** An instant has no length. `index` counts the lane's spans in the tile. */
export type SpanVisitor = (kind: number, start_ns: number, end_ns: number, index: number) => void;
/** The arrow is used again for the next message. */
export type MessageVisitor = (arrow: Arrow, isReceive: boolean) => void;

export class EventTile {
  private readonly sections: Reader[];
  private readonly rest: Uint8Array;
  private texts: string[] | undefined;

  constructor(
    readonly place: Place,
    bytes: Uint8Array,
  ) {
    [this.sections, this.rest] = split(place, bytes, 3);
  }

  private section(lane: number, which: number): Reader {
    return reopen(this.sections[3 * (lane % BAND_LANES) + which]);
  }

  /** About how many spans the lane has: each takes three to nine bytes. */
  crowding(lane: number): number {
    const { at, end } = this.section(lane, 0);
    return (end - at) / 5;
  }

  /** In order of their start, the outer one first. Those that began in earlier tiles lead. */
  eachSpan(lane: number, visit: SpanVisitor): void {
    const reader = this.section(lane, 0);
    for (let index = 0, start_ns = this.place.start_ns; reader.hasMore; index++) {
      const kind = reader.number();
      start_ns += reader.signed();
      visit(kind, start_ns, start_ns + reader.number(), index);
    }
  }

  /** Gives each moment of a stretch to the span that began last among those that are open. A span
   * without length comes as it is. */
  eachSegment(lane: number, { start_ns, end_ns }: Stretch, visit: SpanVisitor): void {
    const last_ns = Math.min(end_ns, this.place.end_ns);
    const [kinds, ends_ns, indexes]: [number[], number[], number[]] = [[], [], []];
    let open = 0;
    let swept_ns = Math.max(start_ns, this.place.start_ns);
    const sweep = (time_ns: number) => {
      for (; open > 0; open--) {
        const top_ns = ends_ns[open - 1] ?? 0;
        const until_ns = Math.min(top_ns, time_ns);
        if (until_ns > swept_ns) {
          visit(kinds[open - 1] ?? 0, swept_ns, until_ns, indexes[open - 1] ?? 0);
          swept_ns = until_ns;
        }
        if (top_ns > time_ns) break;
      }
      swept_ns = Math.max(swept_ns, time_ns);
    };
    this.eachSpan(lane, (kind, from_ns, to_ns, index) => {
      if (from_ns >= last_ns || to_ns < swept_ns) return;
      sweep(from_ns);
      if (to_ns === from_ns) visit(kind, from_ns, to_ns, index);
      kinds[open] = kind;
      indexes[open] = index;
      ends_ns[open++] = to_ns;
    });
    sweep(last_ns);
  }

  /** Of each of the lane's spans. */
  details(lane: number): Details[] {
    const reader = this.section(lane, 1);
    const all: Details[] = [];
    while (reader.hasMore) {
      const present = reader.number();
      const next = (bit: number) => (present & (1 << bit) ? reader.number() : 0);
      all.push({
        bytes: next(0),
        site: next(1) - 1,
        culprit: next(2) - 1,
        offset: next(3) - 1,
        count: next(4) + 1,
        text: this.text(next(5)),
        isUnfinished: next(6) > 0,
      });
    }
    return all;
  }

  private text(number: number): string {
    if (number === 0) return "";
    if (!this.texts) {
      const [reader, decoder] = [new Reader(this.rest), new TextDecoder()];
      this.texts = [];
      while (reader.hasMore) this.texts.push(decoder.decode(reader.counted()));
    }
    return this.texts[number - 1] ?? "";
  }

  /** Those that the lane sent or received within the tile. */
  eachMessage(lane: number, visit: MessageVisitor): void {
    const reader = this.section(lane, 2);
    const arrow: Arrow = { from: 0, to: 0, send_ns: 0, receive_ns: 0, count: 1, bytes: 0, tag: 0 };
    for (let here_ns = this.place.start_ns; reader.hasMore;) {
      here_ns += reader.number();
      const there_ns = here_ns + reader.signed();
      const peerAndEnd = reader.number();
      const isReceive = (peerAndEnd & 1) > 0;
      const peer = lane + unzigzag(peerAndEnd >>> 1);
      arrow.from = isReceive ? peer : lane;
      arrow.to = isReceive ? lane : peer;
      arrow.send_ns = isReceive ? there_ns : here_ns;
      arrow.receive_ns = isReceive ? here_ns : there_ns;
      arrow.bytes = reader.number();
      arrow.tag = reader.signed();
      visit(arrow, isReceive);
    }
  }

  /** Of a stretch, or of the whole tile. A kind can come several times. */
  eachTotal(lane: number, visit: TotalVisitor, stretch: Stretch = this.place): void {
    const first_ns = Math.max(stretch.start_ns, this.place.start_ns);
    const isInside = (time_ns: number) => time_ns >= first_ns && time_ns < stretch.end_ns;
    const details = this.details(lane);
    this.eachSegment(lane, stretch, (kind, start_ns, end_ns) => visit(kind, 0, end_ns - start_ns));
    this.eachSpan(lane, (kind, start_ns, _end_ns, index) => {
      if (isInside(start_ns)) visit(kind, details[index]?.count ?? 1, 0);
    });
    this.eachMessage(lane, (arrow, isReceive) => {
      if (!isReceive && isInside(arrow.send_ns)) visit(0, 1, arrow.bytes);
    });
  }
}

export type Tile = MixTile | EventTile;

export function lanesOf({ firstLane, laneCount }: Place): number[] {
  return Array.from({ length: laneCount }, (_, index) => firstLane + index);
}
