import type { Span } from "../data/charts";
import { el, percentOf } from "../ui/dom";
import type { DragMode, TimeAxis } from "./time-axis";

export const ZOOM_STEP = 2;
const PAN_SHARE = 0.2;
const CURSOR_SHARE = 0.01;
const WHEEL_PIXELS_PER_DOUBLING = 250;
const WHEEL_PIXELS_PER_LINE = 16;
const SHORTEST_DRAG_PX = 4;
const MIDDLE_BUTTON = 1;

function moveCursor(axis: TimeAxis, direction: number): void {
  const share = (axis.cursorShare() ?? 0.5) + direction * CURSOR_SHARE;
  axis.cursor_s.set(axis.timeAt(Math.max(0, Math.min(1, share))));
}

/** Puts one end of the measured interval at the cursor or, without one, at that edge of the view. */
function moveInterval(axis: TimeAxis, end: keyof Span): void {
  const time_s = axis.cursor_s.value ?? axis.view.value[end];
  const kept = { ...(axis.interval.value ?? axis.view.value), [end]: time_s };
  const span = kept.to_s > kept.from_s ? kept : { ...axis.view.value, [end]: time_s };
  axis.interval.set(span.to_s > span.from_s ? span : null);
}

const KEYS: Record<string, (axis: TimeAxis) => void> = {
  "+": (axis) => axis.zoom(ZOOM_STEP),
  "=": (axis) => axis.zoom(ZOOM_STEP),
  "-": (axis) => axis.zoom(1 / ZOOM_STEP),
  "0": (axis) => axis.reset(),
  Backspace: (axis) => axis.back(),
  b: (axis) => axis.back(),
  f: (axis) => axis.forward(),
  "[": (axis) => moveInterval(axis, "from_s"),
  "]": (axis) => moveInterval(axis, "to_s"),
  Escape: (axis) => axis.interval.set(null),
  ArrowLeft: (axis) => axis.pan(-PAN_SHARE),
  ArrowRight: (axis) => axis.pan(PAN_SHARE),
  ",": (axis) => moveCursor(axis, -1),
  ".": (axis) => moveCursor(axis, 1),
};

/** Whether the key is meant for a field, or for the browser. AltGr is how many keyboards type "[". */
export function isTaken(event: KeyboardEvent): boolean {
  const { target, ctrlKey, metaKey, altKey } = event;
  const inField = target instanceof HTMLSelectElement || target instanceof HTMLInputElement;
  return inField || ((ctrlKey || metaKey || altKey) && !event.getModifierState("AltGraph"));
}

/** Lets the keyboard steer the axis while the focus is anywhere in the element. */
export function steerByKeys(element: HTMLElement, axis: TimeAxis): void {
  element.addEventListener("keydown", (event) => {
    const action = KEYS[event.key];
    if (!action || isTaken(event)) return;
    event.preventDefault();
    action(axis);
  });
}

/** What an area does with the pointer besides steering the axis. */
export interface Extras {
  click?: (event: PointerEvent) => void;
  /** Is given how far a pan has just moved down. */
  pull?: (down_px: number) => void;
}

function placeBand(band: HTMLElement, axis: TimeAxis, span: Span | null): void {
  const [left, right] = span ? [axis.shareAt(span.from_s), axis.shareAt(span.to_s)] : [1, 0];
  band.hidden = left >= 1 || right <= 0;
  band.style.left = percentOf(left);
  band.style.right = percentOf(1 - right);
}

/** The cursor, and the measured interval. */
function addOverlays(area: HTMLElement, axis: TimeAxis): void {
  const [line, band] = [el("div", "cursor"), el("div", "interval")];
  const place = () => {
    const share = axis.cursorShare();
    line.hidden = share === null;
    line.style.left = percentOf(share ?? 0);
    placeBand(band, axis, axis.interval.value);
  };
  area.append(band, line);
  for (const signal of [axis.cursor_s, axis.view, axis.interval]) signal.watch(place);
}

function steerByDrag(area: HTMLElement, axis: TimeAxis, { click, pull }: Extras): void {
  const band = area.appendChild(el("div", "drag-band"));
  let drag: { mode: DragMode; first: PointerEvent; last: PointerEvent | null } | null = null;
  const spanBetween = (...events: PointerEvent[]): Span => {
    const { left, width } = area.getBoundingClientRect();
    const shares = events.map(({ clientX }) => Math.max(0, Math.min((clientX - left) / width, 1)));
    return { from_s: axis.timeAt(Math.min(...shares)), to_s: axis.timeAt(Math.max(...shares)) };
  };
  const end = () => {
    drag = null;
    band.hidden = true;
  };

  area.addEventListener("pointerdown", (event) => {
    if (event.button > MIDDLE_BUTTON) return;
    const pans = event.shiftKey || event.button === MIDDLE_BUTTON;
    const measures = event.ctrlKey || event.metaKey || event.altKey;
    drag = {
      mode: pans ? "pan" : measures ? "measure" : axis.dragMode.value,
      first: event,
      last: null,
    };
    area.setPointerCapture(event.pointerId);
    area.focus({ preventScroll: true });
  });
  area.addEventListener("pointermove", (event) => {
    if (!drag) return;
    const before = drag.last ?? drag.first;
    const [right_px, down_px] = [event.clientX - before.clientX, event.clientY - before.clientY];
    if (!drag.last && Math.hypot(right_px, drag.mode === "pan" ? down_px : 0) < SHORTEST_DRAG_PX)
      return;
    drag.last = event;
    if (drag.mode === "pan") {
      axis.pan(-right_px / area.clientWidth, true);
      pull?.(down_px);
    } else {
      placeBand(band, axis, spanBetween(drag.first, event));
    }
  });
  area.addEventListener("pointerup", (event) => {
    if (!drag) return;
    const { mode, first, last } = drag;
    const span = spanBetween(first, event);
    end();
    if (!last) click?.(event);
    else if (mode === "zoom" && span.to_s > span.from_s) axis.show(span);
    else if (mode === "measure" && span.to_s > span.from_s) axis.interval.set(span);
  });
  area.addEventListener("pointercancel", end);
  axis.dragMode.watch((mode) => (area.dataset.drag = mode));
  end();
}

/** For an element that spans the view exactly. The bare wheel scrolls the page as usual, unless
 * the element has the focus. */
export function steerByPointer(area: HTMLElement, axis: TimeAxis, extras: Extras = {}): void {
  const point = (event: MouseEvent) => {
    const { left, width } = area.getBoundingClientRect();
    axis.cursor_s.set(axis.timeAt((event.clientX - left) / width));
  };
  const turn = (event: WheelEvent) => {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_PIXELS_PER_LINE;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      axis.pan(((event.deltaX || event.deltaY) * pixels) / area.clientWidth, true);
    else if (event.ctrlKey || event.metaKey || document.activeElement === area)
      axis.zoom(2 ** ((-event.deltaY * pixels) / WHEEL_PIXELS_PER_DOUBLING), true);
    else return;
    event.preventDefault();
    point(event);
  };
  area.tabIndex = 0;
  addOverlays(area, axis);
  steerByDrag(area, axis, extras);
  area.addEventListener("pointermove", point);
  area.addEventListener("pointerleave", () => axis.cursor_s.set(null));
  area.addEventListener("dblclick", () => axis.reset());
  area.addEventListener("wheel", turn, { passive: false });
}
