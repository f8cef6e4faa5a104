/** Quantities as src/base/units.c writes them, so that the page and the digest agree. */

const PREFIXES = ["", "k", "M", "G", "T", "P", "E"];
const PREFIXED_UNITS = ["B", "B/s", "flop/s", "W", "Hz"];

/** With `digits`, that many significant ones; otherwise two, or the whole number. */
export function number(value: number, digits?: number): string {
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4))
    return Number(value.toPrecision(digits ?? 2)).toExponential();
  // Rounding twice keeps the noise of a sum from tipping a half.
  const precise = Number(Number(value.toPrecision(12)).toPrecision(digits ?? 2));
  const rounded = size >= (digits ? 10 ** digits : 9.95) ? Math.round(value) : precise;
  return (rounded + 0).toLocaleString("en-US", {
    useGrouping: size >= 9999.5,
    maximumFractionDigits: 12,
  });
}

export function count(amount: number, noun: string): string {
  return `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

export function percent(share: number): string {
  return `${Math.abs(share) < 0.01 ? Math.round(1000 * share) / 10 : Math.round(100 * share)}%`;
}

/** Whole percentages that total 100: what rounding down leaves goes to the largest remainders. */
export function wholePercents(shares: number[]): number[] {
  const total = shares.reduce((sum, share) => sum + share, 0) || 1;
  const parts = shares.map((share) => (100 * share) / total);
  const left = 100 - parts.reduce((sum, part) => sum + Math.floor(part), 0);
  const raised = parts
    .map((part, index) => ({ index, remainder: part % 1 }))
    .sort((a, b) => b.remainder - a.remainder)
    .slice(0, left);
  return parts.map((part, i) => Math.floor(part) + Number(raised.some((it) => it.index === i)));
}

function timeUnit(time_s: number): [name: string, length_s: number] {
  if (time_s > 0 && time_s < 0.9995e-6) return ["ns", 1e-9];
  if (time_s > 0 && time_s < 0.9995e-3) return ["µs", 1e-6];
  if (time_s > 0 && time_s < 0.0995) return ["ms", 1e-3];
  if (time_s < 119.5) return ["s", 1];
  if (time_s < 3 * 3600) return ["min", 60];
  return time_s < 10 * 86400 ? ["h", 3600] : ["days", 86400];
}

export function duration(time_s: number): string {
  const [name, length_s] = timeUnit(time_s);
  return `${number(time_s / length_s)} ${name}`;
}

/** For events of a trace, whose lengths are known exactly. */
export function exactDuration(time_ns: number): string {
  const size_s = Math.abs(time_ns) / 1e9;
  const [name, length_s] = size_s >= 1e-3 && size_s < 0.99995 ? ["ms", 1e-3] : timeUnit(size_s);
  return `${number(time_ns / 1e9 / length_s, 4)} ${name}`;
}

/** "62 core-hours", with `what` as "core". */
export function resourceTime(time_s: number, what: string): string {
  if (time_s < 119.5) return `${number(time_s)} ${what}-seconds`;
  return time_s < 3600
    ? `${number(time_s / 60)} ${what}-minutes`
    : `${number(time_s / 3600)} ${what}-hours`;
}

function withPrefix(value: number, gap: string, unit: string, digits?: number): string {
  let index = 0;
  for (; Math.abs(value) >= 999.5 && index + 1 < PREFIXES.length; index++) value /= 1000;
  return `${number(value, digits)}${gap}${PREFIXES[index] ?? ""}${unit}`;
}

export function quantity(value: number, unit: string, digits?: number): string {
  if (unit === "%") return digits ? `${number(value, digits)}%` : percent(value / 100);
  if (unit === "1/s") return `${number(value, digits)}/s`;
  if (!PREFIXED_UNITS.includes(unit)) return `${number(value, digits)}${unit && " "}${unit}`;
  return withPrefix(unit.startsWith("B") && !digits ? Math.round(value) : value, " ", unit, digits);
}

export function bytes(amount: number): string {
  return quantity(amount, "B");
}

/** A tick's label, which has little room: large plain numbers take a prefix too. */
export function tickLabel(value: number, unit: string): string {
  const digits = 7;
  if (unit === "%" || PREFIXED_UNITS.includes(unit)) return quantity(value, unit, digits);
  const suffix = unit === "1/s" ? "/s" : "";
  return Math.abs(value) < 1e4
    ? number(value, digits) + suffix
    : withPrefix(value, "", suffix, digits);
}

/** A time since the job's start, such as "2 h 30 min", as exact as `resolution_s` calls for. */
export function elapsed(time_s: number, resolution_s: number): string {
  if (time_s < 0) return `−${elapsed(-time_s, resolution_s)}`.replace(/^−0$/, "0");
  const grain_s =
    [86400, 3600, 60].find((length_s) => resolution_s >= length_s) ??
    Math.min(1, 10 ** Math.floor(Math.log10(Math.max(resolution_s, 1e-9)) + 1e-9));
  let rest_s = Math.round(time_s / grain_s) * grain_s;
  const parts: string[] = [];
  for (const [name, length_s] of [
    ["d", 86400],
    ["h", 3600],
    ["min", 60],
  ] as const) {
    if (name === "d" && time_s < 3 * length_s) continue; // time limits are known as 24 h or 48 h
    const whole = Math.floor(rest_s / length_s + 1e-12);
    if (whole > 0) parts.push(`${whole} ${name}`);
    rest_s -= whole * length_s;
  }
  const [name, length_s] =
    parts.length === 0 && grain_s < 0.01 && rest_s < 1 ? ["ms", 1e-3] : ["s", 1];
  const decimals = Math.max(Math.round(Math.log10(length_s / grain_s)), 0);
  const digits = (rest_s / length_s).toFixed(decimals).replace(/\.0*$|(\.\d*?[1-9])0+$/, "$1");
  if (rest_s >= grain_s / 2) parts.push(`${digits} ${name}`);
  return parts.join(" ") || "0";
}
