import type { Digest } from "../data/digest";
import { card, el, type Child } from "../ui/dom";

export function casesView({ cases }: Digest): Child {
  const items = cases?.map(({ id, sign, cause, fix }) =>
    el(
      "li",
      "finding note",
      el("div", "finding-head", el("h3", "", `Case ${id}`), el("code", "muted", sign)),
      el("dl", "pairs", el("dt", "", "Cause"), el("dd", "", cause), el("dt", "", "Fix"), el("dd", "", fix)),
    ),
  );
  return items && card("cases", "Similar saved cases", el("ol", "findings", ...items));
}
