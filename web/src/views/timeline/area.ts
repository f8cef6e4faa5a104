/** The rows of the timeline with their names and ruler, and what the pointer and keys do there. */
import { isTaken, steerByPointer } from "../../plot/controls";
import { timeTicks } from "../../plot/ticks";
import { NONE } from "../../timeline/data";
import type { Thing, Timeline } from "../../timeline/timeline";
import { el, fill, percentOf } from "../../ui/dom";
import { Signal } from "../../ui/signal";
import type { TimelineCanvas } from "./canvas";
import { describe } from "./details";
import { gutterView, toggleChosen, toggleNode, toggleProcess } from "./gutter";

const TOOLTIP_GAP_PX = 14;
const LETTER_PX = 7;

export class TimelineArea {
  readonly element: HTMLElement;
  readonly area = el("div", "area");
  private readonly ruler = el("div", "time-ruler");
  private readonly tooltip = el("div", "tooltip");
  private readonly outline = el("div", "row-outline");
  private readonly pointedRow = new Signal<number | null>(null);

  constructor(
    private readonly timeline: Timeline,
    private readonly canvas: TimelineCanvas,
  ) {
    const { area, ruler, tooltip } = this;
    const { rows, scene } = timeline;
    area.append(canvas.element, this.outline);
    area.setAttribute("role", "img");
    area.setAttribute(
      "aria-label",
      "Timeline of each rank; the up and down keys choose a row, and Enter describes it",
    );
    canvas.isBusy.watch((isBusy) => area.setAttribute("aria-busy", String(isBusy)));
    steerByPointer(area, scene.axis, {
      click: (event) => timeline.selected.set(this.thingUnder(event)),
      pull: (down_px) => rows.scrollTo(rows.scroll_px.value - down_px),
    });
    this.element = el("div", "timeline-frame", ruler, this.scroller(), tooltip);
    this.followPointer();
    this.followKeys();
    scene.axis.view.watch(() => this.showRuler());
    new ResizeObserver(() => this.fit()).observe(ruler);
  }

  /** The rows stick to the top of an element as high as all of them, so the browser scrolls them. */
  private scroller(): HTMLElement {
    const { rows } = this.timeline;
    const stage = el("div", "stage", gutterView(this.timeline), this.area);
    const all = el("div", "", stage);
    const scroller = el("div", "scroller", all);
    scroller.tabIndex = -1;
    const follow = () => {
      all.style.height = `${rows.total_px}px`;
      scroller.style.height = stage.style.height = `${rows.view_px}px`;
      if (Math.abs(scroller.scrollTop - rows.scroll_px.value) >= 1)
        scroller.scrollTop = rows.scroll_px.value;
    };
    for (const signal of [rows.layout, rows.scroll_px]) signal.watch(follow);
    new ResizeObserver(follow).observe(scroller); // it cannot scroll before it is in the page
    scroller.addEventListener("scroll", () => rows.scrollTo(scroller.scrollTop));
    const resize = (event: WheelEvent) => {
      if (!event.altKey) return;
      event.preventDefault();
      event.stopPropagation();
      rows.resize(event.deltaY < 0 ? 2 : 0.5, event.clientY - stage.getBoundingClientRect().top);
    };
    scroller.addEventListener("wheel", resize, { capture: true, passive: false });
    return scroller;
  }

  /** The ruler has the plots' width, whether or not a scrollbar takes room from the rows. */
  private fit(): void {
    const width_px = this.ruler.clientWidth;
    if (width_px === 0) return;
    this.area.style.width = `${width_px}px`;
    this.canvas.resize(width_px);
    this.showRuler();
  }

  private showRuler(): void {
    const { axis } = this.timeline.scene;
    const width_px = parseFloat(this.area.style.width);
    const ticks = timeTicks(axis.view.value, width_px).map(({ time_s, label }) => {
      const tick = el("span", "", label);
      tick.style.left = percentOf(axis.shareAt(time_s));
      tick.hidden = (1 - axis.shareAt(time_s)) * width_px < LETTER_PX * label.length; // or it is cut
      return tick;
    });
    fill(this.ruler, ...ticks);
  }

  private thingUnder({ clientX, clientY }: MouseEvent): Thing | null {
    const { left, top } = this.area.getBoundingClientRect();
    return this.canvas.picture?.thingAt(clientX - left, clientY - top, true) ?? null;
  }

  private followPointer(): void {
    const { area, tooltip, timeline } = this;
    const hide = () => (tooltip.hidden = true);
    area.addEventListener("pointermove", (event) => {
      const thing = event.buttons ? null : this.thingUnder(event);
      tooltip.hidden = !thing;
      if (!thing) return;
      fill(tooltip, ...describe(timeline, thing));
      const beside = (at_px: number, size_px: number, room_px: number) =>
        `${at_px + TOOLTIP_GAP_PX + size_px < room_px ? at_px + TOOLTIP_GAP_PX : Math.max(at_px - TOOLTIP_GAP_PX - size_px, 0)}px`;
      tooltip.style.left = beside(
        event.clientX,
        tooltip.offsetWidth,
        document.documentElement.clientWidth,
      );
      tooltip.style.top = beside(event.clientY, tooltip.offsetHeight, innerHeight);
    });
    area.addEventListener("pointerleave", hide);
    for (const signal of [timeline.scene.axis.view, timeline.rows.scroll_px]) signal.watch(hide);
  }

  private followKeys(): void {
    const { area, outline, pointedRow, timeline } = this;
    const { rows, scene, selected } = timeline;
    const move = (step: number) => {
      const row = pointedRow.value === null ? rows.inSight[0] : pointedRow.value + step;
      pointedRow.set(Math.max(0, Math.min(row, rows.list.length - 1)));
      rows.reveal(pointedRow.value ?? NONE);
    };
    const inspect = (row: number) => {
      const { picture } = this.canvas;
      const x = (scene.axis.cursorShare() ?? 0.5) * (picture?.width_px ?? 0);
      selected.set(picture?.thingAt(x, rows.topOf(row + 0.5), false) ?? null);
    };
    const keys: Record<string, (row: number) => void> = {
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      PageDown: () => move(Math.floor(rows.view_px / rows.row_px)),
      PageUp: () => move(-Math.floor(rows.view_px / rows.row_px)),
      Enter: inspect,
      " ": (row) => toggleChosen(rows, row, row),
      o: (row) => toggleProcess(rows, rows.list[row]?.processes[0] ?? NONE),
      c: (row) => toggleNode(rows, rows.list[row]?.node ?? NONE),
      Escape: () => selected.set(null),
    };
    area.addEventListener("keydown", (event) => {
      const action = keys[event.key];
      if (!action || isTaken(event)) return;
      event.preventDefault();
      action(Math.min(pointedRow.value ?? rows.inSight[0], rows.list.length - 1));
    });
    area.addEventListener("blur", () => pointedRow.set(null));
    for (const signal of [pointedRow, rows.scroll_px, rows.layout])
      signal.watch(() => {
        outline.hidden = pointedRow.value === null;
        outline.style.top = `${rows.topOf(pointedRow.value ?? 0)}px`;
        outline.style.height = `${rows.row_px}px`;
      });
  }
}
