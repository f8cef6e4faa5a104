/** Every category of the trace with its figures, and the switches for showing and searching it. */
import type { Category, Figures } from "../../timeline/categories";
import { toCss } from "../../timeline/colours";
import type { Timeline } from "../../timeline/timeline";
import { button, el, labelled, printable } from "../../ui/dom";
import { figureColumn, table, type Column } from "../../ui/table";
import { exactDuration, number, percent } from "../../ui/units";

const MOST_ROWS = 12;
const TYPE_WORDS = {
  state: "State",
  instant: "Event",
  call: "MPI call",
  wait: "Wait",
  file: "File I/O",
  message: "Arrow",
};

export type Entry = [Category, Figures];
type Switch = "isShown" | "isSearched";

/** `whole_ns` is the time of all rows together. */
export function figureColumns(whole_ns: number): Column<Entry>[] {
  const time = (title: string, key: "inclusive_ns" | "exclusive_ns") => {
    const value = ([{ given }, figures]: Entry) =>
      given.type === "instant" || given.type === "message" ? null : figures[key];
    const column = figureColumn(title, value, exactDuration);
    const share = (it: Entry) => el("span", "muted share", percent((value(it) ?? 0) / whole_ns));
    return {
      ...column,
      cell: (it: Entry) => value(it) !== null && el("span", "", column.cell(it, 0), share(it)),
    };
  };
  return [
    figureColumn("Count", ([, it]) => Math.round(it.count), number),
    time("Inclusive", "inclusive_ns"),
    time("Exclusive", "exclusive_ns"),
  ];
}

export function legendView({ categories, data, rows, scene }: Timeline): HTMLElement {
  const figures = categories.addUp(data.kinds.map(([, , count, ns], kind) => [kind, count, ns]));
  const entries = [...figures].sort((a, b) => b[1].inclusive_ns - a[1].inclusive_ns);
  const rank = ([category]: Entry) => Number(category === categories.messages);
  entries.sort((a, b) => rank(b) - rank(a));

  // Sorting makes the fields anew, so each says by itself how to bring it up to date.
  const refreshers = new WeakMap<Element, () => void>();
  const field = (
    type: string,
    label: string,
    refresh: (it: HTMLInputElement) => void,
    take: (it: HTMLInputElement) => void,
  ) => {
    const input = labelled(Object.assign(el("input", ""), { type }), label);
    refreshers.set(input, () => refresh(input));
    input.addEventListener("change", () => take(input));
    refresh(input);
    return input;
  };
  const flip = (key: Switch, some: Category[], value: (before: boolean) => boolean) => {
    for (const category of some) category[key] = value(category[key]);
    categories.update();
  };
  const switchColumn = (title: string, key: Switch): Column<Entry> => ({
    title,
    className: "switch",
    key: ([it]) => Number(it[key]),
    cell: ([it]) =>
      field(
        "checkbox",
        `${title} ${it.given.name}`,
        (box) => (box.checked = it[key]),
        (box) => flip(key, [it], () => box.checked),
      ),
  });
  const nameCell = ([it]: Entry) =>
    el(
      "span",
      `category is-${it.given.type}`,
      field(
        "color",
        `Colour of ${it.given.name}`,
        (input) => (input.value = toCss(it.colour)),
        (input) => categories.prefer(it, { colour: input.value }),
      ),
      field(
        "text",
        `Name of ${it.given.name}`,
        (input) => (input.value = printable(it.name)),
        (input) => categories.prefer(it, { name: input.value.trim() }),
      ),
    );
  const processes = rows.lanesOf.filter((lanes) => lanes.length > 0).length;
  const columns: Column<Entry>[] = [
    switchColumn("Show", "isShown"),
    { title: "Name", className: "name", cell: nameCell, key: ([it]) => it.name },
    {
      title: "Type",
      cell: ([it]) => TYPE_WORDS[it.given.type],
      key: ([it]) => TYPE_WORDS[it.given.type],
    },
    ...figureColumns(processes * (scene.axis.whole.to_s - scene.axis.whole.from_s) * 1e9),
    switchColumn("Search", "isSearched"),
  ];

  const bulk = (title: string, key: Switch) => {
    const action = (words: string, value: (before: boolean) => boolean) =>
      labelled(
        button("link", () => flip(key, categories.all, value), words),
        `${title} ${words}`,
      );
    return el(
      "span",
      "bulk",
      `${title}:`,
      action("all", () => true),
      action("none", () => false),
      action("the others", (it) => !it),
    );
  };
  const restore = button("link", () => categories.restore(), "Restore the legend");
  const head = el(
    "div",
    "panel-head",
    el("h4", "", "Legend"),
    bulk("Show", "isShown"),
    bulk("Search", "isSearched"),
    restore,
  );
  const note = el(
    "p",
    "footnote",
    "Over the whole trace. Inclusive time has what lies inside a state or call, its waiting too. Shares are of the job's time, over all rows.",
  );
  const element = el("div", "", head, table(entries, columns, MOST_ROWS), note);
  element.id = "legend";
  categories.changed.watch(() =>
    element.querySelectorAll("input").forEach((it) => refreshers.get(it)?.()),
  );
  return element;
}
