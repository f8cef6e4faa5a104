import type { Span } from "../data/charts";
import { Signal } from "../ui/signal";

/** Turns of the wheel or moves of a drag that follow each other this closely are one step back. */
const GESTURE_MS = 500;

export type DragMode = "zoom" | "pan" | "measure";

/** The stretch of the job that every plot shows, and the moment that is pointed at. */
export class TimeAxis {
  readonly view: Signal<Span>;
  readonly cursor_s = new Signal<number | null>(null);
  /** The span that is being measured. */
  readonly interval = new Signal<Span | null>(null);
  /** What a drag does without a key. */
  readonly dragMode = new Signal<DragMode>("zoom");
  readonly past: Span[] = [];
  readonly future: Span[] = [];
  private lastGesture_ms = -Infinity;

  constructor(
    readonly whole: Span,
    private readonly shortest_s: number,
  ) {
    this.view = new Signal(whole);
  }

  get length_s(): number {
    return this.view.value.to_s - this.view.value.from_s;
  }

  /** Shows the nearest span that lies within the job and is not too short. */
  show({ from_s, to_s }: Span, isGesture = false): void {
    const length_s = Math.max(to_s - from_s, this.shortest_s);
    const latest_s = this.whole.to_s - length_s;
    if (latest_s - this.whole.from_s < length_s * 1e-9) {
      this.go(this.whole, isGesture);
      return;
    }
    const start_s = Math.max(this.whole.from_s, Math.min((from_s + to_s - length_s) / 2, latest_s));
    this.go({ from_s: start_s, to_s: start_s + length_s }, isGesture);
  }

  reset(): void {
    this.go(this.whole, false);
  }

  back(): void {
    this.retrace(this.past, this.future);
  }

  forward(): void {
    this.retrace(this.future, this.past);
  }

  private retrace(from: Span[], to: Span[]): void {
    const span = from.pop();
    if (!span) return;
    to.push(this.view.value);
    this.lastGesture_ms = -Infinity;
    this.view.set(span);
  }

  private go(span: Span, isGesture: boolean): void {
    const [{ from_s, to_s }, now_ms] = [this.view.value, performance.now()];
    if (span.from_s === from_s && span.to_s === to_s) return;
    if (!isGesture || now_ms - this.lastGesture_ms > GESTURE_MS) this.past.push(this.view.value);
    this.lastGesture_ms = isGesture ? now_ms : -Infinity;
    this.future.length = 0;
    this.view.set(span);
  }

  /** A factor above 1 zooms in. The moment under the cursor, or else the middle, stays in place. */
  zoom(factor: number, isGesture = false): void {
    const share = this.cursorShare() ?? 0.5;
    const length_s = Math.max(this.length_s / factor, this.shortest_s);
    const from_s = this.timeAt(share) - share * length_s;
    this.show({ from_s, to_s: from_s + length_s }, isGesture);
  }

  /** Moves by a share of the view's length. */
  pan(share: number, isGesture = false): void {
    this.show({ from_s: this.timeAt(share), to_s: this.timeAt(1 + share) }, isGesture);
  }

  /** The time at a share of the view's length, and the reverse. */
  timeAt(share: number): number {
    return this.view.value.from_s + share * this.length_s;
  }

  shareAt(time_s: number): number {
    return (time_s - this.view.value.from_s) / this.length_s;
  }

  /** Null unless the cursor is in view. */
  cursorShare(): number | null {
    const share = this.cursor_s.value === null ? -1 : this.shareAt(this.cursor_s.value);
    return share >= 0 && share <= 1 ? share : null;
  }
}
