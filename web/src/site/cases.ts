/** The saved cases. An operator can add and remove them here. */
import { button, card, el, fill, type Child } from "../ui/dom";
import { count } from "../ui/units";
import type { Case } from "./answers";
import { apiAddress, ask, reason, send } from "./api";
import { jobsLink, link, reportLink } from "./links";
import { message, type Page, type Visit } from "./page";

function change(action: string, request: object, complaint: HTMLElement, visit: Visit): void {
  send(apiAddress(`cases/${action}`), { method: "POST", body: JSON.stringify(request) }).then(
    () => visit.go(location.pathname + location.search),
    (failure: unknown) => fill(complaint, reason(failure)),
  );
}

function origin({ job }: Case): Child[] {
  if (!job) return [];
  const conditions = [job.name, job.user, job.partition, job.nodes && count(job.nodes, "node"), job.cores && count(job.cores, "core")];
  const words = conditions.filter(Boolean).join(", ");
  return [el("dt", "", "Job"), el("dd", "", reportLink(job), words && ` (${words})`)];
}

/** A case cannot be brought back, so the first click only asks. */
function remover(saved: Case, visit: Visit): HTMLElement {
  const holder = el("span", "cost");
  const offer = () => fill(holder, button("link", confirm, "Remove"));
  const confirm = () => {
    const keep = button("link", offer, "Keep");
    const remove = () => change("remove", { id: saved.id }, holder, visit);
    fill(holder, button("link complaint", remove, "Remove for good"), " · ", keep);
    keep.focus();
  };
  offer();
  return holder;
}

function caseView(saved: Case, visit: Visit): HTMLElement {
  const pair = (name: string, value: Child) => [el("dt", "", name), el("dd", "", value)];
  return el(
    "li",
    "finding note",
    el(
      "div",
      "finding-head",
      el("h3", "", jobsLink({ finding: saved.sign }, saved.sign)),
      el("span", "muted", `Case ${saved.id}`, saved.saved && `, saved ${saved.saved.slice(0, 10)}`),
      visit.session.role === "operator" && remover(saved, visit),
    ),
    el(
      "dl",
      "pairs",
      ...pair("Cause", saved.cause),
      ...pair("Fix", saved.fix),
      ...pair("Seen", el("span", "muted", saved.traits.join(", "))),
      ...origin(saved),
    ),
  );
}

function saveForm(visit: Visit): HTMLElement {
  const field = (tag: "input" | "textarea", name: string, label: string, required = false) =>
    el("label", "", el("span", "", label), Object.assign(el(tag, ""), { name, required }));
  const complaint = el("p", "complaint");
  const form = el(
    "form",
    "stack",
    el(
      "div",
      "fields",
      field("input", "job", "Job id", true),
      field("input", "cluster", "Cluster, if need be"),
      field("input", "sign", "Finding, if not its first"),
    ),
    el(
      "div",
      "halves",
      field("textarea", "cause", "Confirmed cause", true),
      field("textarea", "fix", "Fix", true),
    ),
    el(
      "div",
      "actions",
      el("button", "primary", "Save"),
      el("span", "muted", "All users can read the cause and the fix, but not which job it was."),
    ),
    complaint,
  );
  complaint.setAttribute("role", "alert");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    change("save", Object.fromEntries(new FormData(form)), complaint, visit);
  });
  return card("save-case", "Save a case", form);
}

async function show(visit: Visit): Promise<Child[]> {
  const { cases } = await ask<{ cases: Case[] }>("cases");
  const download = Object.assign(link(apiAddress("cases"), "Export"), { download: "cases.json" });
  cases.sort((first, second) => (second.saved ?? "").localeCompare(first.saved ?? ""));
  return [
    cases.length > 0
      ? card(
          "cases",
          count(cases.length, "case"),
          el("ol", "findings", ...cases.map((saved) => caseView(saved, visit))),
          el("p", "pager", download),
        )
      : message(
          "No case is saved",
          "A case keeps the confirmed cause of a finding, and its fix. The report of each job that resembles it then shows them.",
        ),
    visit.session.role === "operator" && saveForm(visit),
  ];
}

export const casesPage: Page = { name: "cases", title: "Cases", fields: [], show };
