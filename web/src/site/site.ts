/** The site that `sonde serve` has at its root (src/server/route_site.c). */
import { button, el, fill, type Child } from "../ui/dom";
import { followTheme } from "../ui/theme";
import { rememberSitePage } from "../ui/way-back";
import { ask, reason, Refusal } from "./api";
import { casesPage } from "./cases";
import { filterForm } from "./filters";
import { jobsPage } from "./jobs";
import {
  changedAddress,
  currentQuery,
  currentScope,
  link,
  pick,
  scopedAddress,
  unixText,
  type JobName,
} from "./links";
import { message, type Page, type Session } from "./page";
import { partitionsPage } from "./partitions";
import { identityView, signInView } from "./session";
import { systemPage } from "./system";

const PAGES = [jobsPage, partitionsPage, systemPage, casesPage];
const MOST_JOBS_UNASKED = 100_000;

const palette = followTheme();
const top = el("header", "top");
const filters = el("div", "");
const results = el("div", "results");
let latestRequest = 0;

function currentPage(): Page {
  return PAGES.find((page) => page.name === currentQuery().get("page")) ?? jobsPage;
}

function showTop(session: Session | null): void {
  const tab = (page: Page) => {
    const element = link(scopedAddress({ page: page === jobsPage ? null : page.name }), page.title);
    if (page === currentPage()) element.setAttribute("aria-current", "page");
    return element;
  };
  fill(
    top,
    el("h1", "brand", "Sonde"),
    session?.role && el("nav", "", ...PAGES.map(tab)),
    session && identityView(session, restart),
  );
}

function failureView(failure: unknown): HTMLElement {
  const status = failure instanceof Refusal ? failure.status : 0;
  if (status === 401) return signInView(restart);
  const view =
    status === 400
      ? message("A filter is not valid", reason(failure))
      : message("This page cannot be shown", reason(failure), " ", button("link", restart, "Try again"));
  view.setAttribute("role", "alert");
  return view;
}

/** An answer that a later request has overtaken is dropped. */
async function showResults(load: () => Promise<Child[]>): Promise<void> {
  const request = ++latestRequest;
  results.setAttribute("aria-busy", "true");
  const children = await load().catch((failure: unknown) => [failureView(failure)]);
  if (request !== latestRequest) return;
  fill(results, ...children);
  results.removeAttribute("aria-busy");
}

function loadPage(session: Session, withForm: boolean): Promise<Child[]> {
  const page = currentPage();
  const fields = page.fields.filter(({ name }) => name !== "user" || session.role !== "user");
  const visitor = (redrawsForm: boolean) => (address: string) => {
    if (address !== location.pathname + location.search) history.pushState(null, "", address);
    void showResults(() => loadPage(session, redrawsForm));
  };
  document.title = `${page.title} · Sonde`;
  rememberSitePage();
  showTop(session);
  if (withForm) fill(filters, fields.length > 0 && filterForm(fields, visitor(false)));
  const names = fields.map((field) => field.name);
  return page.show({ session, palette, query: pick(currentQuery(), names), go: visitor(true) });
}

/** A survey of years would keep its reader waiting, so it starts with their last 30 days. */
async function narrowLongHistory(): Promise<void> {
  const scope = currentScope();
  const startOf = async (offset: number) => {
    const query = new URLSearchParams([...scope, ["limit", "1"], ["offset", String(offset)]]);
    return (await ask<{ jobs: JobName[] }>("jobs", query)).jobs[0]?.start;
  };
  if (!currentPage().isSurvey || scope.has("since") || !(await startOf(MOST_JOBS_UNASKED))) return;
  const since_s = Date.parse((await startOf(0)) ?? "") / 1000 - 30 * 86400;
  history.replaceState(null, "", changedAddress({ since: unixText(since_s).slice(0, 10) }));
}

function restart(): void {
  fill(filters);
  fill(results);
  void showResults(async () => {
    const session = await ask<Session>("session");
    showTop(session);
    if (!session.role) return [signInView(restart)];
    // The page itself will say what is wrong, below the form that can put it right.
    await narrowLongHistory().catch(() => null);
    return loadPage(session, true);
  });
}

document.body.append(el("main", "site", top, filters, results));
addEventListener("popstate", restart);
showTop(null);
restart();
