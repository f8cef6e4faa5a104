// The "ranks" report: 600 ranks, 100 on each of n0 to n5. Those up to 127 work in the first half of
// each of 100 seconds, and the others in every twentieth. Rank 470 has a rest from 71 to 72 s.
import assert from "node:assert/strict";
import { describe } from "node:test";
import { cells, pageTest, press, settle, useBrowser } from "./support.mjs";
import { coverage, details, rowNames, search } from "./timeline-support.mjs";

const RED = [255, 0, 0];

describe("the timeline's rows", () => {
  useBrowser();

  pageTest("share pixels, or scroll", { report: "ranks", view: "t=1_2" }, async (page) => {
    assert.equal(await coverage(page, RED, [0, 0.49], [0, 0.2]), 1);
    assert.equal(await coverage(page, RED, [0, 1], [0.22, 1]), 0);
    for (let i = 0; i < 5; i++) await press(page, "Taller");
    assert.ok(!(await rowNames(page)).includes("rank 470"));
    assert.equal(await search(page, "rest"), "Found");
    assert.equal((await details(page)).Who, "rank 470 on n4");
    assert.ok((await rowNames(page)).includes("rank 470"));
    await page.locator(".scroller").evaluate((it) => it.scrollTo(0, 0));
    await settle(page);
    assert.equal((await rowNames(page))[0], "rank 0");
  });

  pageTest("close into nodes", { report: "ranks", view: "t=1_1.5&measure=0_50" }, async (page) => {
    await page.getByLabel("Rows", { exact: true }).selectOption("A row for each node");
    assert.deepEqual(await rowNames(page), Array(6).fill("100 ranks"));
    const share = await coverage(page, RED, [0, 1], [36 / 216, 70 / 216]);
    assert.ok(Math.abs(share - 0.28) < 0.03, String(share));
    const [work] = await cells(page.locator("#statistics table").first());
    assert.equal(work[1], String(128 * 50 + 472 * 3));
  });

  pageTest("can be moved, cut, pasted and searched alone", { report: "trace" }, async (page) => {
    const choose = (name) => page.locator(".gutter").getByText(name).click();
    const order = async () => (await rowNames(page)).map((name) => name.slice(5)).join("");
    await choose("rank 2");
    assert.equal(await search(page, "MPI_Send"), "No later match in the chosen rows");
    await press(page, "Move up");
    assert.equal(await order(), "0213");
    await press(page, "Cut");
    assert.equal(await order(), "013");
    await choose("rank 0");
    await press(page, "Paste the cut rows above the chosen one, or at the end");
    assert.equal(await order(), "2013");
    await choose("rank 1");
    await press(page, "Only these");
    assert.equal(await order(), "1");
    await press(page, "Restore rows");
    assert.equal(await order(), "0123");
  });

  const withCommunicator = ({ timeline }) => timeline.communicators.push([3, -1, 1]);
  pageTest("follow a communicator", { report: "trace", edit: withCommunicator }, async (page) => {
    await page.getByLabel("Rows", { exact: true }).selectOption("Communicator of 3, 1");
    assert.deepEqual(await rowNames(page), ["rank 3", "rank 1"]);
  });

  const aboutFile = ({ digest }) => {
    const files = digest.io.groups.map((it) => it.name).filter((it) => it.endsWith("<script>"));
    const where = { stages: [], nodes: [], ranks: [], files };
    digest.findings = [
      { id: "io-small-requests", title: "Small", severity: "note", where, causes: [] },
    ];
  };
  pageTest("show the file of a finding", { report: "files", edit: aboutFile }, async (page) => {
    await press(page, "Small");
    await page.locator("#selection").waitFor();
    assert.match((await details(page)).File, /\/<script>$/);
    const marked = await page.locator("#io-groups .marked .path").allTextContents();
    assert.deepEqual(
      marked.map((path) => path.split("/").pop()),
      ["<script>"],
    );
    await press(page, "Reset");
    assert.equal(await page.locator(".marked").count(), 0);
  });
});
