/** What every page is made of. */
import { el, labelled, type Child } from "../ui/dom";
import type { Signal } from "../ui/signal";
import type { Palette } from "../ui/theme";
import { number } from "../ui/units";
import type { Field } from "./filters";

export interface Session {
  role: "operator" | "user" | null;
  user: string | null;
  can_sign_out: boolean;
}

export interface Visit {
  session: Session;
  palette: Signal<Palette>;
  /** The parameters of the address that the page's fields know. */
  query: URLSearchParams;
  go: (address: string) => void;
}

export interface Page {
  /** In the address, and in the API. */
  name: string;
  title: string;
  fields: Field[];
  /** Whether it reads every job in its scope. */
  isSurvey?: boolean;
  show: (visit: Visit) => Promise<Child[]>;
}

export function message(title: string, ...children: Child[]): HTMLElement {
  return el("section", "card message", el("h2", "", title), el("p", "muted", ...children));
}

export function noJobs({ query, session }: Visit): HTMLElement {
  if ([...query].length > 0) return message("No job matches", "Try fewer filters.");
  if (session.role === "user")
    return message("No jobs yet", `No job is stored under the name ${session.user ?? ""}.`);
  return message(
    "No jobs yet",
    "They appear once ",
    el("code", "", "sonde agent"),
    " runs on the nodes, or ",
    el("code", "", "sonde import"),
    " has read the scheduler's history.",
  );
}

/** Users' text, cut to its column. */
export function clipped(text: string | null): Child {
  return text && labelled(el("bdi", "clipped", text), text);
}

export function dateText(date: string): string {
  return date.slice(0, 16).replace("T", " ");
}

export function hours(amount: number): string {
  return amount > 0 && amount < 0.01 ? "<0.01" : number(amount);
}
