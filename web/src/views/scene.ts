import type { Charts, Span } from "../data/charts";
import type { Digest, Finding } from "../data/digest";
import type { Heat } from "../data/heat";
import type { RankMaps } from "../data/mpi";
import { TimeAxis } from "../plot/time-axis";
import type { TimelineData } from "../timeline/data";
import { Signal } from "../ui/signal";
import type { Palette } from "../ui/theme";

/** There is a colour for each, from --pick-0 on. */
export const MOST_PICKED_NODES = 6;
const FEWEST_BINS_SHOWN = 4;
const SHORTEST_TRACE_VIEW_S = 1e-7;

/** What src/report/page.c writes of one job. */
export interface JobData {
  digest: Digest;
  charts: Charts;
  heat?: Heat;
  rank_maps?: RankMaps;
  timeline?: TimelineData;
  /** Whether the timeline's tiles come from `sonde view`. */
  served: boolean;
  /** Whether `sonde serve` gave the page. */
  on_site: boolean;
}

/** What a finding names. */
export interface Marks {
  nodes: string[];
  ranks: number[];
  files: string[];
  sites: string[];
}

export interface Subject {
  title: string;
  span: Span;
  findingId?: string;
}

const NO_MARKS: Marks = { nodes: [], ranks: [], files: [], sites: [] };

/** Files whose names differ only in their numbers are a group, with a star for each number. */
function groupOf(path: string): string {
  return path.replace(/[\d*]+/g, "*");
}

/** What the views of one job share. They know of each other only through this. */
export class Scene {
  readonly digest: Digest;
  readonly charts: Charts;
  readonly axis: TimeAxis;
  /** The finest that any plot has. */
  readonly step_s: number;
  /** The nodes that are drawn singly. */
  readonly pickedNodes = new Signal<string[]>([]);
  readonly marks = new Signal(NO_MARKS);
  /** What the charts were last sent to show. Setting it brings them into sight. */
  readonly subject = new Signal<Subject | null>(null);

  constructor(
    readonly data: JobData,
    readonly palette: Signal<Palette>,
  ) {
    const { digest, charts, heat, rank_maps, timeline } = data;
    const grids = [charts, heat ?? [], rank_maps?.heat ?? []].flat();
    const end_s = Math.max(...grids.map((grid) => grid.start_s + grid.length * grid.step_s));
    const whole = { from_s: charts.start_s, to_s: Math.min(digest.job.duration_s || end_s, end_s) };
    if (timeline) {
      whole.from_s = Math.min(whole.from_s, timeline.first_ns / 1e9);
      whole.to_s = Math.max(whole.to_s, (timeline.last_ns + 1) / 1e9);
    }
    this.digest = digest;
    this.charts = charts;
    this.step_s = timeline ? 1e-9 : Math.min(...grids.map((grid) => grid.step_s));
    this.axis = new TimeAxis(
      whole,
      timeline ? SHORTEST_TRACE_VIEW_S : FEWEST_BINS_SHOWN * this.step_s,
    );
  }

  get hasCharts(): boolean {
    const { heat, rank_maps, timeline } = this.data;
    return (
      Boolean(heat ?? rank_maps?.heat ?? timeline) || this.charts.metrics.some((it) => it.nodes > 0)
    );
  }

  /** Either may be a file or a group of them. */
  marksFile(path: string): boolean {
    const isSame = (file: string) =>
      file.includes("*") || path.includes("*") ? groupOf(file) === groupOf(path) : file === path;
    return this.marks.value.files.some(isSame);
  }

  visitStage(title: string, index: number): void {
    this.visit({ title, span: this.spanOf([index]) });
  }

  /** Zooms to its stages, or out if it has none, and picks those of its nodes that were kept. */
  visitFinding(
    title: string,
    { id, where: { stages, nodes, ranks, files, sites = [] } }: Finding,
  ): void {
    const kept = this.charts.node_count > 1 ? this.charts.nodes.map((node) => node.name) : [];
    this.pickedNodes.set(kept.filter((name) => nodes.includes(name)).slice(0, MOST_PICKED_NODES));
    this.marks.set({ nodes, ranks, files, sites });
    this.visit({ title, span: this.spanOf(stages), findingId: id });
  }

  reset(): void {
    this.axis.reset();
    this.axis.interval.set(null);
    this.pickedNodes.set([]);
    this.marks.set({ ...NO_MARKS });
    this.subject.set(null);
  }

  private visit(subject: Subject): void {
    this.axis.show(subject.span);
    this.subject.set(subject);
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
