import { isTaken } from "../../plot/controls";
import { positionOf, Search, type Direction, type Position } from "../../timeline/search";
import { stretchOfThing, type Thing, type Timeline } from "../../timeline/timeline";
import { button, el, fill, labelled } from "../../ui/dom";

/** Something shorter than this share of the view is zoomed to, so that it can be seen. */
const LEAST_SHARE = 0.004;
const SURROUNDINGS = 20;

/** From the selection while that is in view, and else from the view's edge. */
function startingPoint({ selected, scene }: Timeline, direction: Direction): Position {
  const { from_s, to_s } = scene.axis.view.value;
  if (selected.value) {
    const { start_ns, end_ns } = stretchOfThing(selected.value);
    if (end_ns >= from_s * 1e9 - 1 && start_ns <= to_s * 1e9) return positionOf(selected.value);
  }
  return direction > 0 ? [Math.floor(from_s * 1e9), -1, 0] : [Math.ceil(to_s * 1e9), Infinity, 0];
}

function bringIntoView(timeline: Timeline, thing: Thing): void {
  const { axis } = timeline.scene;
  const { start_ns, end_ns } = stretchOfThing(thing);
  const [left, right] = [axis.shareAt(start_ns / 1e9), axis.shareAt(end_ns / 1e9)];
  if (right > left && right - left < LEAST_SHARE) {
    timeline.zoomTo(thing, SURROUNDINGS);
    return;
  }
  if (left < 0 || left > 0.95) axis.pan(left - 0.3);
  timeline.select(thing);
}

/** `section` is where its keys work. */
export function searchBox(timeline: Timeline, section: HTMLElement): HTMLElement {
  const field = labelled(el("input", ""), "Search the timeline");
  const status = el("span", "muted");
  let running: Search | null = null;
  field.type = "search";
  field.placeholder = "State, call, file, site or payload";
  status.setAttribute("role", "status");

  const stop = () => {
    if (running) running.isCancelled = true;
    fill(status);
  };
  const find = async (direction: Direction) => {
    stop();
    const search = (running = new Search(
      timeline,
      field.value,
      startingPoint(timeline, direction),
      direction,
    ));
    fill(status, "Searching…");
    const thing = await search.run();
    if (search.isCancelled) return;
    if (thing) bringIntoView(timeline, thing);
    fill(
      status,
      thing ? "Found" : `No ${direction > 0 ? "later" : "earlier"} match`,
      timeline.rows.chosen.value.size > 0 && " in the chosen rows",
      search.hasGaps &&
        (thing?.type === "mix" ? ", in a mix" : ", in the events that this file holds"),
    );
  };
  const go = (direction: Direction) =>
    void find(direction).catch((error: unknown) => {
      stop();
      timeline.fail(error);
    });
  field.addEventListener("input", stop);
  field.addEventListener(
    "keydown",
    (event) => event.key === "Enter" && go(event.shiftKey ? -1 : 1),
  );
  section.addEventListener("keydown", (event) => {
    const action = { "/": () => field.focus(), n: () => go(1), N: () => go(-1) }[event.key];
    if (!action || isTaken(event)) return;
    event.preventDefault();
    action();
  });
  return el(
    "div",
    "search",
    field,
    labelled(
      button("control", () => go(-1), "‹"),
      "Previous match",
    ),
    labelled(
      button("control", () => go(1), "›"),
      "Next match",
    ),
    status,
  );
}
