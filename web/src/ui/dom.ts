/** Strings become text nodes, never markup. What is null, undefined or false is left out. */
export type Child = Node | string | null | undefined | false;

function present(children: Child[]): (Node | string)[] {
  return children.filter((child): child is Node | string => Boolean(child));
}

export function el<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...present(children));
  return element;
}

export function fill(element: Element, ...children: Child[]): void {
  element.replaceChildren(...present(children));
}

export function button(
  className: string,
  onClick: () => void,
  ...children: Child[]
): HTMLButtonElement {
  const element = el("button", className, ...children);
  element.type = "button";
  element.addEventListener("click", onClick);
  return element;
}

/** Names an element for tooltips and screen readers. */
export function labelled<Target extends HTMLElement>(element: Target, label: string): Target {
  element.title = label;
  element.setAttribute("aria-label", label);
  return element;
}

export function card(id: string, title: string, ...children: Child[]): HTMLElement {
  const section = el("section", "card", el("h2", "", title), ...children);
  section.id = id;
  return section;
}

export interface Column<Item> {
  title: string;
  className?: string;
  /** A column whose cells are all null is left out. */
  cell: (item: Item, index: number) => Child;
}

export function table<Item>(items: Item[], columns: Column<Item>[]): HTMLElement {
  const shown = columns
    .map((column) => ({ ...column, cells: items.map(column.cell) }))
    .filter((column) => column.cells.some(Boolean));
  const head = el("tr", "", ...shown.map((it) => el("th", it.className ?? "", it.title)));
  const rows = items.map((_, index) =>
    el("tr", "", ...shown.map((it) => el("td", it.className ?? "", it.cells[index]))),
  );
  return el("div", "table", el("table", "", el("thead", "", head), el("tbody", "", ...rows)));
}

export function percentOf(share: number): string {
  return `${100 * Math.max(0, Math.min(1, share))}%`;
}

/** A bar of parts, each a class and a share of its width. The numbers always stand beside it. */
export function bar(...parts: [className: string, share: number][]): HTMLElement {
  const element = el("div", "bar");
  for (const [className, share] of parts.filter((part) => part[1] > 0))
    element.appendChild(el("span", className)).style.width = percentOf(share);
  return element;
}
