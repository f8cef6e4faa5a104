import { Signal } from "./signal";

/** Gives a colour of styles/theme.css, such as "ink", for drawing on a canvas. */
export type Palette = (name: string) => string;

function applyTheme(dark: boolean): Palette {
  const root = document.documentElement;
  const known = new Map<string, string>();
  root.dataset.theme = dark ? "dark" : "light";
  return (name) => {
    const colour = known.get(name) ?? getComputedStyle(root).getPropertyValue(`--${name}`).trim();
    known.set(name, colour);
    return colour;
  };
}

/** Follows the system's light or dark setting, except on paper. */
export function followTheme(): Signal<Palette> {
  const dark = matchMedia("screen and (prefers-color-scheme: dark)");
  const palette = new Signal(applyTheme(dark.matches));
  const follow = () => palette.set(applyTheme(dark.matches));
  dark.addEventListener("change", follow);
  addEventListener("beforeprint", () => palette.set(applyTheme(false)));
  addEventListener("afterprint", follow);
  return palette;
}
