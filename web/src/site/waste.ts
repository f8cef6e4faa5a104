/** Wasted hours, ranked four ways. */
import { bar, card, el, type Child } from "../ui/dom";
import { percent } from "../ui/units";
import type { Spending, Waste, Waster } from "./answers";
import { link, NAMELESS, reportAddress, scopedAddress } from "./links";
import { clipped, hours } from "./page";

const CURRENCIES = {
  cores: { noun: "core", sort: "waste", given: "core_hours", wasted: "wasted_core_hours" },
  gpus: { noun: "GPU", sort: "gpu-waste", given: "gpu_hours", wasted: "wasted_gpu_hours" },
} as const;

interface Entry {
  label: string;
  address: string;
  spending: Partial<Spending>;
}

export function wasteCard(currency: keyof typeof CURRENCIES, waste: Waste): Child {
  const { noun, sort, given, wasted } = CURRENCIES[currency];
  const ranking = (title: string, entries: Entry[]) => {
    const most = entries[0]?.spending[wasted] ?? 0;
    const row = ({ label, address, spending }: Entry) => {
      const amount = spending[wasted] ?? 0;
      const share = el("span", "muted figure", percent(amount / (spending[given] || amount)));
      const parts = [clipped(label), el("span", "figure", hours(amount))];
      return el("li", "", link(address, ...parts, share, bar(["tone-io", amount / most])));
    };
    return el("div", "", el("h3", "", title), el("ol", "ranking", ...entries.map(row)));
  };
  const entries = (wasters: Waster[], parameter: string): Entry[] =>
    wasters.map((it) => ({
      label: it.name ?? "not known",
      address: scopedAddress({ [parameter]: it.name ?? NAMELESS, sort }),
      spending: it,
    }));
  const jobs = waste.jobs.map((job) => ({
    label: [job.id, job.user].filter(Boolean).join(" · "),
    address: reportAddress(job),
    spending: job,
  }));
  return (
    jobs.length > 0 &&
    card(
      `waste-${currency}`,
      `Wasted ${noun}-hours`,
      el(
        "div",
        "rankings",
        ranking("By finding", entries(waste.findings, "finding")),
        ranking("By user", entries(waste.users, "user")),
        ranking("By account", entries(waste.accounts, "account")),
        ranking("By job", jobs),
      ),
      el("p", "footnote", `Percentages are of the ${noun}-hours that those jobs were given.`),
    )
  );
}
