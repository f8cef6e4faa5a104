// The "job" report: 4 nodes for 1000 s. CPU is 2% until 200 s, then 96%, but 40% on n3. Memory grows
// by 10 MB a second from 1 GB. Nothing was measured from 600 to 700 s. Swap stays at zero.
import assert from "node:assert/strict";
import { describe } from "node:test";
import {
  chart,
  pageTest,
  pixels,
  pointAt,
  press,
  readout,
  settle,
  useBrowser,
} from "./support.mjs";

const report = "job";
const WHOLE = "0 to 16 min 40 s";
const span = (page) => page.locator(".position .span").textContent();

function withFinding({ digest }) {
  const stage = (start_s, end_s, label) => ({ ...digest.stages[0], start_s, end_s, label });
  const cause = {
    id: "node-imbalance",
    title: "One node lags",
    severity: "warning",
    lost_s: 120,
    lost_core_s: 7200,
    lost_gpu_s: null,
    where: { stages: [1], nodes: ["n3"], ranks: [], files: [] },
    evidence: "It is slow.",
    advice: "Avoid it.",
    causes: [],
  };
  digest.stages = [stage(0, 200, "idle"), stage(200, 450, "compute"), stage(450, 1000, "mixed")];
  digest.findings = [
    { ...cause, title: "Waste", where: { ...cause.where, stages: [], nodes: [] }, causes: [cause] },
  ];
}

describe("the charts", () => {
  useBrowser();

  pageTest("are drawn, with gaps left empty", { report }, async (page) => {
    for (const metric of ["cpu_user", "memory_used"]) {
      assert.ok((await pixels(page, metric, "mean", 0.3, 0.5)) > 100);
      assert.equal(await pixels(page, metric, "mean", 0.61, 0.69), 0);
    }
    assert.equal((await readout(page, "cpu_user")).Range, "2% – 96%");
  });

  pageTest("share one cursor", { report }, async (page) => {
    await pointAt(page, "cpu_user", 0.505);
    assert.deepEqual(await readout(page, "cpu_user"), { Mean: "82%", Range: "40% – 96%" });
    assert.equal((await readout(page, "memory_used")).Mean, "6 GB");
    assert.ok(await chart(page, "memory_used").locator(".cursor").isVisible());
    await pointAt(page, "cpu_user", 0.65);
    assert.equal((await readout(page, "memory_used")).Mean, "no data");
  });

  pageTest("zoom together on a drag, and reset", { report }, async (page) => {
    await pointAt(page, "cpu_user", 0.5);
    await page.mouse.down();
    await pointAt(page, "cpu_user", 0.7);
    await page.mouse.up();
    assert.match(await span(page), /^8 min (19|2[01]) s to 11 min (39|4[01]) s$/); // to a pixel
    assert.equal(await pixels(page, "memory_used", "mean", 0.55, 0.95), 0);
    assert.ok((await pixels(page, "memory_used", "mean", 0, 0.45)) > 100);
    await press(page, "Reset");
    assert.equal(await span(page), WHOLE);
    assert.ok((await pixels(page, "memory_used", "mean", 0.75, 0.95)) > 100);
  });

  pageTest("zoom by the wheel only when asked to", { report }, async (page) => {
    await pointAt(page, "cpu_user", 0.5);
    await page.mouse.wheel(0, -20);
    await pointAt(page, "cpu_user", 0.5);
    assert.equal(await span(page), WHOLE);
    await page.keyboard.down("Control");
    await page.mouse.wheel(0, -250);
    await page.keyboard.up("Control");
    await page
      .locator(".position .span", { hasText: "4 min 10 s to 12 min 30 s" })
      .waitFor({ state: "attached" });
    await chart(page, "cpu_user").getByRole("img").dblclick();
    assert.equal(await span(page), WHOLE);
  });

  pageTest("follow the keyboard, and stay within the job", { report }, async (page) => {
    await chart(page, "cpu_user").getByRole("img").focus();
    await page.keyboard.press("+");
    assert.equal(await span(page), "4 min 10 s to 12 min 30 s");
    for (let i = 0; i < 5; i++) await page.keyboard.press("ArrowLeft");
    assert.equal(await span(page), "0 to 8 min 20 s");
    await page.keyboard.press(".");
    assert.equal((await readout(page, "memory_used")).Mean, "3.5 GB");
    await page.keyboard.press("0");
    assert.equal(await span(page), WHOLE);
  });

  pageTest("show single nodes on demand", { report }, async (page) => {
    assert.equal(await pixels(page, "cpu_user", "pick-0"), 0);
    await page.getByLabel("Single nodes").selectOption("n3");
    await press(page, "Show");
    assert.ok((await pixels(page, "cpu_user", "pick-0")) > 300);
    await pointAt(page, "cpu_user", 0.4);
    assert.equal((await readout(page, "cpu_user")).n3, "40%");
    await press(page, "Hide n3");
    assert.equal(await pixels(page, "cpu_user", "pick-0"), 0);
  });

  const withGpus = ({ charts }) => {
    const metric = charts.metrics.findIndex((it) => it.name === "cpu_user");
    const row = (device, value) => ({ metric, device, mean: Array(charts.length).fill(value) });
    charts.nodes[0].rows.push(row("0", 15), row("1", 65));
  };
  pageTest("show single devices on demand", { report, edit: withGpus }, async (page) => {
    await page.getByLabel("Each device").check();
    assert.equal((await readout(page, "cpu_user"))["n3 1"], "65%");
    assert.ok((await pixels(page, "cpu_user", "pick-0")) > 300);
  });

  pageTest("go to a finding's stages and nodes", { report, edit: withFinding }, async (page) => {
    assert.match(
      await page.locator(".finding .finding").innerText(),
      /2 min \(12%\) · 2 core-hours/,
    );
    await press(page, "One node lags");
    assert.equal(await span(page), "3 min 10 s to 7 min 40 s");
    assert.deepEqual(await page.locator(".chip").allTextContents(), ["n3"]);
    assert.equal(await page.evaluate(() => document.activeElement.id), "charts");
    assert.ok((await page.evaluate(() => scrollY)) > 0);
    await press(page, "Waste");
    assert.equal(await span(page), WHOLE);
    assert.equal(await page.locator(".chip").count(), 0);
    await press(page, "Stage 1: Idle");
    assert.equal(await span(page), "0 to 3 min 28 s");
  });

  pageTest("explain a metric", { report }, async (page) => {
    const meaning = chart(page, "cpu_user").locator(".meaning");
    assert.ok(await meaning.isHidden());
    await chart(page, "cpu_user").getByRole("button").click();
    assert.match(await meaning.innerText(), /running its own code.*idle up to 5%/s);
  });

  pageTest("fold away what stays at zero", { report }, async (page) => {
    assert.equal(await chart(page, "swap").count(), 0);
    await page.getByText("At or near zero").click();
    await chart(page, "swap").locator("canvas").waitFor();
    assert.ok((await pixels(page, "swap", "mean")) > 100);
  });

  const nearLimit = ({ charts }) => {
    charts.metrics.find((it) => it.name === "memory_used").catalogue.full_scale = 12e9;
  };
  pageTest("draw a limit only where it is near", { report, edit: nearLimit }, async (page) => {
    assert.ok((await pixels(page, "memory_used", "ink")) > 100);
    await chart(page, "memory_used").getByRole("img").focus();
    for (const key of ["+", "+", ...Array(9).fill("ArrowLeft")]) await page.keyboard.press(key);
    assert.equal(await pixels(page, "memory_used", "ink"), 0);
  });

  pageTest(
    "follow the dark theme, but not on paper",
    { report, colorScheme: "dark" },
    async (page) => {
      const theme = () => page.locator("html").getAttribute("data-theme");
      assert.equal(await theme(), "dark");
      assert.ok((await pixels(page, "cpu_user", "mean")) > 300);
      await page.emulateMedia({ media: "print" });
      await settle(page);
      assert.equal(await theme(), "light");
    },
  );

  pageTest("say what they had to drop", { report: "wide" }, async (page) => {
    assert.match(await page.locator(".omissions").innerText(), /256 of the 300 nodes/);
  });

  pageTest("say when they were thinned", { report: "long" }, async (page) => {
    assert.match(await page.locator(".omissions").innerText(), /covers 10 s.*every 1 s/);
  });
});
