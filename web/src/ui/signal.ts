/** A value that views share. */
export class Signal<Value> {
  private readonly listeners: ((value: Value) => void)[] = [];

  constructor(private current: Value) {}

  get value(): Value {
    return this.current;
  }

  set(value: Value): void {
    if (value === this.current) return;
    this.current = value;
    for (const listener of this.listeners) listener(value);
  }

  /** Calls the listener now, and after every change. */
  watch(listener: (value: Value) => void): void {
    this.listeners.push(listener);
    listener(this.current);
  }
}
