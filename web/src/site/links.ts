/** The site's addresses: "?page=NAME", and then the API's own parameters. */
import { el, type Child } from "../ui/dom";
import { HOME } from "./api";

/** Null unsets a parameter. */
export type Changes = Record<string, string | null>;

export interface JobName {
  id: string;
  cluster: string | null;
  start: string | null;
}

/** The parameters that stay from page to page. */
const SCOPE = ["cluster", "partition", "user", "account", "since", "until"];

/** What a filter takes for a name that is not known. */
export const NAMELESS = "-";

export function currentQuery(): URLSearchParams {
  return new URLSearchParams(location.search);
}

export function pick(query: URLSearchParams, names: string[]): URLSearchParams {
  return new URLSearchParams([...query].filter(([name, value]) => value && names.includes(name)));
}

function address(query: URLSearchParams, changes: Changes): string {
  for (const [name, value] of Object.entries(changes)) {
    if (value) query.set(name, value);
    else query.delete(name);
  }
  return `${HOME}?${query.toString()}`.replace(/\?$/, "");
}

export function currentScope(): URLSearchParams {
  return pick(currentQuery(), SCOPE);
}

/** This page with other parameters, from the top of its list. */
export function changedAddress(changes: Changes): string {
  return address(currentQuery(), { offset: null, ...changes });
}

/** Another page in the same scope: the list of jobs, unless the changes name one. */
export function scopedAddress(changes: Changes): string {
  return address(currentScope(), changes);
}

export function unixText(time_s: number): string {
  return new Date(Math.round(time_s) * 1000).toISOString().replace(".000", "");
}

/** The jobs that ran at that moment, whenever they started. */
export function runningAddress(time_s: number): string {
  return scopedAddress({ at: unixText(time_s), since: null, until: null, sort: "core-hours" });
}

export function reportAddress({ id, cluster, start }: JobName): string {
  const query = pick(new URLSearchParams({ cluster: cluster ?? "", at: start ?? "" }), [
    "cluster",
    "at",
  ]);
  return `${HOME}jobs/${encodeURIComponent(id)}?${query.toString()}`;
}

export function link(href: string, ...children: Child[]): HTMLAnchorElement {
  return Object.assign(el("a", "link", ...children), { href });
}

export function jobsLink(changes: Changes, ...children: Child[]): HTMLAnchorElement {
  return link(scopedAddress(changes), ...children);
}

export function reportLink(job: JobName, label = job.id): HTMLAnchorElement {
  return link(reportAddress(job), label);
}
