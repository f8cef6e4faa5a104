/** The offline report, whose data is in the page itself (src/report/page.c). */
import type { Charts } from "./data/charts";
import type { Digest } from "./data/digest";
import type { Heat } from "./data/heat";
import { printable } from "./ui/dom";
import { followTheme } from "./ui/theme";
import { jobTitle } from "./views/heading";
import { jobView } from "./views/job";
import { Scene } from "./views/scene";

const data = document.getElementById("data")?.textContent ?? "";
const { digest, charts, heat } = JSON.parse(data) as {
  digest: Digest;
  charts: Charts;
  heat?: Heat;
};
document.title = printable(`${jobTitle(digest.job)} · Sonde`);
document.body.append(jobView(new Scene(digest, charts, heat, followTheme())));
