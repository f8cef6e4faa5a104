/** The form above a page. The address holds its state. */
import { el } from "../ui/dom";
import { changedAddress, currentQuery, link, type Changes } from "./links";

export interface Field {
  /** The API's parameter. */
  name: string;
  label: string;
  hint?: string;
  choices?: string[];
  isSwitch?: boolean;
  /** It is folded away until it has a value. */
  isRare?: boolean;
}

export const DATE_HINT = "7d, 2026-01-31";

export const SCOPE_FIELDS: Field[] = [
  { name: "since", label: "Since (UTC)", hint: DATE_HINT },
  { name: "until", label: "Until (UTC)", hint: DATE_HINT },
  { name: "cluster", label: "Cluster" },
  { name: "partition", label: "Partition" },
  { name: "user", label: "User" },
  { name: "account", label: "Account" },
];

function control(field: Field, value: string): HTMLInputElement | HTMLSelectElement {
  const { name, choices, hint = "" } = field;
  if (choices) {
    const options = [...new Set(["", ...choices, value])].map(
      (it) => new Option(it.replaceAll("_", " ") || "any", it),
    );
    return Object.assign(el("select", "", ...options), { name, value });
  }
  return Object.assign(
    el("input", ""),
    { name, spellcheck: false, autocomplete: "off" },
    field.isSwitch
      ? { type: "checkbox", value: "1", checked: Boolean(value) }
      : { type: "text", value, placeholder: hint },
  );
}

function ranges(): HTMLElement {
  const range = (label: string, since: string) => link(changedAddress({ since, until: null }), label);
  const links = [range("Last day", "1d"), range("Week", "7d"), range("30 days", "30d"), range("All", "1970-01-01")];
  return el("p", "ranges", ...links);
}

export function filterForm(fields: Field[], go: (address: string) => void): HTMLElement {
  const query = currentQuery();
  const entry = (field: Field) =>
    el(
      "label",
      field.isSwitch ? "switch" : `field-${field.name}`,
      el("span", "", field.label),
      control(field, query.get(field.name) ?? ""),
    );
  const rare = fields.filter((field) => field.isRare);
  const more = el(
    "details",
    "",
    el("summary", "link", "More filters"),
    el("div", "fields", ...rare.map(entry)),
  );
  more.open = rare.some((field) => query.has(field.name));
  const changes = (value: (name: string) => string | null): Changes =>
    Object.fromEntries(fields.map(({ name }) => [name, value(name)]));
  const cleared = changedAddress(changes(() => null));
  const form = el(
    "form",
    "card filters",
    el(
      "div",
      "fields",
      ...fields.filter((field) => !field.isRare).map(entry),
      el("div", "actions", el("button", "primary", "Show"), link(cleared, "Clear")),
    ),
    rare.length > 0 ? more : ranges(),
  );
  const apply = () => {
    const values = new FormData(form);
    go(changedAddress(changes((name) => (values.get(name) as string | null)?.trim() ?? null)));
  };
  form.setAttribute("role", "search");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    apply();
  });
  form.addEventListener("change", ({ target }) => {
    if ((target as HTMLInputElement).type !== "text") apply();
  });
  return form;
}
