import type { Span } from "../data/charts";
import { elapsed } from "../ui/units";

const STEPS_S = [
  ...[-9, -8, -7, -6, -5, -4, -3, -2, -1].flatMap((power) =>
    [1, 2, 5].map((it) => it * 10 ** power),
  ),
  ...[1, 60].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((it) => it * unit)),
  ...[1, 2, 3, 6, 12].map((hours) => hours * 3600),
  ...[1, 10, 100, 1000, 1e4, 1e5].flatMap((days) => [1, 2, 5].map((it) => it * days * 86400)),
];
const LEAST_SPACE_PX = 90;
const LETTER_PX = 8;

/** Round times, as many as there is room to label. */
export function timeTicks(
  { from_s, to_s }: Span,
  width_px: number,
): { time_s: number; label: string }[] {
  const length_s = to_s - from_s;
  const space_px = Math.max(LEAST_SPACE_PX, LETTER_PX * elapsed(to_s, length_s / 10).length);
  const step_s = STEPS_S.find((it) => (it * width_px) / length_s >= space_px);
  if (!step_s) return [];
  const first = Math.ceil(from_s / step_s);
  return Array.from({ length: Math.floor(to_s / step_s) - first + 1 }, (_, index) => {
    const time_s = (first + index) * step_s;
    return { time_s, label: elapsed(time_s, step_s) };
  });
}
