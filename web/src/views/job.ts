import { el } from "../ui/dom";
import { caveatsView } from "./caveats";
import { chartsView } from "./charts";
import { findingsView } from "./findings";
import { headingView } from "./heading";
import { ioViews } from "./io";
import { overviewView } from "./overview";
import type { Scene } from "./scene";
import { stagesView } from "./stages";

/** Everything about one job. A view with nothing to show leaves no trace. */
export function jobView(scene: Scene): HTMLElement {
  return el(
    "main",
    "",
    headingView(scene.digest),
    overviewView(scene.digest),
    findingsView(scene),
    stagesView(scene),
    caveatsView(scene.digest),
    chartsView(scene),
    ...ioViews(scene.digest),
  );
}
