import { button, el } from "../ui/dom";

/** A page with fewer of these is short enough without. */
const FEWEST_PARTS = 3;
const PARTS = {
  findings: "Findings",
  stages: "Stages",
  charts: "Charts",
  timeline: "Timeline",
  "node-map": "Nodes",
  mpi: "MPI calls",
  matrix: "Communication matrix",
  io: "File I/O",
};

/** Buttons and not links, since the address after "#" holds the view. */
export function contentsView(main: HTMLElement): HTMLElement {
  const buttons = Object.entries(PARTS).flatMap(([id, name]) => {
    const part = main.querySelector<HTMLElement>(`#${id}`);
    if (!part) return [];
    const go = () => {
      part.tabIndex = -1;
      part.focus({ preventScroll: true });
      part.scrollIntoView();
    };
    return button("link", go, name);
  });
  return el("nav", "contents", ...(buttons.length >= FEWEST_PARTS ? buttons : []));
}
