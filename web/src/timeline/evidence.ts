/** Finds an event that shows what a finding is about. */
import type { Subject } from "../views/scene";
import type { Category } from "./categories";
import { overlap_ns, stretchOf } from "./data";
import { EventTile, lanesOf, type Details, type Place, type Tile } from "./tile";
import type { SpanThing, Timeline } from "./timeline";

/** An example is worth no longer wait than these take to read. */
const MOST_TILES = 200;

type Test = (category: Category["given"], details?: Details) => boolean;

/** The first whose pattern fits the finding's id holds. */
const TESTS: [id: RegExp, Test][] = [
  [/^mpi-late-sender$/, ({ wait }) => wait === "late_sender"],
  [/^mpi-late-receiver$/, ({ wait }) => wait === "late_receiver"],
  [/^mpi-imbalance$/, ({ type }) => type === "wait"],
  [/^mpi-hang$/, ({ type }, details) => type === "call" && (details?.isUnfinished ?? true)],
  [/^mpi-/, ({ type, family }) => type === "call" && family !== "other"],
  [/^io-metadata$/, ({ type, family }) => type === "file" && family === "meta"],
  [/^io-sync$/, ({ type, family }) => type === "file" && family === "sync"],
  [/^io-reread$/, ({ family }) => family === "read"],
  [/^io-/, ({ type }) => type === "file"],
];

/** Goes down the tiles that have the most time in fitting kinds, and takes the longest event there.
 * It keeps to the files and call sites that the finding names, and is of or for one of its ranks. */
export async function findEvidence(
  timeline: Timeline,
  subject: Subject,
): Promise<SpanThing | null> {
  const { store, categories, data, rows, scene } = timeline;
  const test = TESTS.find(([id]) => id.test(subject.findingId ?? ""))?.[1];
  if (!test) return null;
  const stretch = stretchOf(subject.span);
  const { ranks, files, sites } = scene.marks.value;
  // A site is named as "MPI_Recv at solver.f90:212", or by its call alone.
  const sitesOf = (kind: number) => {
    const call = categories
      .nestingOf(kind)
      .reverse()
      .find((it) => it.given.type === "call");
    return sites.filter((site) => site.split(" ")[0] === call?.given.name);
  };
  const sitesByKind = data.kinds.map((_, kind) => sitesOf(kind));
  const fitting = data.kinds.map((_, kind) => kind > 0 && test(categories.ofKind(kind).given));
  const keepsToSites = fitting.some((fit, kind) => fit && sitesByKind[kind]?.length);
  const fits = fitting.map(
    (fit, kind) => fit && (!keepsToSites || Boolean(sitesByKind[kind]?.length)),
  );
  const isAtSite = (kind: number, { site }: Details) => {
    const name = data.sites[site];
    return (
      !keepsToSites ||
      name === undefined ||
      sitesByKind[kind]?.some((it) => it.endsWith(` ${name}`))
    );
  };
  const isNamed = (process: number) => ranks.includes(data.processes[process]?.[1] ?? NaN);
  let tilesLeft = MOST_TILES;

  const longestIn = (tile: EventTile) => {
    let [best, best_ns]: [SpanThing | null, number] = [null, -1];
    for (const lane of lanesOf(tile.place).filter((it) => rows.isShown(it))) {
      const all = tile.details(lane);
      tile.eachSpan(lane, (kind, start_ns, end_ns, index) => {
        const [details, { given }] = [all[index], categories.ofKind(kind)];
        if (!details || !fits[kind] || !test(given, details) || !isAtSite(kind, details)) return;
        if (given.type === "file" && files.length > 0 && !scene.marksFile(details.text)) return;
        if (ranks.length > 0 && !isNamed(rows.processOf(lane)) && !isNamed(details.culprit)) return;
        const length_ns = overlap_ns({ start_ns, end_ns }, stretch);
        if (length_ns > best_ns)
          [best, best_ns] = [
            { type: "span", lane, kind, start_ns, end_ns, index, details },
            length_ns,
          ];
      });
    }
    return best;
  };
  const weigh = (tile: Tile) => {
    let sum = 0;
    const lanes = lanesOf(tile.place);
    for (const lane of lanes)
      tile.eachTotal(lane, (kind, count, ns) => (sum += fits[kind] ? count + ns : 0));
    const hasNamed = lanes.some((lane) => isNamed(rows.processOf(lane)));
    return {
      tile,
      weight: sum * overlap_ns(tile.place, stretch) * (hasNamed ? data.lanes.length : 1),
    };
  };
  const descend = async (places: Place[]): Promise<SpanThing | null> => {
    const near = places.filter((it) => store.has(it) && overlap_ns(it, stretch) > 0);
    const weighed = (await Promise.all(near.map((place) => store.load(place)))).map(weigh);
    for (const { tile, weight } of weighed.sort((a, b) => b.weight - a.weight)) {
      if (weight === 0 || tilesLeft-- <= 0) break;
      const found =
        tile instanceof EventTile
          ? longestIn(tile)
          : await descend(store.halvesOf(tile.place) ?? []);
      if (found) return found;
    }
    return null;
  };
  return descend(store.roots);
}
