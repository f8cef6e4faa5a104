import type { Charts, Span } from "../data/charts";
import type { Digest } from "../data/digest";
import type { Heat } from "../data/heat";
import { TimeAxis } from "../plot/time-axis";
import { Signal } from "../ui/signal";
import type { Palette } from "../ui/theme";

/** There is a colour for each, from --pick-0 on. */
export const MOST_PICKED_NODES = 6;
const FEWEST_BINS_SHOWN = 4;

/** What the views of one job share. They know of each other only through this. */
export class Scene {
  readonly axis: TimeAxis;
  /** The finest that any plot has. */
  readonly step_s: number;
  /** The nodes that are drawn singly. */
  readonly pickedNodes = new Signal<string[]>([]);
  /** What the charts were last sent to show. Setting it brings them into sight. */
  readonly subject = new Signal<{ title: string } | null>(null);

  constructor(
    readonly digest: Digest,
    readonly charts: Charts,
    readonly heat: Heat | undefined,
    readonly palette: Signal<Palette>,
  ) {
    const grids = heat ? [charts, heat] : [charts];
    const end_s = Math.max(...grids.map((grid) => grid.start_s + grid.length * grid.step_s));
    const whole = { from_s: charts.start_s, to_s: Math.min(digest.job.duration_s || end_s, end_s) };
    this.step_s = Math.min(...grids.map((grid) => grid.step_s));
    this.axis = new TimeAxis(whole, FEWEST_BINS_SHOWN * this.step_s);
  }

  get hasCharts(): boolean {
    return Boolean(this.heat) || this.charts.metrics.some((metric) => metric.nodes > 0);
  }

  /** Zooms to the stages, or out if there are none, and picks those of the nodes that were kept. */
  visit(title: string, stageIndexes: number[], nodes = this.pickedNodes.value): void {
    const kept = this.charts.node_count > 1 ? this.charts.nodes.map((node) => node.name) : [];
    this.axis.show(this.spanOf(stageIndexes));
    this.pickedNodes.set(kept.filter((name) => nodes.includes(name)).slice(0, MOST_PICKED_NODES));
    this.subject.set({ title });
  }

  reset(): void {
    this.axis.reset();
    this.pickedNodes.set([]);
    this.subject.set(null);
  }

  /** With a little of what lies around them, to compare with. */
  private spanOf(stageIndexes: number[]): Span {
    const stages = stageIndexes.flatMap((index) => this.digest.stages?.[index] ?? []);
    if (stages.length === 0) return this.axis.whole;
    const from_s = Math.min(...stages.map((stage) => stage.start_s));
    const to_s = Math.max(...stages.map((stage) => stage.end_s));
    const margin_s = 0.04 * (to_s - from_s);
    return {
      from_s: Math.max(from_s - margin_s, this.axis.whole.from_s),
      to_s: Math.min(to_s + margin_s, this.axis.whole.to_s),
    };
  }
}
