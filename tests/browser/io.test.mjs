// The "files" report is a record of three processes that write 3, 2 and 1 MB in requests of 10 kB.
// The first one's file is named <script>. The "llio" report has two storage nodes.
import assert from "node:assert/strict";
import { describe } from "node:test";
import { chart, pageTest, pixels, pointAt, readout, useBrowser } from "./support.mjs";

const rows = async (page, card) =>
  (await page.locator(`${card} tbody tr`).allInnerTexts()).map((row) => row.split("\t"));

/** For the "job" report: ranks 0-1 write in its first quarter, and the next pairs in turn. */
function withHeat(data) {
  const row = (written, i) => ({ rank: 2 * i, count: 2, read: [], written });
  const rows = [[5e6], [0, 5e6], [0, 0, 2e3]].map(row);
  data.heat = { start_s: 0, step_s: 250, length: 4, from_trace: false, modules: ["POSIX"], rows };
}

describe("file I/O", () => {
  useBrowser();

  pageTest("is in tables that sort, with names as text", { report: "files" }, async (page) => {
    const written = page.locator("#io-groups").getByRole("button", { name: "Written" });
    await written.click();
    const sorted = await rows(page, "#io-groups");
    assert.match(sorted[0][0], /\/<script>$/);
    assert.deepEqual(
      sorted.slice(0, 3).map((row) => row.at(-1)),
      ["3 MB", "2 MB", "1 MB"],
    );
    await written.click();
    assert.equal((await rows(page, "#io-groups"))[0].at(-1), "0 B");
    assert.equal(await page.locator('script:not([id^="tile-"])').count(), 2);
    assert.match(await page.locator("#io-sizes").innerText(), /1-10 KiB.*\b600\b/s);
    assert.match(await page.locator("#io").innerText(), /Slowest\s+Process \d+/);
    assert.equal((await readout(page, "heat-written"))["All, in view"], "6 MB");
  });

  const many = ({ digest: { io } }) => {
    io.groups = Array.from({ length: 12 }, (_, i) => ({ ...io.groups[0], name: `f${i}` }));
  };
  pageTest(
    "sorts and shows the rows folded away",
    { report: "files", edit: many },
    async (page) => {
      const name = page.locator("#io-groups").getByRole("button", { name: /^File\b/ });
      await name.click();
      await name.click();
      const before = await rows(page, "#io-groups");
      assert.deepEqual([before.length, before[0][0]], [10, "f11"]);
      await page.locator("#io-groups").getByRole("button", { name: "Show all 12" }).click();
      assert.equal((await rows(page, "#io-groups")).length, 12);
    },
  );

  pageTest("has a heat map on the shared axis", { report: "job", edit: withHeat }, async (page) => {
    const map = "heat-written";
    assert.equal(await chart(page, "heat-read").count(), 0);
    assert.match(await page.locator("#heat").innerText(), /from 1 MB.*adds up 2 ranks/s);
    assert.ok((await pixels(page, map, "heat-0", 0, 0.49)) > 1000);
    assert.equal(await pixels(page, map, "heat-0", 0.51, 1), 0);
    assert.ok((await pixels(page, map, "heat-3", 0.51, 0.74)) > 1000);
    await pointAt(page, map, 0.3);
    assert.equal((await readout(page, map))["Ranks 2–3"], "5 MB");
    await chart(page, map).getByRole("img").press("ArrowDown");
    assert.equal((await readout(page, map))["Ranks 4–5"], "0 B");
    await page.getByRole("button", { name: "Zoom in" }).click();
    assert.ok((await pixels(page, map, "heat-3", 0.8, 1)) > 1000);
  });

  pageTest("on LLIO has areas, operations and nodes", { report: "llio" }, async (page) => {
    const [area] = await rows(page, "#io-areas");
    assert.deepEqual(area.slice(0, 5), ["2ndLayerCache", "60 s", "75.0%", "20 s", "25.0%"]);
    assert.match(await page.locator("#io-area-0").innerText(), /75% of 8 look-ups.*open.*write,/s);
    assert.match(await page.locator("#io-servers").innerText(), /is 0x2: 60 s.*mean of 40 s/);
    assert.equal(await page.locator("#charts, #time, #resources").count(), 0);
  });
});
