/** Keeps the view in the address, after "#", so that a reload or a link shows the same. */
import type { Span } from "../data/charts";
import type { Signal } from "./signal";

/** Browsers limit how often the address may change. */
const DELAY_MS = 150;
/** A damaged address cannot ask for a longer list. */
const MOST_LISTED = 200_000;

const writers = new Map<string, () => string>();
let timer: number | undefined;

function write(): void {
  const parts = [...writers].map(([key, text]) => [key, text()]).filter(([, text]) => text);
  const address = new URL(location.href);
  address.hash = new URLSearchParams(parts).toString();
  if (address.href !== location.href) history.replaceState(null, "", address);
}

/** An empty text stands for the usual state. `restore` must put up with any text. */
export function keepInAddress(
  key: string,
  signal: Pick<Signal<unknown>, "watch">,
  describe: () => string,
  restore: (text: string) => void,
): void {
  const read = () => {
    const text = new URLSearchParams(location.hash.slice(1)).get(key) ?? "";
    if (text !== describe()) restore(text);
  };
  read();
  addEventListener("hashchange", read);
  writers.set(key, describe);
  signal.watch(() => {
    clearTimeout(timer);
    timer = setTimeout(write, DELAY_MS);
  });
}

export function spanText(span: Span | null): string {
  return span ? [span.from_s, span.to_s].map((it) => Number(it.toFixed(9))).join("_") : "";
}

export function parseSpan(text: string): Span | null {
  const [from_s = NaN, to_s = NaN] = text.split("_").map(Number);
  return Number.isFinite(to_s - from_s) && to_s > from_s ? { from_s, to_s } : null;
}

/** "0-5.9" for 0 to 5, and 9. */
export function listText(list: number[]): string {
  const runs: [first: number, last: number][] = [];
  for (const item of list) {
    const run = runs[runs.length - 1];
    if (run?.[1] === item - 1) run[1] = item;
    else runs.push([item, item]);
  }
  return runs.map(([first, last]) => (last > first ? `${first}-${last}` : first)).join(".");
}

export function parseList(text: string): number[] {
  const items = new Set<number>();
  for (const [, first, last = first] of text.matchAll(/(\d+)(?:-(\d+))?/g))
    for (let item = Number(first); item <= Math.min(Number(last), MOST_LISTED); item++)
      items.add(item);
  return [...items];
}
