import type { Signal } from "./signal";

/** Strings become text nodes, never markup. What is null, undefined or false is left out. */
export type Child = Node | string | null | undefined | false;

/** Control and direction characters would hide or reorder what stands around them. */
export function printable(text: string): string {
  return text.replace(/(?![\t\n])[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu, "\ufffd");
}

function present(children: Child[]): (Node | string)[] {
  return children.flatMap((child) =>
    child ? [typeof child === "string" ? printable(child) : child] : [],
  );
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

/** Is made anew whenever the signal changes. */
export function live<Value>(signal: Signal<Value>, make: (value: Value) => Child): HTMLElement {
  const element = el("div", "");
  signal.watch((value) => fill(element, make(value)));
  return element;
}

export function menu(
  label: string,
  choices: string[],
  onChoice: (index: number) => void,
): HTMLSelectElement {
  const element = el("select", "", ...choices.map((name) => el("option", "", name)));
  element.addEventListener("change", () => onChoice(element.selectedIndex));
  return labelled(element, label);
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
  element.title = printable(label);
  element.setAttribute("aria-label", element.title);
  return element;
}

export function card(id: string, title: string, ...children: Child[]): HTMLElement {
  const section = el("section", "card", el("h2", "", title), ...children);
  section.id = id;
  return section;
}

/** Names over their values, side by side. One without a value is left out. */
export function facts(rows: [name: string, value: Child | 0][]): HTMLElement {
  const fact = ([name, value]: (typeof rows)[number]) =>
    value ? el("div", "", el("dt", "", name), el("dd", "", value)) : null;
  return el("dl", "facts", ...rows.map(fact));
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
