/** Adds up an interval from the few tiles that cover it: whole ones give their totals, and only at
 * its two ends are single events read. */
import { overlap_ns, type Stretch } from "./data";
import {
  EventTile,
  lanesOf,
  type Arrow,
  type MixTile,
  type Place,
  type TotalVisitor,
} from "./tile";
import type { Timeline } from "./timeline";

/** For kind 0, messages and their bytes. For others, the spans begun and their exclusive ns. */
export type Totals = Map<number, { count: number; amount: number }>;

export interface Statistics {
  all: Totals;
  byProcess: Map<number, Totals>;
  /** One for each pair of processes, with a lane of each. */
  pairs: Arrow[];
  /** Whether an end lay where the page has no single events. */
  isEstimate: boolean;
  /** Whether some pairs' messages went to a busier neighbour's. */
  arePairsJoined: boolean;
}

function add(totals: Totals, kind: number, count: number, amount: number): void {
  const total = totals.get(kind);
  if (!total) totals.set(kind, { count, amount });
  else [total.count, total.amount] = [total.count + count, total.amount + amount];
}

/** Times come from the cells. Counts are taken to be spread as the times are. */
function estimate(tile: MixTile, lane: number, stretch: Stretch, visit: TotalVisitor): void {
  const inside: Totals = new Map();
  const whole: Totals = new Map();
  tile.eachCell(lane, 0, Infinity, (cell, kind, share) => {
    const weight = share || 1; // of an instant
    add(whole, kind, 0, weight * tile.cell_ns);
    add(inside, kind, 0, weight * Math.max(overlap_ns(tile.cell(cell), stretch), 0));
  });
  const evenShare = overlap_ns(tile.place, stretch) / (tile.place.end_ns - tile.place.start_ns);
  tile.eachTotal(lane, (kind, count, amount) => {
    const all = whole.get(kind)?.amount;
    const share = all ? (inside.get(kind)?.amount ?? 0) / all : evenShare;
    visit(kind, share * count, share * amount);
  });
}

/** Of the rows that are shown. */
export async function measure(
  { store, rows, data }: Timeline,
  stretch: Stretch,
): Promise<Statistics> {
  const [all, byProcess] = [new Map() as Totals, new Map<number, Totals>()];
  const result: Statistics = {
    all,
    byProcess,
    pairs: [],
    isEstimate: false,
    arePairsJoined: false,
  };
  const pairs = new Map<number, Arrow>();
  const addArrow = (arrow: Arrow) => {
    const isInside = arrow.send_ns >= stretch.start_ns && arrow.send_ns < stretch.end_ns;
    if (!isInside || !rows.isShown(arrow.from)) return;
    const key = rows.processOf(arrow.from) * data.processes.length + rows.processOf(arrow.to);
    const pair = pairs.get(key);
    if (!pair) pairs.set(key, { ...arrow });
    else [pair.count, pair.bytes] = [pair.count + arrow.count, pair.bytes + arrow.bytes];
    result.arePairsJoined ||= arrow.isJoined ?? false;
  };

  const visit = async (place: Place): Promise<void> => {
    const lanes = lanesOf(place).filter((lane) => rows.isShown(lane));
    if (place.isEmpty || lanes.length === 0 || overlap_ns(place, stretch) <= 0) return;
    const isInside =
      place.start_ns >= stretch.start_ns && Math.min(place.end_ns, data.last_ns) <= stretch.end_ns;
    const halves = isInside ? undefined : store.halvesOf(place);
    if (halves) {
      await Promise.all(halves.map(visit));
      return;
    }
    result.isEstimate ||= !store.has(place) || (!isInside && place.halves !== undefined);
    if (!store.has(place)) return;
    const tile = await store.load(place);
    for (const lane of lanes) {
      const own = byProcess.get(rows.processOf(lane)) ?? (new Map() as Totals);
      const tally: TotalVisitor = (kind, count, amount) => add(own, kind, count, amount);
      byProcess.set(rows.processOf(lane), own);
      if (tile instanceof EventTile) {
        tile.eachTotal(lane, tally, isInside ? place : stretch);
        tile.eachMessage(lane, (arrow, isReceive) => isReceive || addArrow(arrow));
      } else if (isInside) tile.eachTotal(lane, tally);
      else estimate(tile, lane, stretch, tally);
    }
    if (!(tile instanceof EventTile)) tile.bundles.forEach(addArrow);
  };
  await Promise.all(store.roots.map(visit));
  for (const own of byProcess.values())
    for (const [kind, { count, amount }] of own) add(all, kind, count, amount);
  result.pairs = [...pairs.values()];
  return result;
}
