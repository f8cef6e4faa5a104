// Opens the reports that tests/e2e/test_report.py wrote into $SONDE_REPORTS.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";
import { launchBrowser } from "../../web/tools/browser.js";

const DATA = /(?<=<script type="application\/json" id="data">).*?(?=<\/script>)/s;
const TIMEOUT_MS = 120_000;
let browser, page;
let visits = 0;

/** Belongs inside a describe(). Its tests share a page, since a new one takes longer than most. */
export function useBrowser() {
  before(async () => {
    browser = await launchBrowser();
    page = await browser.newPage();
  });
  after(() => browser.close());
}

/** The report "served" is that of a running `sonde view`. */
function reportUrl(name, edit) {
  if (name === "served") return `${process.env.SONDE_VIEW}?${visits++}`;
  let path = join(process.env.SONDE_REPORTS, `${name}.html`);
  if (edit) {
    const html = readFileSync(path, "utf8");
    const data = JSON.parse(html.match(DATA)[0]);
    edit(data);
    path = path.replace(/html$/, "edited.html");
    writeFileSync(
      path,
      html.replace(DATA, () => JSON.stringify(data).replaceAll("<", "\\u003c")),
    );
  }
  return `${pathToFileURL(path).href}?${visits++}`; // a new address forgets the scrolling
}

/** Waits until what was done has been drawn. */
export function settle(page) {
  return page.evaluate(async () => {
    await new Promise(requestAnimationFrame);
    do await new Promise(requestAnimationFrame);
    while (document.querySelector('[aria-busy="true"]'));
  });
}

/** Runs `body` on a report, whose data `edit` may change first, and `view` follows "#" in its
 * address. Whatever the body checks, the test fails on a console error, a dialog, a request
 * or a value that was not turned into words. */
export function pageTest(title, { report, edit, view, viewport, colorScheme = "light" }, body) {
  test(title, { timeout: TIMEOUT_MS }, async () => {
    const url = reportUrl(report, edit);
    await page.setViewportSize(viewport ?? { width: 1200, height: 900 });
    await page.emulateMedia({ media: null, colorScheme });
    await page.mouse.move(0, 0);
    const problems = [];
    page.on("console", (message) => problems.push(message.text()));
    page.on("pageerror", (error) => problems.push(error.message));
    const isOwn = (address) =>
      report === "served"
        ? address.startsWith(process.env.SONDE_VIEW)
        : address.split("#")[0] === url;
    page.on("request", (request) => isOwn(request.url()) || problems.push(request.url()));
    page.on("dialog", (dialog) => {
      problems.push(`dialog: ${dialog.message()}`);
      return dialog.dismiss();
    });
    try {
      await page.goto(view ? `${url}#${view}` : url);
      await settle(page);
      await body(page, problems);
      const text = await page.locator("main").textContent();
      assert.doesNotMatch(text, /NaN|undefined|null|Infinity|\[object/);
    } finally {
      await page.removeAllListeners(undefined, { behavior: "wait" });
      assert.deepEqual(problems, []);
    }
  });
}

export function press(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}

/** A table's rows, each as the texts of its cells. */
export function cells(table) {
  return table
    .locator("tbody tr")
    .evaluateAll((rows) =>
      rows.map((row) =>
        [...row.cells].map((cell) => cell.querySelector("[type=text]")?.value ?? cell.textContent),
      ),
    );
}

export function chart(page, metric) {
  return page.locator(`[data-metric="${metric}"]`);
}

/** Moves the pointer to a share of a chart's width. */
export async function pointAt(page, metric, share) {
  const area = chart(page, metric).getByRole("img");
  await area.evaluate((element) => element.scrollIntoView({ block: "center" }));
  await settle(page);
  const box = await area.boundingBox();
  await page.mouse.move(box.x + share * box.width, box.y + box.height / 2, { steps: 3 });
  await settle(page);
}

/** The names and values beside a chart. */
export async function readout(page, metric) {
  const texts = await chart(page, metric).locator(".readout :is(dt, dd)").allTextContents();
  return Object.fromEntries(texts.flatMap((name, i) => (i % 2 ? [] : [[name, texts[i + 1]]])));
}

/** Counts a chart's pixels of one of the theme's colours, between two shares of its plot's width. */
export async function pixels(page, metric, colour, from = 0, to = 1) {
  await settle(page);
  return chart(page, metric).evaluate(
    (element, [colour, from, to]) => {
      const canvas = element.querySelector("canvas");
      const area = element.querySelector(".u-over");
      const hex = getComputedStyle(element).getPropertyValue(`--${colour}`).trim();
      const wanted = [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
      const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
      copy.drawImage(canvas, 0, 0);
      const left = area.offsetLeft + from * area.offsetWidth;
      const { data } = copy.getImageData(left, 0, (to - from) * area.offsetWidth, canvas.height);
      let found = 0;
      for (let at = 0; at < data.length; at += 4)
        found += data[at + 3] > 100 && wanted.every((it, i) => Math.abs(data[at + i] - it) < 30);
      return found;
    },
    [colour, from, to],
  );
}
