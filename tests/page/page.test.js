// Drives the viewer's page in Chromium. `tests/suite/view` runs this, with the binary in TILA.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

const PROGRAM = "tests/suite/view/works.agent";
const MARKUP = "</script><img src=x onerror=alert(1)><!--";
const { TILA, CHROMIUM, NATS } = process.env;
const [alone, withNats] = [{ skip: Boolean(NATS) }, { skip: !NATS }];

const folder = mkdtempSync(join(tmpdir(), "tila-page-"));
// Chromium's sandbox refuses to start as root, which is how containers run.
const args = process.getuid?.() === 0 ? ["--no-sandbox"] : [];
const defaultViewport = { width: 1280, height: 800 };
const browser = await puppeteer.launch({ executablePath: CHROMIUM, args, defaultViewport, timeout: 120_000 });
after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
});

async function serve(context, ...words) {
  const viewer = spawn(TILA, ["view", ...words], { stdio: ["ignore", "pipe", "ignore"] });
  context.after(() => viewer.kill());
  const [line] = await once(viewer.stdout, "data");
  return String(line).trim();
}

/** A page, and the things that a user does with it. `close` fails if the page has misbehaved. */
async function open(address) {
  const [page, faults] = [await browser.newPage(), []];
  page.setDefaultTimeout(30_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => {
    const url = new URL(request.url());
    if (url.protocol !== "data:" && url.origin !== new URL(address).origin) faults.push(`asks for ${url}`);
  });
  await page.goto(address);
  const holds = (selector, text) =>
    [...document.querySelectorAll(selector)].find((it) => it.textContent.includes(text));
  const sees = (selector, text) =>
    page.waitForFunction(holds, { polling: 50 }, selector, text).catch(async () => {
      assert.fail(
        `no ${selector} holds ${text}: ${faults} ${await page.evaluate(() => document.body.textContent)}`,
      );
    });
  const click = async (selector, text = "") => {
    await page.waitForSelector('main[aria-busy="false"]');
    await (await sees(selector, text)).click();
    await page.waitForSelector('main[aria-busy="false"]');
  };
  const enter = async (form, text) => {
    await click(".actions button", form);
    await page.type("textarea", text);
    await click(".actions .primary:enabled");
  };
  const close = async () => {
    assert.deepEqual([faults, await page.$$("img")], [[], []]);
    await page.close();
  };
  return { page, sees, click, enter, close };
}

async function lookAtEveryTool({ sees, click }) {
  await sees(".node title", MARKUP);
  await sees(".legend", "superior of");
  await sees(".message", MARKUP);
  await click("nav button", "Reports");
  await sees(".bar.task", "Join");
  await click(".conversation", "frame");
  await sees(".reports .message", "frame");
  await click("nav button", "Statistics");
  await sees(".bars", "fipa-request");
  await click("nav button", "Agent");
  await click(".agent .row", "Monitor");
  await click(".agent .chips button", "Hot");
  await sees(".agent .row", "derived");
  await click(".row button", "Why?");
  await sees(".why", "told by Meter");
  await click("nav button", "Control");
  await sees(".output", `ping ${MARKUP}`);
}

async function travel({ sees, click }) {
  await sees(".clock", "4s of 4s");
  await click('[aria-label="Play backwards"]');
  await sees(".clock", "step 0 of");
  await sees(".output", "printed nothing");
  await click('[aria-label="Step"]');
  await sees(".clock", "step 1 of");
  await click('[aria-label="Play"]');
  await sees(".output", "welded");
}

test("a live run is shown and steered", alone, async (context) => {
  const user = await open(await serve(context, PROGRAM, "--paused", "--speed", "max"));
  const { page, sees, click, enter } = user;
  await click('[aria-label="Step"]');
  await sees(".remark", "0.000s");
  await click('[aria-label="Run"]');
  await sees(".clock", "every agent waits");
  await lookAtEveryTool(user);
  await enter("Assert", 'Hot("lamp")');
  await enter("Query", "Hot(d)");
  await sees(".transcript", "(2 rows)");
  await click(".heading button", "Suspend");
  await sees(".heading", "suspended");
  await enter("Send", 'Ping("held")');
  await click(".actions button", "Replace");
  const source = await page.$eval('[aria-label="Trigger"] option:last-child', (it) => it.value);
  await enter("Replace", source.replace("ping", "pong"));
  await click(".heading button", "Resume");
  await sees(".output", "pong held");
  await click(".heading button", "Stop");
  await sees(".heading", "Monitor is not running");
  await user.close();
});

test("a recording plays both ways", alone, async (context) => {
  const recording = join(folder, "run.tape");
  execFileSync(TILA, ["run", "--simulate", "--record", recording, PROGRAM]);
  const user = await open(await serve(context, recording));
  await lookAtEveryTool(user);
  await travel(user);
  await user.close();
});

test("an exported file needs nothing else", alone, async () => {
  const file = join(folder, "run.html");
  execFileSync(TILA, ["view", PROGRAM, "--export", file]);
  const user = await open(pathToFileURL(file).href);
  await lookAtEveryTool(user);
  await travel(user);
  await user.close();
});

test("a community on nodes is shown, and offers nothing that it cannot do", withNats, async (context) => {
  const user = await open(await serve(context, PROGRAM, "--nats", NATS));
  const { page, sees, click } = user;
  await sees(".notes", "No node has joined");
  const [, second] = ["--except", "--host"].map((flag) => {
    const words = ["run", PROGRAM, "--nats", NATS, "--simulate", "--serve", flag, "Welder", "Monitor"];
    const node = spawn(TILA, words, { stdio: "ignore" });
    context.after(() => node.kill("SIGKILL"));
    return node;
  });
  await sees(".clock", "2 of 2 nodes up");
  await sees(".nodes", "Monitor Welder");
  await sees(".node .host", "node 2");
  await sees(".message", MARKUP);
  await click("nav button", "Reports");
  await sees(".bar.task", "Join");
  await click("nav button", "Control");
  await sees(".output div", `ping ${MARKUP}`);
  await sees(".control", "neither asked nor steered");
  assert.deepEqual(await page.$$("textarea, footer button"), []);
  await click("nav button", "Agent");
  await click(".agent .row", "Welder");
  await sees(".heading", "welded = 2");
  await click(".agent .row", "Monitor");
  await sees(".agent .row", "from Meter");
  await sees(".why", "cannot be asked why");
  assert.deepEqual(await page.$$(".row button"), []);
  await click("nav button", "Society");
  second.kill("SIGKILL");
  await sees(".nodes .no", "lost");
  await sees(".node .host", "lost");
  await user.close();
});
