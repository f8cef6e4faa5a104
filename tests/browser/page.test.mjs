import assert from "node:assert/strict";
import { describe } from "node:test";
import { pageTest, settle, useBrowser } from "./support.mjs";

const HOSTILE = "</script><script>alert(1)</script><img src=x onerror=alert(2)><!--";

function hostileEverywhere({ digest }) {
  for (const key of ["id", "name", "command", "user", "partition"]) digest.job[key] = HOSTILE;
  const words = { id: HOSTILE, title: HOSTILE, evidence: HOSTILE, advice: HOSTILE };
  const where = { stages: [], nodes: [HOSTILE] };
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

  for (const [state, words] of [
    ["running", /still running/],
    ["interrupted", /incomplete/],
  ]) {
    const edit = ({ digest }) => Object.assign(digest.job, { state, complete: false });
    pageTest(`says that a job is ${state}`, { report: "job", edit }, async (page) => {
      assert.match(await page.locator(".notice").innerText(), words);
    });
  }

  for (const report of ["one-row", "recorded", "job"]) {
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
