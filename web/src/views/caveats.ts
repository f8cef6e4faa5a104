import type { Digest } from "../data/digest";
import { card, el, printable, type Child } from "../ui/dom";
import { percent } from "../ui/units";
import { capitalised } from "../ui/words";

const FULL_COVERAGE = 0.97;

/** One line for each reason. A rule with no topic is too minor for more than the tooltip. */
function uncheckedLines({ unchecked, io, time_shares }: Digest): HTMLElement[] {
  const line = (topics: string, reason: string | null, rules: Digest["unchecked"]) => {
    const item = el("li", "", capitalised(topics), reason && el("span", "muted", `: ${reason}`));
    item.title = printable(rules.map((it) => it.id).join(", "));
    return item;
  };
  // To list each thing that an I/O log cannot show would bury the rest.
  if (io && typeof time_shares?.compute !== "number")
    return [line("all but file I/O", "not in the data", unchecked)];
  return [...new Set(unchecked.map((it) => it.reason))].flatMap((reason) => {
    const rules = unchecked.filter((it) => it.reason === reason);
    const topics = new Set(rules.flatMap((it) => it.topic ?? []));
    return topics.size > 0 ? [line([...topics].join(", "), reason, rules)] : [];
  });
}

/** As digest_write_data_notes() words it. */
function coverageNote({ metrics = {}, job }: Digest): string[] {
  const all = Object.entries(metrics).map(([name, it]) => ({ name, share: it.coverage ?? 0 }));
  const [worst] = all.sort((a, b) => a.share - b.share);
  if (!worst || worst.share >= FULL_COVERAGE || (job.duration_s ?? 0) < 2) return [];
  const mean = all.reduce((sum, it) => sum + it.share, 0) / all.length;
  const rest =
    worst.share < mean - 0.03 ? `, and ${percent(worst.share)} of it for ${worst.name}` : "";
  return [`Samples cover ${percent(mean)} of the job${rest}.`];
}

function remarksCard(id: string, title: string, lines: HTMLElement[]): Child {
  return lines.length > 0 && card(id, title, el("ul", "remarks", ...lines));
}

export function caveatsView(digest: Digest): Child {
  const notes = [...coverageNote(digest), ...digest.warnings].map((note) => el("li", "", note));
  const cards = [
    remarksCard("unchecked", "Not checked", uncheckedLines(digest)),
    remarksCard("warnings", "About the data", notes),
  ];
  return cards.some(Boolean) && el("div", "columns", ...cards);
}
