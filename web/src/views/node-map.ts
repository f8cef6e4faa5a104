import { isNegligible, metricTitle, summarise, type Metric } from "../data/charts";
import { el, fill, menu, type Child } from "../ui/dom";
import { quantity } from "../ui/units";
import { classLegend, CLASSES, RowMap, type MapContents } from "./row-map";
import type { Marks, Scene } from "./scene";

/** The classes leave out this share of the values at either end, or one spike would take them all. */
const OUTLYING_SHARE = 0.01;
const MOST_SAMPLED = 20_000;

/** The lowest value of each class but the last, from the highest down, in round and even steps. */
function classBounds(rows: MapContents["rows"], negligible: number): number[] {
  const all = rows.flatMap((row) => row.values.filter((value) => value !== null));
  const stride = Math.ceil(all.length / MOST_SAMPLED);
  const sorted = all.filter((_, index) => index % stride === 0).sort((a, b) => a - b);
  const cut = Math.floor(OUTLYING_SHARE * sorted.length);
  const [low = 0, high = 0] = [sorted[cut], sorted[sorted.length - 1 - cut]];
  // Differences of no weight must not look like large ones.
  const least = Math.max(high - low, 0.05 * Math.abs(high), negligible) / CLASSES || 1;
  const power = 10 ** Math.floor(Math.log10(least));
  const step =
    power * ([10, 8, 6, 5, 4, 3, 2.5, 2, 1.5].find((it) => it * power <= 1.05 * least) ?? 1);
  const highestFirst = Math.ceil(high / step) - CLASSES + 1; // so that no class lies above them all
  const first = Math.max(
    Math.min(Math.floor(low / step) + 1, highestFirst),
    low < 0 ? -Infinity : 1,
  );
  return Array.from({ length: CLASSES - 1 }, (_, index) => (first + CLASSES - 2 - index) * step);
}

function contentsOf({ charts }: Scene, metric: Metric): [MapContents, HTMLElement] {
  const index = charts.metrics.indexOf(metric);
  const nodes = [...charts.nodes].sort((a, b) =>
    a.name.localeCompare(b.name, "en", { numeric: true }),
  );
  const rows = nodes.map(({ name, rows: traces }) => ({
    label: name,
    name,
    values: traces.find((row) => row.metric === index && row.device === null)?.mean ?? [],
    isMarked: (marks: Marks) => marks.nodes.includes(name),
  }));
  const bounds = classBounds(rows, metric.catalogue?.negligible ?? 0);
  const format = (value: number) => quantity(value, metric.unit, 3);
  const contents: MapContents = {
    id: "heat-nodes",
    title: `${metricTitle(metric)} by node`,
    grid: charts,
    rows,
    classOf: (value) => bounds.filter((bound) => value < bound).length,
    combine: "mean",
    format,
  };
  const classes = [
    ...bounds.map((it) => `from ${format(it)}`),
    `under ${format(Math.min(...bounds))}`,
  ];
  return [contents, classLegend("", "no data", classes)];
}

/** The metric in which the marked nodes differ most from the mean of all. */
function mostTelling({ charts, marks }: Scene, metrics: Metric[]): Metric | undefined {
  const marked = charts.nodes.filter((node) => marks.value.nodes.includes(node.name));
  const distance = (metric: Metric) => {
    const rows = marked
      .flatMap((node) => node.rows)
      .filter((row) => charts.metrics[row.metric] === metric);
    const means = rows
      .flatMap((row) => (row.device === null && summarise(row)) || [])
      .map((it) => it.mean);
    const { mean = 0, max = 0 } = summarise(metric) ?? {};
    return Math.max(0, ...means.map((it) => Math.abs(it - mean))) / (Math.abs(max) || 1);
  };
  const rated = metrics
    .filter((it) => !isNegligible(it))
    .map((metric) => ({ metric, far: distance(metric) }));
  return rated.sort((a, b) => b.far - a.far)[0]?.metric;
}

/** Any metric, with a row for each of the nodes that the page holds singly. */
export function nodeMapView(scene: Scene, measured: Metric[]): Child {
  const metrics = measured.filter((metric) => metric.nodes > 1);
  const first = mostTelling(scene, metrics) ?? metrics[0];
  if (!first || scene.charts.nodes.length < 2) return null;
  const show = (metric = first) => {
    const [contents, legend] = contentsOf(scene, metric);
    chooser.selectedIndex = metrics.indexOf(metric);
    map.show(contents);
    fill(remarks, legend);
  };
  const chooser = menu("Metric of the node map", metrics.map(metricTitle), (it) =>
    show(metrics[it]),
  );
  const [contents, legend] = contentsOf(scene, first);
  const map = new RowMap(scene, contents, chooser);
  const remarks = el("div", "heat-remarks", legend);
  chooser.selectedIndex = metrics.indexOf(first);
  scene.marks.watch(({ nodes }) => nodes.length > 0 && show(mostTelling(scene, metrics)));
  const section = el("section", "group", el("h3", "", "Node by node"), map.element, remarks);
  section.id = "node-map";
  return section;
}
