/** The colours of categories: those that a program named, and Sonde's own. */
import type { Palette } from "../ui/theme";
import type { Family } from "./data";

export type Rgb = [red: number, green: number, blue: number];

/** The X11 names that CSS lacks, or gives another meaning. */
const X11_NAMES = new Map([
  ["gray", "#bebebe"],
  ["grey", "#bebebe"],
  ["green", "#00ff00"],
  ["maroon", "#b03060"],
  ["purple", "#a020f0"],
  ["navyblue", "#000080"],
  ["violetred", "#d02090"],
  ["lightgoldenrod", "#eedd82"],
  ["lightslateblue", "#8470ff"],
]);
/** X11's "red1" to "red4" are close to the brightest form of "red", times these. */
const X11_BRIGHTNESS = [1, 0.932, 0.804, 0.548];
const STATE_COLOURS = 6; // from --state-0
/** Towards white, and for a negative one towards black. */
const SHADES = [0, 0.42, -0.32, 0.22, -0.16, 0.6, -0.48];

let parser: CanvasRenderingContext2D | null = null;

/** Null unless it is an opaque colour. */
export function parseCss(text: string): Rgb | null {
  parser ??= document.createElement("canvas").getContext("2d");
  if (!parser) return null;
  parser.fillStyle = "transparent"; // stays if the text is no colour
  parser.fillStyle = text;
  const hex = parser.fillStyle;
  const part = (at: number) => parseInt(hex.slice(at, at + 2), 16);
  return hex.startsWith("#") ? [part(1), part(3), part(5)] : null;
}

export function themeColour(palette: Palette, name: string): Rgb {
  return parseCss(palette(name)) ?? [128, 128, 128];
}

export function toCss(colour: Rgb): string {
  return `#${colour.map((part) => Math.round(part).toString(16).padStart(2, "0")).join("")}`;
}

export function blend([red, green, blue]: Rgb, other: Rgb, share: number): Rgb {
  const part = (own: number, others: number) => own + (others - own) * share;
  return [part(red, other[0]), part(green, other[1]), part(blue, other[2])];
}

/** Takes MPE's names, such as "SteelBlue3", "light blue" or "gray40", and "#rrggbb". */
export function parseNamed(text: string): Rgb | null {
  const plain = text.toLowerCase().replace(/\s|:.*/g, "");
  if (plain.startsWith("#")) return parseCss(plain);
  const [, name = "", digits = ""] = /^([a-z]+)(\d*)$/.exec(plain) ?? [];
  if (digits && /^gr[ae]y$/.test(name))
    return blend([0, 0, 0], [255, 255, 255], Math.min(Number(digits) / 100, 1));
  const colour = parseCss(X11_NAMES.get(name) ?? name);
  if (!colour || !digits) return colour;
  const brightness = X11_BRIGHTNESS[Number(digits) - 1];
  return brightness ? blend([0, 0, 0], colour, (brightness * 255) / Math.max(...colour, 1)) : null;
}

/** For the family's first member, its second, and so on. */
export function familyColour(palette: Palette, family: Family, member: number): Rgb {
  const hues = family === "state" ? STATE_COLOURS : 1;
  const name = family === "state" ? `state-${member % hues}` : `family-${family}`;
  const shade =
    (SHADES[Math.floor(member / hues) % SHADES.length] ?? 0) / (family === "wait" ? 2 : 1);
  const extreme = shade > 0 ? 255 : 0;
  return blend(themeColour(palette, name), [extreme, extreme, extreme], Math.abs(shade));
}

/** Black or white, whichever reads better on the colour. */
export function inkOn([red, green, blue]: Rgb): string {
  return 0.3 * red + 0.59 * green + 0.11 * blue > 125 ? "#000" : "#fff";
}
