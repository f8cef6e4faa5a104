/** The rows of the legend, what the reader made of them, and how each kind looks as a result. */
import { Signal } from "../ui/signal";
import type { Palette } from "../ui/theme";
import { familyColour, parseCss, parseNamed, themeColour, toCss, type Rgb } from "./colours";
import { NONE, type CategoryData, type TimelineData } from "./data";

const STORAGE_KEY = "sonde-legend";
/** From the bottom of a row up, where a pixel holds several. */
const STACKING = ["wait", "file", "call", "state", "instant", "message"];

export interface Category {
  index: number;
  /** As in the trace; `name` is the reader's. */
  given: Omit<CategoryData, "type"> & { type: CategoryData["type"] | "message" };
  name: string;
  colour: Rgb;
  isShown: boolean;
  isSearched: boolean;
}

export interface Figures {
  count: number;
  inclusive_ns: number;
  exclusive_ns: number;
}

/** A kind as it is drawn. */
export interface Look {
  /** Is the same for all kinds that look alike. */
  id: number;
  /** The innermost that is shown. */
  category: Category;
  /** Those that are shown, from the outermost to that one. */
  nesting: Category[];
  order: number;
}

type Preferences = Map<string, { name?: string; colour?: string }>;

/** A browser may refuse storage to a file, and then the choices last as long as the page. */
function loadPreferences(): Preferences {
  try {
    return new Map(JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]") as Preferences);
  } catch {
    return new Map();
  }
}

function savePreferences(preferences: Preferences): void {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...preferences]));
  } catch {
    // As above.
  }
}

export class Categories {
  readonly all: Category[];
  /** Stands for kind 0. It is the last of all, if the trace has messages. */
  readonly messages: Category;
  /** By kind; undefined where nothing is drawn. */
  looks: (Look | undefined)[] = [];
  readonly changed = new Signal({});
  private readonly preferences = loadPreferences();

  constructor(
    private readonly data: TimelineData,
    private readonly palette: Signal<Palette>,
  ) {
    const create = (given: Category["given"], index: number): Category => {
      return { index, given, name: given.name, colour: [0, 0, 0], isShown: true, isSearched: true };
    };
    this.all = data.categories.map(create);
    this.messages = create({ name: "Messages", type: "message", family: "other" }, this.all.length);
    if (data.kinds[0]?.[2]) this.all.push(this.messages);
    palette.watch(() => this.dress());
  }

  ofKind(kind: number): Category {
    return this.all[this.data.kinds[kind]?.[1] ?? NONE] ?? this.messages;
  }

  /** From the outermost to the kind's own. */
  nestingOf(kind: number): Category[] {
    const nesting = [];
    for (; kind > 0; kind = this.data.kinds[kind]?.[0] ?? 0) nesting.push(this.ofKind(kind));
    return nesting.reverse();
  }

  /** From each kind's count and exclusive time. A state inside itself counts once. */
  addUp(totals: Iterable<[kind: number, count: number, ns: number]>): Map<Category, Figures> {
    const sums = new Map<Category, Figures>();
    const of = (category: Category) => {
      const figures = sums.get(category) ?? { count: 0, inclusive_ns: 0, exclusive_ns: 0 };
      sums.set(category, figures);
      return figures;
    };
    for (const [kind, count, exclusive_ns] of totals) {
      if (count === 0 && exclusive_ns === 0) continue;
      of(this.ofKind(kind)).count += count;
      if (kind > 0) of(this.ofKind(kind)).exclusive_ns += exclusive_ns;
      for (const category of new Set(this.nestingOf(kind)))
        of(category).inclusive_ns += exclusive_ns;
    }
    return sums;
  }

  /** Is remembered for every report with a category of that name. An empty value undoes it. */
  prefer({ given }: Category, choice: { name: string } | { colour: string }): void {
    this.preferences.set(given.name, { ...this.preferences.get(given.name), ...choice });
    savePreferences(this.preferences);
    this.dress();
  }

  restore(): void {
    for (const category of this.all) {
      category.isShown = category.isSearched = true;
      this.preferences.delete(category.given.name);
    }
    savePreferences(this.preferences);
    this.dress();
  }

  private dress(): void {
    const members = new Map<string, number>();
    const time_ns = this.all.map(() => 0);
    for (const [, index, , ns] of this.data.kinds.slice(1))
      time_ns[index] = (time_ns[index] ?? 0) + ns;
    // The family's purest colour goes to the member that covers the most.
    const byTime = [...this.all].sort((a, b) => (time_ns[b.index] ?? 0) - (time_ns[a.index] ?? 0));
    for (const category of byTime) {
      const { name, colour = "", family } = category.given;
      const preferred = this.preferences.get(name);
      const chosen = parseCss(preferred?.colour ?? "") ?? parseNamed(colour);
      const member = members.get(family) ?? 0;
      members.set(family, member + 1);
      category.name = preferred?.name || name;
      category.colour =
        chosen ??
        (category === this.messages
          ? themeColour(this.palette.value, "ink")
          : familyColour(this.palette.value, family, member));
    }
    this.update();
  }

  /** To be called after a change to `isShown` or `isSearched`. */
  update(): void {
    this.looks = [];
    for (const [id, [parent]] of this.data.kinds.entries()) {
      const [around, category] = [this.looks[parent], this.ofKind(id)];
      const order = STACKING.indexOf(category.given.type) * this.all.length + category.index;
      const nesting = [...(around?.nesting ?? []), category];
      this.looks.push(id > 0 && category.isShown ? { id, category, nesting, order } : around);
    }
    this.changed.set({});
  }
}

export function swatchOf(category: Category): HTMLElement {
  const swatch = document.createElement("i");
  swatch.className = `swatch is-${category.given.type}`;
  swatch.style.setProperty("--tone", toCss(category.colour));
  return swatch;
}
