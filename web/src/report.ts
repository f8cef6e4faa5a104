/** The page of one job or of a comparison, whose data is in the page itself (src/report/page.c). */
import type { ComparisonData } from "./data/comparison";
import { keepInAddress, parseSpan, spanText } from "./ui/address";
import { printable } from "./ui/dom";
import { followTheme } from "./ui/theme";
import { wayBack } from "./ui/way-back";
import { comparisonView } from "./views/compare/view";
import { jobTitle } from "./views/heading";
import { jobView } from "./views/job";
import { Scene, type JobData } from "./views/scene";

function showJob(data: JobData): void {
  const scene = new Scene(data, followTheme());
  const { axis } = scene;
  const { view, interval } = axis;
  keepInAddress(
    "t",
    view,
    () => spanText(view.value === axis.whole ? null : view.value),
    (text) => axis.show(parseSpan(text) ?? axis.whole),
  );
  keepInAddress(
    "measure",
    interval,
    () => spanText(interval.value),
    (text) => interval.set(parseSpan(text)),
  );
  document.title = printable(`${jobTitle(data.digest.job)} · Sonde`);
  const main = jobView(scene);
  if (data.on_site) main.prepend(wayBack());
  document.body.append(main);
}

const data = JSON.parse(document.getElementById("data")?.textContent ?? "") as
  JobData | ComparisonData;
if ("comparison" in data) {
  document.title = "Comparison · Sonde";
  document.body.append(comparisonView(data, followTheme()));
} else {
  showJob(data);
}
