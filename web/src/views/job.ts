import { el } from "../ui/dom";
import { casesView } from "./cases";
import { caveatsView } from "./caveats";
import { chartsView } from "./charts";
import { contentsView } from "./contents";
import { findingsView } from "./findings";
import { headingView } from "./heading";
import { ioViews } from "./io";
import { mpiViews } from "./mpi";
import { overviewView } from "./overview";
import type { Scene } from "./scene";
import { stagesView } from "./stages";

/** Everything about one job. A view with nothing to show leaves no trace. */
export function jobView(scene: Scene): HTMLElement {
  const heading = headingView(scene.digest);
  const main = el(
    "main",
    "",
    heading,
    overviewView(scene.digest),
    findingsView(scene),
    casesView(scene.digest),
    stagesView(scene),
    caveatsView(scene.digest),
    chartsView(scene),
    ...mpiViews(scene),
    ...ioViews(scene),
  );
  heading.append(contentsView(main));
  return main;
}
