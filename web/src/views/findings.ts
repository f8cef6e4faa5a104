import { isFaster, rootCausePath, type Finding } from "../data/digest";
import { button, card, el, type Child } from "../ui/dom";
import { duration, percent, resourceTime } from "../ui/units";
import { capitalised, shortList } from "../ui/words";
import type { Scene } from "./scene";

const MOST_PLACES = 6;
const MOST_FILES = 3;

/** To give up an unused allocation saves core-hours or GPU-hours, and need not save time. */
function cost(finding: Finding, duration_s: number | null): Child {
  const { lost_s, lost_core_s, lost_gpu_s } = finding;
  const time =
    lost_s && duration(lost_s) + (duration_s ? ` (${percent(lost_s / duration_s)})` : "");
  const cores = lost_core_s && resourceTime(lost_core_s, "core");
  const gpus = lost_gpu_s && resourceTime(lost_gpu_s, "GPU");
  const parts = finding.wastes_allocation ? [gpus || cores || time] : [time, cores, gpus];
  const words = parts.filter(Boolean).join(" · ");
  return words && el("span", "cost", `Cost ${words}`);
}

function place(scene: Scene, { where: { stages, nodes, ranks, files } }: Finding): Child[] {
  const list = (noun: string, items: string[]) =>
    items.length > 0 && `${noun}${items.length > 1 ? "s" : ""} ${shortList(items, MOST_PLACES)}`;
  const everyStage = stages.length === scene.digest.stages?.length;
  const numbers = everyStage ? [] : stages.map((index) => String(index + 1));
  const names = (scene.digest.job.nodes ?? 0) > 1 ? nodes : [];
  const lists = [list("stage", numbers), list("node", names), list("rank", ranks.map(String))];
  const words = capitalised(lists.filter(Boolean).join("; "));
  return [
    words && files.length > 0 ? `${words}; ` : words,
    ...files.slice(0, MOST_FILES).flatMap((path, i) => [i > 0 && ", ", el("code", "", path)]),
    files.length > MOST_FILES && ` and ${files.length - MOST_FILES} more`,
  ];
}

/** Rules put commands in backquotes. */
function withCommands(text: string | null): Child[] {
  const parts = text?.split(/`([^`]+)`/) ?? [];
  return parts.map((part, index) => (index % 2 ? el("code", "", part) : part));
}

function isAdvisedByCause(sign: Finding, advice: string | null): boolean {
  return sign.causes.some((cause) => cause.advice === advice || isAdvisedByCause(cause, advice));
}

/** The severity and the cost may be those of the sign that the finding stands for. */
function head(scene: Scene, finding: Finding, rated: Finding, charged: Finding): HTMLElement {
  const title = finding.title ?? finding.id;
  const visit = () => scene.visitFinding(title, finding);
  const link = button("link", visit, title);
  link.title = "Show the evidence";
  return el(
    "div",
    "finding-head",
    el("span", `badge ${rated.severity}`, capitalised(rated.severity)),
    el("h3", "", scene.hasCharts || finding.where.files.length > 0 ? link : title),
    el("code", "muted", finding.id),
    cost(charged, scene.digest.job.duration_s),
  );
}

function body(scene: Scene, finding: Finding): HTMLElement {
  const entry = (name: string, parts: Child[]) =>
    parts.some(Boolean) ? [el("dt", "", name), el("dd", "", ...parts)] : [];
  return el(
    "dl",
    "pairs",
    ...entry("Seen", withCommands(finding.evidence)),
    ...entry("Where", place(scene, finding)),
    ...entry("Do", isAdvisedByCause(finding, finding.advice) ? [] : withCommands(finding.advice)),
  );
}

function branch(lead: string, items: HTMLElement[]): Child[] {
  return items.length > 0 ? [el("p", "because", lead), el("ol", "findings", ...items)] : [];
}

/** `told` is a cause that the page has already shown. */
function causes(scene: Scene, sign: Finding, told?: Finding): Child[] {
  const items = sign.causes.filter((it) => it !== told).map((it) => item(scene, it));
  return branch(told ? "Also from" : items.length > 1 ? "Causes" : "Cause", items);
}

function item(scene: Scene, finding: Finding, told?: Finding): HTMLElement {
  return el(
    "li",
    `finding ${finding.severity}`,
    head(scene, finding, finding, finding),
    body(scene, finding),
    ...causes(scene, finding, told),
  );
}

/** Led by the root cause, which is the thing to fix. The signs follow, the nearest first. */
function tree(scene: Scene, top: Finding): HTMLElement {
  const path = rootCausePath(top);
  const [root, ...signs] = path;
  return el(
    "li",
    `finding ${top.severity}`,
    head(scene, root, top, top.wastes_allocation ? top : root),
    body(scene, root),
    ...causes(scene, root),
    ...branch(
      "Shows as",
      signs.map((sign, index) => item(scene, sign, path[index])),
    ),
  );
}

export function findingsView(scene: Scene): Child {
  const { findings, expected_duration_s: expected_s } = scene.digest;
  if (findings.length === 0) return null;
  const outlook =
    isFaster(scene.digest) &&
    el(
      "p",
      "outlook",
      `With ${findings.length > 1 ? "these" : "this"} fixed, expect `,
      el("strong", "", duration(expected_s ?? 0)),
      " at best.",
    );
  const trees = el("ol", "findings", ...findings.map((finding) => tree(scene, finding)));
  return card("findings", "Findings", trees, outlook);
}
