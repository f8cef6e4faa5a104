import { ZOOM_STEP } from "../plot/controls";
import { scrollbar } from "../plot/scrollbar";
import type { DragMode } from "../plot/time-axis";
import { button, el, fill, labelled, printable, type Child } from "../ui/dom";
import { elapsed, exactDuration } from "../ui/units";
import { capitalised, shortList } from "../ui/words";
import { MOST_PICKED_NODES, type Scene } from "./scene";
import { stageStrip } from "./stages";

function nodePicker({ charts, pickedNodes }: Scene): Child {
  if (charts.node_count < 2 || charts.nodes.every((node) => node.rows.length === 0)) return null;
  const names = charts.nodes.map((node) => node.name);
  const byName = [...names].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const option = (name: string) => new Option(printable(name), name);
  const group = (label: string, members: string[]) =>
    Object.assign(el("optgroup", "", ...members.map(option)), { label });
  const menu = el(
    "select",
    "",
    new Option("Choose a node", ""),
    names.length > 8 && group("Most unusual", names.slice(0, 3)),
    group("By name", byName),
  );
  // A menu that acted on every change could not be browsed by keyboard.
  const add = button(
    "control",
    () => {
      const others = pickedNodes.value.filter((name) => name !== menu.value);
      if (menu.selectedIndex > 0)
        pickedNodes.set([...others, menu.value].slice(-MOST_PICKED_NODES));
      else menu.focus();
    },
    "Show",
  );
  const chips = el("span", "chips");
  const chip = (name: string, place: number) => {
    const remove = () => {
      pickedNodes.set(pickedNodes.value.filter((other) => other !== name));
      menu.focus();
    };
    return labelled(button("chip", remove, el("i", `key pick-${place}`), name), `Hide ${name}`);
  };
  pickedNodes.watch((picked) => fill(chips, ...picked.map(chip)));
  return el("div", "node-picker", labelled(menu, "Single nodes"), add, chips);
}

function dragModes({ axis }: Scene): HTMLElement {
  const hints = { zoom: "zooms", pan: "pans, as with Shift", measure: "measures, as with Ctrl" };
  const choice = (mode: DragMode) => {
    const element = button("control", () => axis.dragMode.set(mode), capitalised(mode));
    element.title = `A drag ${hints[mode]}`;
    axis.dragMode.watch((it) => element.setAttribute("aria-pressed", String(it === mode)));
    return element;
  };
  return el("div", "modes", choice("zoom"), choice("pan"), choice("measure"));
}

function subjectLine({ subject, marks }: Scene): HTMLElement {
  const line = el("p", "subject");
  line.setAttribute("role", "status");
  subject.watch((it) => {
    const { ranks, files, sites } = marks.value;
    const names = [...ranks.map((rank) => `rank ${rank}`), ...files, ...sites];
    fill(line, it?.title, it && names.length > 0 && ` · marked: ${shortList(names, 3)}`);
    line.title = line.textContent;
  });
  return line;
}

function zoomButtons(scene: Scene): HTMLElement {
  const { axis } = scene;
  const back = labelled(
    button("control", () => axis.back(), "←"),
    "Back",
  );
  const forward = labelled(
    button("control", () => axis.forward(), "→"),
    "Forward",
  );
  // Not `disabled`, which would take the focus away from the button that was just pressed.
  axis.view.watch(() => {
    back.setAttribute("aria-disabled", String(axis.past.length === 0));
    forward.setAttribute("aria-disabled", String(axis.future.length === 0));
  });
  return el(
    "div",
    "zoom",
    back,
    forward,
    labelled(
      button("control", () => axis.zoom(ZOOM_STEP), "+"),
      "Zoom in",
    ),
    labelled(
      button("control", () => axis.zoom(1 / ZOOM_STEP), "−"),
      "Zoom out",
    ),
    button("control", () => scene.reset(), "Reset"),
  );
}

/** The span in view, or the time under the cursor. */
function position({ axis, step_s }: Scene): HTMLElement {
  const [span, moment] = [el("span", "span"), el("strong", "moment")];
  const measured = el("span", "measured");
  const time = (time_s: number) => elapsed(time_s, Math.max(axis.length_s / 1000, step_s));
  axis.view.watch(({ from_s, to_s }) => fill(span, `${time(from_s)} to ${time(to_s)}`));
  axis.cursor_s.watch((time_s) => {
    fill(moment, time_s !== null && `At ${time(time_s)}`);
    span.hidden = time_s !== null;
  });
  axis.interval.watch((it) =>
    fill(measured, it && `${exactDuration((it.to_s - it.from_s) * 1e9)} measured`),
  );
  return el("div", "position", span, moment, measured);
}

/** Stays in sight above everything that shares the time axis. */
export function toolbarView(scene: Scene): HTMLElement {
  const tools = [subjectLine(scene), nodePicker(scene), dragModes(scene), zoomButtons(scene)];
  return el(
    "div",
    "toolbar",
    el("div", "tools", el("h2", "", "Charts"), ...tools),
    el(
      "div",
      "ruler",
      position(scene),
      el("div", "strips", stageStrip(scene), scrollbar(scene.axis)),
    ),
  );
}
