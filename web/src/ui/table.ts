import { button, el, fill, type Child } from "./dom";
import { number } from "./units";

export interface Column<Item> {
  title: string;
  className?: string;
  /** A column whose cells are all null is left out. */
  cell: (item: Item, index: number) => Child;
  /** Lets the reader sort by the column: numbers from the largest, and names from A. */
  key?: (item: Item) => number | string;
}

/** Null, for a value that is not known, leaves the cell empty and sorts last. */
export function figureColumn<Item>(
  title: string,
  value: (item: Item) => number | null,
  format: (value: number) => string,
): Column<Item> {
  const cell = (item: Item) => {
    const figure = value(item);
    return figure !== null && format(figure);
  };
  return { title, className: "figure", cell, key: (item) => value(item) ?? -1 };
}

function compare(first: number | string, second: number | string): number {
  if (typeof first === "number" && typeof second === "number") return first - second;
  return String(first).localeCompare(String(second), "en", { numeric: true });
}

/** Starts in the order given. Rows after the first `most` are shown on demand, or if marked. */
export function table<Item>(
  items: Item[],
  columns: Column<Item>[],
  most = Infinity,
  isMarked: (item: Item) => boolean = () => false,
): HTMLElement {
  const shown = columns.filter((column) => items.some(column.cell));
  const body = el("tbody", "");
  const order = [...items.entries()];
  const row = ([index, item]: [number, Item]) =>
    el(
      "tr",
      isMarked(item) ? "marked" : "",
      ...shown.map((it) => el("td", it.className ?? "", it.cell(item, index))),
    );
  const showRows = () =>
    fill(body, ...order.filter(([, item], place) => place < most || isMarked(item)).map(row));

  const sort = (header: HTMLElement, key: (item: Item) => number | string) => {
    const before = header.getAttribute("aria-sort");
    const rises = before
      ? before === "descending"
      : items.some((it) => typeof key(it) === "string");
    for (const other of headers) other.removeAttribute("aria-sort");
    header.setAttribute("aria-sort", rises ? "ascending" : "descending");
    order.sort(([, first], [, second]) => (rises ? 1 : -1) * compare(key(first), key(second)));
    showRows();
  };
  const headers = shown.map(({ title, className = "", key }) => {
    const header = el("th", className);
    fill(header, key && items.length > 1 ? button("sort", () => sort(header, key), title) : title);
    return header;
  });

  const showAll = () => {
    most = Infinity;
    more.remove();
    showRows();
  };
  const more = button("link more", showAll, `Show all ${number(items.length)}`);
  const head = el("thead", "", el("tr", "", ...headers));
  showRows();
  return el("div", "table", el("table", "", head, body), items.length > most && more);
}
