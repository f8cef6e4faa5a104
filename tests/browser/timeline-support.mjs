import { settle } from "./support.mjs";

export const area = (page) => page.locator("#timeline .area");

/** The seconds that the view spans, from the address once that has caught up. */
export async function viewInAddress(page, pattern = /t=/) {
  await page.waitForURL((url) => pattern.test(url.hash));
  return new URLSearchParams(new URL(page.url()).hash.slice(1)).get("t").split("_").map(Number);
}

/** The point of the window at shares of the timeline's width and height. */
export async function spot(page, across, down) {
  await area(page).evaluate((element) => element.scrollIntoView({ block: "center" }));
  await settle(page);
  const box = await area(page).boundingBox();
  return [box.x + across * box.width, box.y + down * box.height];
}

export async function drag(page, from, to, key) {
  await page.mouse.move(...(await spot(page, from, 0.5)));
  if (key) await page.keyboard.down(key);
  await page.mouse.down();
  await page.mouse.move(...(await spot(page, to, 0.5)), { steps: 2 });
  await page.mouse.up();
  if (key) await page.keyboard.up(key);
  await settle(page);
}

/** The share of a rectangle's pixels that have a colour. Its sides are shares of the timeline's. */
export async function coverage(page, colour, [left, right], [top, bottom]) {
  await settle(page);
  return area(page).evaluate(
    (element, [colour, left, right, top, bottom]) => {
      const canvas = element.querySelector("canvas");
      const { width, height } = canvas;
      const copy = new OffscreenCanvas(width, height).getContext("2d");
      copy.drawImage(canvas, 0, 0);
      const box = [left * width, top * height, (right - left) * width, (bottom - top) * height];
      const { data } = copy.getImageData(...box);
      let found = 0;
      for (let at = 0; at < data.length; at += 4)
        found += data[at + 3] > 0 && colour.every((it, i) => Math.abs(data[at + i] - it) < 48);
      return found / (data.length / 4);
    },
    [colour, left, right, top, bottom],
  );
}

/** The title and the facts of the selection's panel, or of the tooltip. */
export async function details(page, where = "#selection") {
  await settle(page);
  const texts = await page.locator(where).locator("dt, dd").allTextContents();
  const facts = texts.flatMap((name, i) => (i % 2 ? [] : [[name, texts[i + 1]]]));
  return { title: await page.locator(`${where} h4`).textContent(), ...Object.fromEntries(facts) };
}

/** Gives what the search box then says. */
export async function search(page, words, key = "Enter") {
  await page.getByLabel("Search the timeline").fill(words);
  await page.keyboard.press(key);
  const status = page.locator(".search [role=status]", { hasText: /Found|No / });
  return status.textContent();
}

export function rowNames(page) {
  return page.locator(".gutter .row").allTextContents();
}
