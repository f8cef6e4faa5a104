import type { Digest } from "../data/digest";
import { card, el, type Child } from "../ui/dom";
import { capitalised } from "../ui/words";

/** One line for each reason, with all that it kept from being checked. */
function uncheckedCard({ unchecked }: Digest): Child {
  const reasons = [...new Set(unchecked.map((it) => it.reason))];
  const line = (reason: string | null) => {
    const rules = unchecked.filter((it) => it.reason === reason);
    const topics = [...new Set(rules.map((it) => it.topic ?? it.id))].join(", ");
    const item = el("li", "", capitalised(topics), reason && el("span", "muted", `: ${reason}`));
    item.title = rules.map((it) => it.id).join(", ");
    return item;
  };
  const list = el("ul", "remarks", ...reasons.map(line));
  return reasons.length > 0 && card("unchecked", "Not checked", list);
}

function warningsCard({ warnings }: Digest): Child {
  const list = el("ul", "remarks", ...warnings.map((warning) => el("li", "", warning)));
  return warnings.length > 0 && card("warnings", "About the data", list);
}

export function caveatsView(digest: Digest): Child {
  const cards = [uncheckedCard(digest), warningsCard(digest)];
  return cards.some(Boolean) && el("div", "columns", ...cards);
}
