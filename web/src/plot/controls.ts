import type { TimeAxis } from "./time-axis";

export const ZOOM_STEP = 2;
const PAN_SHARE = 0.2;
const CURSOR_SHARE = 0.01;
const WHEEL_PIXELS_PER_DOUBLING = 250;
const WHEEL_PIXELS_PER_LINE = 16;

function moveCursor(axis: TimeAxis, direction: number): void {
  const share = (axis.cursorShare() ?? 0.5) + direction * CURSOR_SHARE;
  axis.cursor_s.set(axis.timeAt(Math.max(0, Math.min(1, share))));
}

const KEYS: Record<string, (axis: TimeAxis) => void> = {
  "+": (axis) => axis.zoom(ZOOM_STEP),
  "=": (axis) => axis.zoom(ZOOM_STEP),
  "-": (axis) => axis.zoom(1 / ZOOM_STEP),
  "0": (axis) => axis.reset(),
  ArrowLeft: (axis) => axis.pan(-PAN_SHARE),
  ArrowRight: (axis) => axis.pan(PAN_SHARE),
  ",": (axis) => moveCursor(axis, -1),
  ".": (axis) => moveCursor(axis, 1),
};

/** Lets the keyboard steer the axis while the focus is anywhere in the element. */
export function steerByKeys(element: HTMLElement, axis: TimeAxis): void {
  element.addEventListener("keydown", (event) => {
    const action = KEYS[event.key];
    const inField = event.target instanceof HTMLSelectElement;
    if (!action || inField || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(axis);
  });
}

/** For an element that spans the view exactly. The bare wheel scrolls the page as usual, unless
 * the element has the focus. */
export function steerByPointer(area: HTMLElement, axis: TimeAxis): void {
  const point = (event: MouseEvent) => {
    const { left, width } = area.getBoundingClientRect();
    axis.cursor_s.set(axis.timeAt((event.clientX - left) / width));
  };
  const turn = (event: WheelEvent) => {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_PIXELS_PER_LINE;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      axis.pan(((event.deltaX || event.deltaY) * pixels) / area.clientWidth);
    else if (event.ctrlKey || event.metaKey || document.activeElement === area)
      axis.zoom(2 ** ((-event.deltaY * pixels) / WHEEL_PIXELS_PER_DOUBLING));
    else return;
    event.preventDefault();
    point(event);
  };
  area.tabIndex = 0;
  area.addEventListener("pointermove", point);
  area.addEventListener("pointerdown", () => area.focus({ preventScroll: true }));
  area.addEventListener("pointerleave", () => axis.cursor_s.set(null));
  area.addEventListener("dblclick", () => axis.reset());
  area.addEventListener("wheel", turn, { passive: false });
}
