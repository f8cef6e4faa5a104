// For bench/timeline.py: opens a page with a timeline, and prints as JSON how many milliseconds its
// first picture and each step of a zoom take, until they are on the screen in full detail.
/* global document, requestAnimationFrame, KeyboardEvent */
import { launchBrowser } from "./browser.js";

/** Runs in the page. Without a key, the time counts from the start of its loading. */
async function untilDrawn(key) {
  const start_ms = key ? performance.now() : 0;
  const area = () => document.querySelector("#timeline .area");
  if (key) area().dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  // A task that a frame's callback sets off runs once that frame is painted.
  do await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  while (area()?.getAttribute("aria-busy") !== "false");
  if (document.querySelector("#timeline .failure")) throw new Error("tiles could not be read");
  return performance.now() - start_ms;
}

const [address, steps] = process.argv.slice(2);
const PAUSE_MS = 200; // as between a reader's key presses
const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 1000 } });
  await page.goto(address);
  const first_ms = await page.evaluate(untilDrawn, null);
  await page
    .locator("#timeline .area")
    .evaluate((area) => area.scrollIntoView({ block: "center" }));
  const steps_ms = [];
  for (const key of "+".repeat(steps) + "-".repeat(steps)) {
    await page.waitForTimeout(PAUSE_MS);
    steps_ms.push(await page.evaluate(untilDrawn, key));
  }
  console.log(JSON.stringify({ first_ms, steps_ms }));
} finally {
  await browser.close();
}
