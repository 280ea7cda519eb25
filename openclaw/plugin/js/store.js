// The two things that must survive a crash: markers of requests that OpenClaw has taken, and the spool of its messages.
import { randomUUID } from "node:crypto";
import { mkdir, open, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";

/** @import { Account } from "./account.js" */

/**
 * @typedef {object} Delivery
 * @property {string} [key] the same for each offer of one message
 * @property {string} to
 * @property {string} [text]
 * @property {string} [replyTo]
 * @property {boolean} [silent]
 * @property {boolean} [failure] it reports a failed turn
 */

/** @param {string} dir */
async function syncDir(dir) {
  const handle = await open(dir, "r");
  await handle.sync().finally(() => handle.close());
}

/**
 * @param {Account} account
 * @param {"markers" | "spool" | "tmp"} name
 */
async function folder(account, name) {
  const dir = join(account.dir, name);
  const created = await mkdir(dir, { recursive: true, mode: 0o700 });
  if (created) for (let made = dir; made.startsWith(created); made = dirname(made)) await syncDir(dirname(made));
  return dir;
}

/** @param {string} id */
const markerName = (id) => Buffer.from(id).toString("hex");

/**
 * @param {Account} account
 * @param {string} id
 */
export async function mark(account, id) {
  const dir = await folder(account, "markers");
  await writeFile(join(dir, markerName(id)), "", { mode: 0o600 });
  await syncDir(dir);
}

/** @param {Account} account */
export async function marked(account) {
  return (await readdir(await folder(account, "markers"))).map((name) => Buffer.from(name, "hex").toString());
}

/**
 * @param {Account} account
 * @param {string} id
 */
export const unmark = (account, id) => rm(join(account.dir, "markers", markerName(id)), { force: true });

/**
 * Runs work after the account's earlier writes to the spool.
 * @template T
 * @param {Account} account
 * @param {() => Promise<T>} work
 */
function inOrder(account, work) {
  const done = account.spooling.then(work);
  account.spooling = done.catch(() => {});
  return done;
}

/**
 * Stores a message for the daemon. Names sort in the order of the calls, even if the clock is set back.
 * @param {Account} account
 * @param {Delivery} delivery
 * @returns {Promise<string>} its name in the spool
 */
export const spool = (account, delivery) =>
  inOrder(account, async () => {
    account.lastSpooled ??= Number.parseInt((await spooled(account)).at(-1) ?? "0", 10) || 0;
    account.lastSpooled = Math.max(account.lastSpooled + 1, Date.now() * 1000);
    const name = `${account.lastSpooled}x${randomUUID().slice(0, 8)}`;
    // The text of a failure can hold paths, provider responses and keys, and OpenClaw has logged it already.
    const stored = { ...delivery, key: delivery.key || name, text: delivery.failure ? undefined : delivery.text };
    const draft = join(await folder(account, "tmp"), name);
    await writeFile(draft, JSON.stringify(stored), { mode: 0o600, flush: true });
    const dir = await folder(account, "spool");
    await rename(draft, join(dir, name));
    await syncDir(dir);
    account.daemon?.flush();
    return name;
  });

/** @param {Account} account */
export const spooled = async (account) => (await readdir(await folder(account, "spool"))).sort();

/**
 * @param {Account} account
 * @param {string} name
 * @returns {Promise<Delivery>}
 */
export const readSpooled = async (account, name) =>
  JSON.parse(await readFile(join(account.dir, "spool", name), "utf8"));

/**
 * @param {Account} account
 * @param {string} name
 */
export const unspool = (account, name) => rm(join(account.dir, "spool", basename(name)), { force: true });

/**
 * Removes the writes that a crash cut short.
 * @param {Account} account
 */
export const dropDrafts = (account) =>
  inOrder(account, () => rm(join(account.dir, "tmp"), { recursive: true, force: true }));
