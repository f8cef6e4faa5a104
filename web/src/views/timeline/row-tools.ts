/** The controls for which rows are shown, in what order and how high. */
import { PLAIN_LAYOUT, type Rows } from "../../timeline/rows";
import type { Timeline } from "../../timeline/timeline";
import { button, el, fill, labelled, menu, type Child } from "../../ui/dom";
import { count, number } from "../../ui/units";
import { shortList } from "../../ui/words";

/** The ways to arrange all rows. One that would change nothing is left out. */
function arrangements({ rows, data }: Timeline): Child {
  const all = [...rows.lanesOf.keys()];
  const noun = data.processes.some(([, rank]) => rank >= 0) ? "rank" : "process";
  const choices: [string, () => void][] = [
    [`A row for each ${noun}`, () => rows.layout.set(PLAIN_LAYOUT)],
  ];
  const opened = all.filter((process) => (rows.lanesOf[process]?.length ?? 0) > 1);
  if (opened.length > 0)
    choices.push(["A row for each thread", () => rows.layout.set({ ...PLAIN_LAYOUT, opened })]);
  if (data.nodes.length > 0 && data.nodes.length < all.length)
    choices.push([
      "A row for each node",
      () => rows.layout.set({ ...PLAIN_LAYOUT, closed: [...data.nodes.keys()] }),
    ]);
  const known = new Set([
    all.filter((process) => (data.processes[process]?.[1] ?? -1) >= 0).join(),
  ]);
  for (const members of data.communicators) {
    const order = members.filter((process) => rows.lanesOf[process]?.length);
    if (order.length === 0 || known.has(order.join())) continue;
    known.add(order.join());
    const ranks = order.map((process) => String(data.processes[process]?.[1]));
    choices.push([
      `Communicator of ${shortList(ranks, 4)}`,
      () => rows.layout.set({ ...PLAIN_LAYOUT, order }),
    ]);
  }
  if (choices.length === 1) return null;
  const element = menu(
    "Rows",
    choices.map(([name]) => name),
    (index) => choices[index]?.[1](),
  );
  rows.layout.watch((layout) => layout === PLAIN_LAYOUT && (element.selectedIndex = 0));
  return element;
}

export function rowTools(timeline: Timeline): HTMLElement {
  const { rows } = timeline;
  const restore = button("control", () => rows.layout.set(PLAIN_LAYOUT), "Restore rows");
  rows.layout.watch((layout) =>
    restore.setAttribute("aria-disabled", String(layout === PLAIN_LAYOUT)),
  );
  return el(
    "div",
    "row-tools",
    arrangements(timeline),
    button("control", () => rows.resize(2), "Taller"),
    button("control", () => rows.resize(0.5), "Lower"),
    restore,
  );
}

/** Shows while some rows are chosen, or cut. */
export function chosenTools(rows: Rows): HTMLElement {
  const isChosen = (process: number) => rows.chosen.value.has(process);
  let cut: number[] = [];
  const keep = (order: number[]) => {
    if (order.length > 0) rows.change({ order });
    rows.chosen.set(new Set());
  };
  const takeOut = () => {
    const taken = rows.order.filter(isChosen);
    if (taken.length < rows.order.length) cut = taken;
    keep(rows.order.filter((it) => !isChosen(it)));
  };
  const putBack = () => {
    const order = rows.order.filter((it) => !cut.includes(it));
    const place = order.some(isChosen) ? order.findIndex(isChosen) : order.length;
    keep([...order.slice(0, place), ...cut, ...order.slice(place)]);
  };
  const words = el("span", "");
  const paste = labelled(
    button("control", putBack, "Paste"),
    "Paste the cut rows above the chosen one, or at the end",
  );
  const actions = [
    button("control", () => keep(rows.order.filter(isChosen)), "Only these"),
    button("control", () => rows.moveChosen((first) => first - 1), "Move up"),
    button("control", () => rows.moveChosen((first) => first + 1), "Move down"),
    button("control", takeOut, "Cut"),
    button("control", () => rows.chosen.set(new Set()), "Let go"),
  ];
  const element = el("div", "chosen-tools", words, paste, ...actions);
  const show = () => {
    const [{ size }, shown] = [rows.chosen.value, new Set(rows.order)];
    const hidden = rows.lanesOf.filter((lanes) => lanes.length > 0).length - shown.size;
    cut = cut.filter((process) => !shown.has(process));
    fill(
      words,
      [size > 0 && `${count(size, "row")} chosen`, hidden > 0 && `${number(hidden)} hidden`]
        .filter(Boolean)
        .join(", "),
    );
    element.hidden = size === 0 && hidden === 0;
    paste.hidden = cut.length === 0;
    for (const action of actions) action.hidden = size === 0;
  };
  for (const signal of [rows.chosen, rows.layout]) signal.watch(show);
  return element;
}
