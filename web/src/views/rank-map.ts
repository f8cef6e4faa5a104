import type { RankRow } from "../data/mpi";
import { el, type Child } from "../ui/dom";
import { count, duration, number, quantity } from "../ui/units";
import { classLegend, RowMap } from "./row-map";
import type { Marks, Scene } from "./scene";

/** The lowest percentage of each class. */
const BOUNDS = [90, 70, 50, 30, 10, 0];

/** The share of its time that each rank spent inside MPI. It needs no trace. */
export function rankMapView(scene: Scene): Child {
  const heat = scene.data.rank_maps?.heat;
  if (!heat?.rows.some((row) => row.percents.some(Boolean))) return null;
  const hasLaunches = new Set(heat.rows.map((row) => row.launch)).size > 1;
  const nameOf = ({ rank, last_rank, launch }: RankRow) =>
    (last_rank > rank ? `Ranks ${rank}–${last_rank}` : `Rank ${rank}`) +
    (hasLaunches ? `, launch ${launch}` : "");
  const map = new RowMap(scene, {
    id: "heat-mpi",
    title: "Time in MPI by rank",
    grid: heat,
    rows: heat.rows.map((row) => ({
      label: `rank ${row.rank}`,
      name: nameOf(row),
      values: row.percents,
      isMarked: ({ ranks }: Marks) => ranks.some((it) => it >= row.rank && it <= row.last_rank),
    })),
    classOf: (value) => BOUNDS.findIndex((bound) => value >= bound),
    combine: "mean",
    format: (value) => quantity(value, "%"),
  });
  const each = Math.max(...heat.rows.map((row) => row.count));
  const shown = heat.rows.reduce((sum, row) => sum + row.count, 0);
  const sentences = [
    each > 1 && `Each row is the mean of ${count(each, "rank")}.`,
    hasLaunches && "The launches follow each other from the top.",
    shown < heat.ranks && `It holds the first ${number(shown)} of ${number(heat.ranks)} ranks.`,
  ].filter(Boolean);
  const classes = BOUNDS.map((bound) => (bound ? `from ${bound}%` : "under 10%"));
  const remarks = el(
    "div",
    "heat-remarks",
    classLegend(`Of each ${duration(heat.step_s)}:`, "starting or ending", classes),
    sentences.length > 0 && el("p", "footnote", sentences.join(" ")),
  );
  const section = el("section", "group", el("h3", "", "Who was in MPI"), map.element, remarks);
  section.id = "rank-map";
  return section;
}
