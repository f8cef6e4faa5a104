import { metricTitle } from "../data/charts";
import type { Stage } from "../data/digest";
import { button, card, el, labelled, percentOf, type Child } from "../ui/dom";
import { table } from "../ui/table";
import { duration, elapsed, number, quantity } from "../ui/units";
import { capitalised, shortList, STAGE_NAMES } from "../ui/words";
import { shareParts, sharesBar } from "./overview";
import type { Scene } from "./scene";

const MOST_TRENDS = 2;

function stageTitle(stage: Stage, index: number): string {
  return `Stage ${index + 1}: ${STAGE_NAMES[stage.label]}`;
}

function pattern({ pattern, period_s }: Stage): string {
  return period_s ? `Repeats every ${duration(period_s)}` : capitalised(pattern);
}

function trends(scene: Scene, stage: Stage): Child {
  const sentence = (shape: string, lead: string) => {
    const titles = scene.charts.metrics
      .filter((metric) => stage.metrics?.[metric.name]?.shapes.includes(shape))
      .map(metricTitle);
    return (
      titles.length > 0 && el("div", "", el("span", "muted", lead), shortList(titles, MOST_TRENDS))
    );
  };
  const lines = [sentence("growth", "Rising: "), sentence("fall", "Falling: ")];
  return lines.some(Boolean) && el("div", "", ...lines);
}

function timeShares(scene: Scene, { time_shares: shares, queued_share }: Stage): Child {
  if (!shares) return null;
  const parts = shareParts(scene.digest, shares, queued_share ?? 0);
  const words = parts.map((it) => `${it.name} ${it.whole}%`);
  const element = labelled(sharesBar(parts), words.join(", "));
  element.setAttribute("role", "img");
  return element;
}

export function stagesView(scene: Scene): Child {
  const { stages = [] } = scene.digest;
  if (stages.length === 0) return null;
  const resolution_s = Math.max(scene.charts.sampled_step_s, scene.axis.whole.to_s / 1000);
  const name = (stage: Stage, index: number) =>
    button(
      "link",
      () => scene.visitStage(stageTitle(stage, index), index),
      el("i", `swatch tone-${stage.label}`),
      `${index + 1}. ${STAGE_NAMES[stage.label]}`,
    );
  const cores = ({ busy_cores }: Stage) =>
    busy_cores !== null && number(Math.round(100 * busy_cores) / 100);
  const memory = (stage: Stage) => {
    const peak = stage.metrics?.memory_used?.max ?? null;
    return peak !== null && quantity(peak, "B");
  };
  const rows = table(stages, [
    { title: "Stage", cell: name },
    { title: "Starts at", className: "figure", cell: (it) => elapsed(it.start_s, resolution_s) },
    { title: "Lasts", className: "figure", cell: (it) => duration(it.end_s - it.start_s) },
    { title: "Busy cores", className: "figure", cell: cores },
    { title: "Peak memory", className: "figure", cell: memory },
    { title: "Time", className: "wide", cell: (it) => timeShares(scene, it) },
    { title: "Pattern", cell: pattern },
    { title: "Trends", className: "wrap", cell: (it) => trends(scene, it) },
  ]);
  return card("stages", "Stages", rows);
}

/** The stages' names along the time axis. */
export function stageStrip(scene: Scene): HTMLElement {
  const { axis } = scene;
  const strip = el("div", "stage-strip");
  for (const [index, stage] of (scene.digest.stages ?? []).entries()) {
    const title = stageTitle(stage, index);
    const words = el(
      "span",
      "",
      el("b", "", String(index + 1)),
      el("span", "", STAGE_NAMES[stage.label]),
    );
    const block = button(`tone-${stage.label}`, () => scene.visitStage(title, index), words);
    strip.append(labelled(block, title));
    axis.view.watch(() => {
      const [left, right] = [axis.shareAt(stage.start_s), axis.shareAt(stage.end_s)];
      block.hidden = right <= 0 || left >= 1;
      block.style.left = percentOf(left);
      block.style.right = percentOf(1 - right);
    });
  }
  return strip;
}
