/** What is known of one thing in the timeline, for the tooltip and for the panel under the rows. */
import { swatchOf, type Category } from "../../timeline/categories";
import { NONE, spanOf } from "../../timeline/data";
import { stretchOfThing } from "../../timeline/timeline";
import type { ArrowThing, MixThing, SpanThing, Thing, Timeline } from "../../timeline/timeline";
import { button, el, facts, fill, type Child } from "../../ui/dom";
import { bytes, count, elapsed, exactDuration, number, percent, quantity } from "../../ui/units";

const MOST_SHARES = 8;

type Description = [title: Child[], facts: Parameters<typeof facts>[0]];

function moment(time_ns: number): string {
  return elapsed(time_ns / 1e9, 1e-9);
}

function size(amount: number): string {
  return amount < 1000 ? bytes(amount) : `${bytes(amount)} (${number(amount)} bytes)`;
}

function titleOf(category: Category): Child[] {
  return [swatchOf(category), category.name];
}

function describeSpan({ categories, rows, data }: Timeline, span: SpanThing): Description {
  const { lane, kind, start_ns, end_ns, details } = span;
  const category = categories.ofKind(kind);
  const [isInstant, isFile] = [category.given.type === "instant", category.given.type === "file"];
  const around = categories.nestingOf(kind).slice(0, -1);
  const rate = isFile && end_ns > start_ns && (details.bytes * 1e9) / (end_ns - start_ns);
  return [
    titleOf(category),
    [
      ["Who", rows.fullName(lane)],
      [isInstant ? "At" : "Starts", moment(start_ns)],
      ["Ends", !isInstant && (details.isUnfinished ? "not seen to end" : moment(end_ns))],
      [
        details.isUnfinished ? "Lasts at least" : "Lasts",
        !isInstant && exactDuration(end_ns - start_ns),
      ],
      ["Waits for", details.culprit !== NONE && rows.processName(details.culprit)],
      ["Inside", around.map((it) => it.name).join(" › ")],
      ["Calls", details.count > 1 && number(details.count)],
      ["Size", details.bytes && size(details.bytes)],
      ["Rate", rate && quantity(rate, "B/s")],
      ["Offset", details.offset !== NONE && number(details.offset)],
      ["Called from", data.sites[details.site]],
      [isFile ? "File" : "Payload", details.text],
    ],
  ];
}

function describeArrow({ categories, rows }: Timeline, arrow: ArrowThing): Description {
  const isBundle = arrow.count > 1;
  const mean = isBundle ? ", on average" : "";
  const others = arrow.isJoined ? ", and others near it" : "";
  return [
    [swatchOf(categories.messages), isBundle ? count(arrow.count, "message") : "Message"],
    [
      ["From", rows.fullName(arrow.from) + others],
      ["To", rows.fullName(arrow.to) + others],
      [`Sent${mean}`, moment(arrow.send_ns)],
      [`Received${mean}`, moment(arrow.receive_ns)],
      [`Takes${mean}`, exactDuration(Math.round(arrow.receive_ns - arrow.send_ns))],
      [isBundle ? "Size in all" : "Size", size(arrow.bytes)],
      ["Tag", arrow.tag !== undefined && String(arrow.tag)],
    ],
  ];
}

function describeMix({ categories, rows, data }: Timeline, mix: MixThing): Description {
  const shares = new Map<Category, number>();
  for (const [kind, share] of mix.shares)
    shares.set(categories.ofKind(kind), (shares.get(categories.ofKind(kind)) ?? 0) + share);
  const [process = NONE, ...others] = new Set(mix.lanes.map((lane) => rows.processOf(lane)));
  const who = others.length > 0 ? data.nodes[rows.nodeOf(process)] : rows.processName(process);
  const largest = [...shares].sort((a, b) => b[1] - a[1]).slice(0, MOST_SHARES);
  return [
    [`The mix in ${exactDuration(mix.end_ns - mix.start_ns)}`],
    [
      ["Who", who],
      ["Starts", elapsed(mix.start_ns / 1e9, (mix.end_ns - mix.start_ns) / 1e10)],
      ...largest.map(([{ name, given }, share]): [string, string] => [
        name,
        // A mix counts in 32nds, and gives at least one to whatever is there.
        given.type === "instant"
          ? "happens here"
          : share < 0.04
            ? "3% or less"
            : percent(Math.min(share, 1)),
      ]),
    ],
  ];
}

export function describe(timeline: Timeline, thing: Thing): HTMLElement[] {
  const [title, rows] =
    thing.type === "span"
      ? describeSpan(timeline, thing)
      : thing.type === "arrow"
        ? describeArrow(timeline, thing)
        : describeMix(timeline, thing);
  return [el("h4", "", ...title), facts(rows)];
}

export function selectionView(timeline: Timeline): HTMLElement {
  const { selected, scene } = timeline;
  const body = el("div", "");
  const act = (action: (thing: Thing) => void) => () => selected.value && action(selected.value);
  const measure = (thing: Thing) => {
    const span = spanOf(stretchOfThing(thing));
    if (span.to_s > span.from_s) scene.axis.interval.set(span);
  };
  const actions = el(
    "div",
    "actions",
    button(
      "control",
      act((thing) => timeline.zoomTo(thing, 1)),
      "Zoom to it",
    ),
    button("control", act(measure), "Measure it"),
    button("control", () => selected.set(null), "Close"),
  );
  const panel = el("div", "panel", actions, body);
  panel.id = "selection";
  body.setAttribute("role", "status");
  const show = () => {
    panel.hidden = !selected.value;
    fill(body, ...(selected.value ? describe(timeline, selected.value) : []));
  };
  for (const signal of [selected, timeline.categories.changed]) signal.watch(show);
  return panel;
}
