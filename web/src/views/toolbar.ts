import { ZOOM_STEP } from "../plot/controls";
import { button, el, fill, labelled, printable, type Child } from "../ui/dom";
import { elapsed } from "../ui/units";
import { MOST_PICKED_NODES, type Scene } from "./scene";
import { stageStrip } from "./stages";

function nodePicker({ charts, pickedNodes }: Scene): Child {
  if (charts.node_count < 2 || charts.nodes.length === 0) return null;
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

function zoomButtons(scene: Scene): HTMLElement {
  const { axis } = scene;
  return el(
    "div",
    "zoom",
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
  const time = (time_s: number) => elapsed(time_s, Math.max(axis.length_s / 1000, step_s));
  axis.view.watch(({ from_s, to_s }) => fill(span, `${time(from_s)} to ${time(to_s)}`));
  axis.cursor_s.watch((time_s) => {
    fill(moment, time_s !== null && `At ${time(time_s)}`);
    span.hidden = time_s !== null;
  });
  return el("div", "position", span, moment);
}

/** Stays in sight above everything that shares the time axis. */
export function toolbarView(scene: Scene): HTMLElement {
  const subject = el("p", "subject");
  subject.setAttribute("role", "status");
  scene.subject.watch((it) => fill(subject, it?.title));
  return el(
    "div",
    "toolbar",
    el("div", "tools", el("h2", "", "Charts"), subject, nodePicker(scene), zoomButtons(scene)),
    el("div", "ruler", position(scene), stageStrip(scene)),
  );
}
