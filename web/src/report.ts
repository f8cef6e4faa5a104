/** The offline report, whose data is in the page itself (src/report/page.c). */
import type { Charts } from "./data/charts";
import type { Digest } from "./data/digest";
import { followTheme } from "./ui/theme";
import { jobTitle } from "./views/heading";
import { jobView } from "./views/job";
import { Scene } from "./views/scene";

const { digest, charts } = JSON.parse(document.getElementById("data")?.textContent ?? "") as {
  digest: Digest;
  charts: Charts;
};
document.title = `${jobTitle(digest.job)} · Sonde`;
document.body.append(jobView(new Scene(digest, charts, followTheme())));
