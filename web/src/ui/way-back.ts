/** Lets a job's report lead back to the page of the site that led to it, filters and all. */
import { el } from "./dom";

const KEY = "sonde-site-query";

/** A browser may be set to refuse all storage. */
function storage(): Storage | null {
  try {
    return sessionStorage;
  } catch {
    return null;
  }
}

export function rememberSitePage(): void {
  storage()?.setItem(KEY, location.search);
}

/** For a report at jobs/ID. */
export function wayBack(): HTMLElement {
  const query = new URLSearchParams(storage()?.getItem(KEY) ?? "");
  const element = el("a", "link way-back", `← Back to the ${query.get("page") ?? "jobs"}`);
  element.href = `../?${query.toString()}`;
  return element;
}
