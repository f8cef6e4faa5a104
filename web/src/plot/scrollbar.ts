import { el, percentOf } from "../ui/dom";
import type { TimeAxis } from "./time-axis";

/** Where the view lies in the job. The view follows a press or a drag; keys do the same in a plot. */
export function scrollbar(axis: TimeAxis): HTMLElement {
  const thumb = el("div", "thumb");
  const track = el("div", "scrollbar", thumb);
  const { from_s: start_s, to_s: end_s } = axis.whole;
  let grip_s = 0; // from the view's start
  const timeOf = ({ clientX }: PointerEvent) => {
    const { left, width } = track.getBoundingClientRect();
    return start_s + ((clientX - left) / width) * (end_s - start_s);
  };
  const follow = (event: PointerEvent) => {
    const from_s = timeOf(event) - grip_s;
    axis.show({ from_s, to_s: from_s + axis.length_s }, true);
  };
  track.addEventListener("pointerdown", (event) => {
    grip_s = event.target === thumb ? timeOf(event) - axis.view.value.from_s : axis.length_s / 2;
    track.setPointerCapture(event.pointerId);
    follow(event);
  });
  track.addEventListener("pointermove", (event) => {
    if (track.hasPointerCapture(event.pointerId)) follow(event);
  });
  axis.view.watch((view) => {
    track.classList.toggle("is-whole", view === axis.whole);
    thumb.style.left = percentOf((view.from_s - start_s) / (end_s - start_s));
    thumb.style.width = percentOf(axis.length_s / (end_s - start_s));
  });
  return track;
}
