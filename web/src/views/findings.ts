import type { Finding } from "../data/digest";
import { button, card, el, type Child } from "../ui/dom";
import { duration, percent, resourceTime } from "../ui/units";
import { capitalised, shortList } from "../ui/words";
import type { Scene } from "./scene";

const MOST_PLACES = 6;

function cost(finding: Finding, duration_s: number | null): Child {
  const { lost_s, lost_core_s, lost_gpu_s } = finding;
  const parts = [
    lost_s && duration(lost_s) + (duration_s ? ` (${percent(lost_s / duration_s)})` : ""),
    lost_core_s && resourceTime(lost_core_s, "core"),
    lost_gpu_s && resourceTime(lost_gpu_s, "GPU"),
  ].filter(Boolean);
  return parts.length > 0 && el("span", "cost", `Cost ${parts.join(" · ")}`);
}

function place(scene: Scene, { where: { stages, nodes } }: Finding): string {
  const list = (noun: string, items: string[]) =>
    items.length > 0 && `${noun}${items.length > 1 ? "s" : ""} ${shortList(items, MOST_PLACES)}`;
  const everyStage = stages.length === scene.digest.stages?.length;
  const numbers = everyStage ? [] : stages.map((index) => String(index + 1));
  const names = scene.digest.job.nodes > 1 ? nodes : [];
  return capitalised([list("stage", numbers), list("node", names)].filter(Boolean).join("; "));
}

/** Rules put commands in backquotes. */
function withCommands(text: string): Child[] {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? el("code", "", part) : part));
}

function findingItem(scene: Scene, finding: Finding): HTMLElement {
  const title = finding.title ?? finding.id;
  const visit = () => scene.visit(title, finding.where.stages, finding.where.nodes);
  const link = button("link", visit, title);
  link.title = "Show in the charts";
  const entry = (name: string, text: string | null) =>
    text ? [el("dt", "", name), el("dd", "", ...withCommands(text))] : [];
  const head = el(
    "div",
    "finding-head",
    el("span", `badge ${finding.severity}`, capitalised(finding.severity)),
    el("h3", "", scene.hasCharts ? link : title),
    el("code", "muted", finding.id),
    cost(finding, scene.digest.job.duration_s),
  );
  const body = el(
    "dl",
    "pairs",
    ...entry("Seen", finding.evidence),
    ...entry("Where", place(scene, finding)),
    ...entry("Do", finding.advice),
  );
  const causes = finding.causes.map((cause) => findingItem(scene, cause));
  return el(
    "li",
    `finding ${finding.severity}`,
    head,
    body,
    causes.length > 0 && el("p", "because", causes.length > 1 ? "Causes" : "Cause"),
    causes.length > 0 && el("ol", "findings", ...causes),
  );
}

export function findingsView(scene: Scene): Child {
  const { findings, expected_duration_s: expected_s, job } = scene.digest;
  if (findings.length === 0) return null;
  const gains = expected_s && job.duration_s && expected_s < 0.98 * job.duration_s;
  return card(
    "findings",
    "Findings",
    el("ol", "findings", ...findings.map((finding) => findingItem(scene, finding))),
    gains
      ? el(
          "p",
          "outlook",
          `With ${findings.length > 1 ? "these" : "this"} fixed, expect about `,
          el("strong", "", duration(expected_s)),
          ".",
        )
      : null,
  );
}
