import assert from "node:assert/strict";
import { describe } from "node:test";
import { pageTest, settle, useBrowser } from "./support.mjs";

const HOSTILE = "</script><script>alert(1)</script><img src=x onerror=alert(2)><!--";

function hostileEverywhere({ digest }) {
  for (const key of ["id", "name", "command", "user", "partition"]) digest.job[key] = HOSTILE;
  const words = { id: HOSTILE, title: HOSTILE, evidence: HOSTILE, advice: HOSTILE };
  const where = { stages: [], nodes: [HOSTILE], ranks: [], files: [HOSTILE] };
  digest.verdict = HOSTILE;
  digest.findings = [{ ...words, severity: "note", lost_s: null, where, causes: [] }];
  digest.programs = [{ name: HOSTILE, cpu_s: 1, processes: 1 }];
  digest.unchecked = [{ id: HOSTILE, topic: HOSTILE, reason: HOSTILE }];
  digest.warnings = [HOSTILE];
}

async function assertNoMarkupFromData(page) {
  assert.equal(await page.locator("script").count(), 2);
  assert.equal(await page.locator("img").count(), 0);
}

describe("the page", () => {
  useBrowser();

  pageTest("keeps the names in a table as text", { report: "hostile" }, async (page) => {
    assert.ok((await page.locator("option").allTextContents()).includes(HOSTILE));
    assert.ok((await page.locator(".explain").allTextContents()).includes(HOSTILE));
    await page.getByLabel("Single nodes").selectOption(HOSTILE);
    await page.getByRole("button", { name: "Show", exact: true }).click();
    assert.equal(await page.locator(".chip").textContent(), HOSTILE);
    await assertNoMarkupFromData(page);
  });

  pageTest(
    "keeps all other words as text",
    { report: "job", edit: hostileEverywhere },
    async (page) => {
      for (const part of ["h1", ".command", "#findings", "#programs", "#unchecked", "#warnings"])
        assert.ok((await page.locator(part).textContent()).includes(HOSTILE), part);
      assert.ok((await page.title()).includes(HOSTILE));
      await assertNoMarkupFromData(page);
    },
  );

  pageTest("has a policy that stops other styles", { report: "job" }, async (page, problems) => {
    await assert.rejects(page.addStyleTag({ content: "main { display: none }" }));
    assert.ok(await page.locator("main").isVisible());
    await settle(page);
    assert.match(problems.splice(0).join(), /Content Security Policy/);
  });

  const thirds = ({ digest }) => {
    digest.time_shares = { compute: 1 / 3, io: 1 / 3, mpi: 0, idle: 1 / 3 };
  };
  pageTest("gives shares that total 100%", { report: "job", edit: thirds }, async (page) => {
    assert.deepEqual(await page.locator("#time strong").allTextContents(), ["34%", "33%", "33%"]);
  });

  const controls = ({ digest }) => (digest.job.name = "a\x1b[1m\u202eb");
  pageTest("disarms control characters", { report: "job", edit: controls }, async (page) => {
    assert.equal(await page.title(), "a\ufffd[1m\ufffdb · Sonde");
    assert.equal(await page.locator("bdi").textContent(), "a\ufffd[1m\ufffdb");
  });

  const withTrees = ({ digest }) => {
    const where = { stages: [], nodes: [], ranks: [3, 5], files: ["/a/b"] };
    const base = { id: "x", severity: "warning", where, advice: "Stripe it.", causes: [] };
    const cause = { ...base, title: "One stripe", lost_s: 90 };
    digest.findings = [
      { ...base, title: "Cores wait", lost_s: 100, causes: [cause] },
      { ...base, title: "Unused", lost_s: 500, lost_core_s: 7200, wastes_allocation: true },
    ];
  };
  pageTest("leads with root causes", { report: "job", edit: withTrees }, async (page) => {
    const [first, second] = await page.locator("#findings > ol > li").allInnerTexts();
    assert.match(first, /One stripe.*Cost 90 s.*Ranks 3, 5; \/a\/b.*Stripe it.*Cores wait/s);
    assert.equal(first.split("Stripe it").length, 2);
    assert.match(second, /Cost 2 core-hours\n/);
  });

  const withGpus = ({ digest }) => {
    digest.time_shares = { compute: 0.25, io: 0, mpi: null, idle: 0.5 };
    digest.metrics.gpu_util = { ...digest.metrics.cpu_user, avg: 25 };
    digest.resources.gpus = 4;
    digest.next_request.gpus = 2;
    digest.expected_duration_s = digest.job.duration_s;
    digest.unchecked = [{ id: "minor-rule", topic: null, reason: "no data" }];
  };
  pageTest("tells of GPUs and of gaps", { report: "job", edit: withGpus }, async (page) => {
    const text = (card) => page.locator(card).innerText();
    assert.match(await text("#time"), /GPUs idle.*50%.*Not measured.*25%/s);
    assert.match(await text("#resources"), /GPUs\s+1 of 4.*ask for 2/s);
    assert.match(await text("#warnings"), /Samples cover 90% of the job/);
    assert.equal(await page.locator("#unchecked").count(), 0);
  });

  for (const [state, words] of [
    ["running", /still running/],
    ["interrupted", /incomplete/],
  ]) {
    const edit = ({ digest }) => Object.assign(digest.job, { state, complete: false });
    pageTest(`says that a job is ${state}`, { report: "job", edit }, async (page) => {
      assert.match(await page.locator(".notice").innerText(), words);
    });
  }

  for (const report of ["one-row", "files", "llio", "job", "trace", "compared"]) {
    const viewport = { width: 380, height: 700 };
    pageTest(
      `fits "${report}" in a narrow window, with no empty panel`,
      { report, viewport },
      async (page) => {
        assert.equal(
          await page.evaluate(() => document.documentElement.scrollWidth),
          viewport.width,
        );
        const panels = await page.locator(".card").allInnerTexts();
        assert.ok(panels.length > 0);
        for (const text of panels) assert.match(text.trim(), /\n/);
      },
    );
  }
});
