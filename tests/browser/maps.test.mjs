// The reports are described in charts.test.mjs and timeline.test.mjs.
import assert from "node:assert/strict";
import { describe } from "node:test";
import { cells, chart, pageTest, pixels, pointAt, press, readout, useBrowser } from "./support.mjs";

describe("the maps and tables", () => {
  useBrowser();

  pageTest("show any metric by node", { report: "job" }, async (page) => {
    await pointAt(page, "heat-nodes", 0.4);
    assert.deepEqual(await readout(page, "heat-nodes"), { "Mean, in 10 s": "82%", n3: "40%" });
    assert.equal(await pixels(page, "heat-nodes", "heat-0", 0, 0.19), 0);
    assert.ok((await pixels(page, "heat-nodes", "heat-0", 0.3, 0.5)) > 1000);
    await page.getByLabel("Metric of the node map").selectOption("Memory used");
    await pointAt(page, "heat-nodes", 0.505);
    assert.equal((await readout(page, "heat-nodes")).n3, "6 GB");
  });

  pageTest("show each rank's time in MPI", { report: "trace" }, async (page) => {
    assert.match((await readout(page, "heat-mpi"))["Rank 0 (most)"], /^8[01]%$/);
    assert.ok((await pixels(page, "heat-mpi", "heat-0", 0.02, 0.07)) > 300);
    assert.equal(await pixels(page, "heat-mpi", "heat-0", 0.093, 0.107), 0);
  });

  pageTest("show who sent to whom", { report: "trace" }, async (page) => {
    await press(page, "Communication matrix");
    await page.locator("#matrix .cells").focus();
    for (const key of ["ArrowDown", "ArrowDown"]) await page.keyboard.press(key);
    assert.equal(
      await page.locator(".pair").textContent(),
      "Rank 1 to rank 0: 41 kB in 10 messages",
    );
    await page.locator("#matrix").getByRole("button", { name: "Messages" }).click();
    assert.deepEqual((await cells(page.locator("#matrix")))[0], [
      "rank 2",
      "rank 3",
      "2000",
      "16 kB",
      "8 B",
    ]);
  });

  const withSites = ({ digest }) => {
    for (const site of digest.mpi.sites) site.site = `<b>.c:${site.call.length + site.count}`;
    const where = { stages: [], nodes: [], ranks: [], files: [], sites: ["MPI_Send at <b>.c:18"] };
    digest.findings = [{ id: "x", title: "Here", severity: "note", where, causes: [] }];
  };
  pageTest(
    "sort call sites, and mark a finding's",
    { report: "trace", edit: withSites },
    async (page) => {
      const calls = async () => (await cells(page.locator("#mpi-sites"))).map((row) => row[0]);
      assert.deepEqual(await calls(), ["MPI_Recv", "MPI_Send"]);
      for (let i = 0; i < 2; i++)
        await page.locator("#mpi-sites").getByRole("button", { name: "Time" }).click();
      assert.deepEqual(await calls(), ["MPI_Send", "MPI_Recv"]);
      await press(page, "Here");
      assert.match(await page.locator("#mpi-sites .marked").textContent(), /^MPI_Send<b>.c:18/);
    },
  );

  pageTest("put runs side by side", { report: "compared" }, async (page) => {
    assert.deepEqual(await page.locator("#runs th").allTextContents(), ["", "job.csv", "<b>.csv"]);
    const rows = await cells(page.locator("#runs"));
    assert.deepEqual(
      rows.find(([name]) => name === "Duration"),
      ["Duration", "17 min", "8.3 min−50%"],
    );
    assert.match(await page.locator("#findings").textContent(), /Gone/);
    await pointAt(page, "cpu_user", 0.3);
    assert.deepEqual(await readout(page, "cpu_user"), { "job.csv": "82%", "<b>.csv": "96%" });
    assert.ok((await pixels(page, "cpu_user", "pick-0", 0, 0.45)) > 100);
    assert.equal(await pixels(page, "cpu_user", "pick-0", 0.55, 1), 0);
    assert.equal(await chart(page, "swap").count(), 0);
  });
});
