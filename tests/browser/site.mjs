// Visits the servers that tests/e2e/test_site.py started, through a proxy that adds a prefix.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { after, before, describe, test } from "node:test";
import { launchBrowser } from "../../web/tools/browser.js";
import { settle } from "./support.mjs";

const PREFIX = "/tools/sonde";
const SHOWN_HOSTILE = process.env.SONDE_HOSTILE.replace("\u202e", "\ufffd");
let browser, page, home;
let problems = [];
let isDown = false;

const proxy = createServer((asked, reply) => {
  if (!asked.url.startsWith(PREFIX)) problems.push(`outside the prefix: ${asked.url}`);
  if (isDown && asked.url.includes("/api/v1/jobs")) return void reply.writeHead(502).end("<h1>");
  const target = process.env.SONDE_SITE + asked.url.slice(PREFIX.length).replace(/^\/?/, "/");
  const pass = (answer) => answer.pipe(reply.writeHead(answer.statusCode, answer.headers));
  asked.pipe(request(target, { method: asked.method, headers: asked.headers }, pass));
});

async function open(query = "") {
  await page.goto(`${home}/${query}`);
  await settle(page);
}

/** For what loads another page. */
async function follow(locator, options) {
  await Promise.all([page.waitForEvent("load"), locator.click(options)]);
  await settle(page);
}

async function press(name) {
  await page.getByRole("button", { name, exact: true }).click();
  await settle(page);
}

const link = (name) => page.getByRole("link", { name, exact: true }).first();
const text = (selector = "main") => page.locator(selector).innerText();
const listedIds = () => page.locator(".job-list tbody td:first-child").allInnerTexts();
const parameter = (name) => new URL(page.url()).searchParams.get(name);

async function signIn(token) {
  await page.context().clearCookies();
  await open();
  await page.getByLabel("Token").fill(token);
  await press("Sign in");
  await page.locator("nav, .complaint:not(:empty)").waitFor();
  await settle(page);
}

/** Whatever the body checks, the test fails on a script's error, a breach of the policy, or a
 * value that was not turned into words. */
function siteTest(title, body) {
  test(title, { timeout: 120_000 }, async () => {
    problems = [];
    await body();
    assert.doesNotMatch(await text(), /undefined|null|NaN|Infinity|\[object/);
    assert.deepEqual(problems, []);
  });
}

describe("the site", () => {
  before(async () => {
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    home = `http://127.0.0.1:${proxy.address().port}${PREFIX}`;
    browser = await launchBrowser();
    page = await browser.newPage();
    page.on("console", (it) => {
      if (it.type() === "error" && !it.text().includes("status of")) problems.push(it.text());
    });
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("dialog", (dialog) => problems.push("a dialog") && dialog.dismiss());
  });
  after(async () => {
    await browser.close();
    proxy.close();
  });

  siteTest("an empty store says how jobs get there", async () => {
    for (const name of ["jobs", "partitions", "system"]) {
      await page.goto(`${process.env.SONDE_EMPTY_SITE}/?page=${name}`);
      await settle(page);
      assert.match(await text(), /No jobs yet.*sonde import/s);
    }
  });

  siteTest("a wrong token is refused, and a right one lets in", async () => {
    await signIn("guess");
    assert.match(await text(), /not the token of a user/);
    await signIn("chief-secret");
    assert.equal((await listedIds()).length, 50);
  });

  siteTest("the list is paged, sorted and filtered by its address, and a report leads back", async () => {
    await page.goto(home); // with no slash at its end
    await settle(page);
    const first = await listedIds();
    await follow(link("Next"));
    assert.equal(new Set([...first, ...(await listedIds())]).size, 100);
    await follow(page.locator("th a", { hasText: "Core-h" }).first());
    assert.equal((await listedIds())[0], "99");
    await page.getByLabel("Partition", { exact: true }).fill("gpu");
    await press("Show");
    assert.deepEqual([parameter("partition"), (await listedIds())[0]], ["gpu", "911"]);
    const address = page.url();
    await follow(link("903"));
    assert.match(await text(), /Job 903.*wrong partition/s);
    await follow(page.locator(".way-back"));
    assert.equal(page.url(), address);
    assert.equal((await listedIds()).length, 12);
  });

  siteTest("no match, a bad filter and a failing server each say so", async () => {
    await open("?search=nothing");
    assert.match(await text(), /No job matches/);
    await open("?page=system&since=soon");
    assert.match(await text("[role=alert]"), /'soon' is neither a date/);
    isDown = true;
    await open();
    isDown = false;
    assert.match(await text("[role=alert]"), /HTTP status 502/);
    await press("Try again");
    assert.equal((await listedIds()).length, 50);
  });

  siteTest("a partition's figures lead to their jobs", async () => {
    await open("?page=partitions");
    assert.match(await text(), /batch would suit 4 jobs/);
    await follow(link("Misplaced: 4"));
    assert.deepEqual(await listedIds(), ["903", "902", "901", "900"]);
    await open("?page=partitions&partition=batch");
    await follow(page.locator(".scatter circle").last());
    assert.match(page.url(), /\/jobs\/2\d\d\?cluster=lab&at=2026/);
  });

  siteTest("the system's rankings, peaks and charts lead to their jobs", async () => {
    await open("?page=system");
    assert.match(await text("#slow-nodes"), /n3\s+60%\s+5 of 6 jobs/);
    assert.match(await text("#day"), /Quiet from 00:00 to 06:00/);
    await follow(page.locator("#waste-gpus a").first());
    assert.deepEqual(await listedIds(), ["903", "902", "901", "900"]);
    await open("?page=system");
    await follow(link("2026-01-04 00:25"));
    assert.deepEqual(await listedIds(), ["99", "3"]);

    await open("?page=system");
    const chart = page.locator("#allocated .u-over").first();
    await chart.scrollIntoViewIfNeeded();
    const { x, y, width } = await chart.boundingBox();
    await page.mouse.move(x + 0.505 * width, y + 20);
    await page.mouse.down();
    await page.mouse.move(x + 0.595 * width, y + 20, { steps: 3 });
    await page.mouse.up();
    await settle(page);
    assert.match(`${parameter("since")} ${parameter("until")}`, /^2026-01-06T0.* 2026-01-06T2/);
    await follow(chart);
    assert.equal((await listedIds()).length, 13);
  });

  siteTest("an operator saves a case, and the report of a like job shows it", async () => {
    await open("?page=cases");
    await page.getByLabel("Job id").fill("nothing");
    await page.getByLabel("Confirmed cause").fill(process.env.SONDE_HOSTILE);
    await page.getByLabel("Fix").fill("Build it for GPUs");
    await press("Save");
    await page.getByText("no such job").waitFor();
    await page.getByLabel("Job id").fill("101");
    await press("Save");
    await link("101").waitFor();
    await open("jobs/101");
    assert.match(await text("#cases"), /Build it for GPUs/);
  });

  siteTest("hostile names stay text, and no page is wider than a phone", async () => {
    await page.setViewportSize({ width: 380, height: 800 });
    await page.emulateMedia({ colorScheme: "dark" });
    for (const query of ["?search=onerror", "?page=system", "?page=cases", "?page=partitions"]) {
      await open(query);
      assert.ok((await page.locator("main").textContent()).includes(SHOWN_HOSTILE), query);
      assert.equal(await page.locator("img").count(), 0);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 380, query);
    }
    await open("?page=system");
    await follow(page.locator("#waste-cores a", { hasText: "onerror" }).first());
    assert.deepEqual(await listedIds(), ["101"]);
  });

  siteTest("a case is removed only when that is confirmed, and a user cannot", async () => {
    await signIn("bob-secret");
    await open("?page=cases");
    assert.match(await text(), /Build it for GPUs/);
    assert.doesNotMatch(await text(), /Remove|Save a case|\b101\b/);
    await signIn("chief-secret");
    await open("?page=cases");
    await press("Remove");
    await press("Remove for good");
    await page.getByText("No case is saved").waitFor();
  });

  siteTest("a user sees only their own jobs, until they sign out", async () => {
    await signIn("bob-secret");
    assert.equal((await listedIds()).length, 15);
    for (const name of ["partitions", "system"]) {
      await open(`?page=${name}`);
      assert.doesNotMatch(await page.locator("main").textContent(), /alice|onerror|nodes measured/);
    }
    await press("Sign out");
    await page.getByLabel("Token").waitFor();
    await open("?page=system");
    assert.match(await text(), /Sign in/);
  });
});
