// The two things that must survive a crash: markers of requests that OpenClaw has taken, and the spool of its messages.
import { randomUUID } from "node:crypto";
import { mkdir, open, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";

/** @import { Account, Host } from "./account.js" */
/** @typedef {Pick<Host, "account" | "warn">} Keeper */

/**
 * @typedef {object} Delivery
 * @property {string} [key] the same for each offer of one message
 * @property {string} to
 * @property {string} [text]
 * @property {string} [replyTo]
 * @property {boolean} [silent]
 * @property {boolean} [failure] it reports a failed turn
 * @property {string} [cause] of the failure
 * @property {import("./buttons.js").Button[][]} [buttons]
 * @property {{id: string, name?: string, mime?: string, asDocument?: boolean, asVoice?: boolean}} [file]
 * @property {string} [reset] it is no message, but the key of a session that has started afresh
 * @property {string} [omitted] why the file that belongs here is missing
 */

const DISK_RETRY_MS = 1000;
const MAX_CHUNK = 1024 * 1024;
const ORPHAN_AFTER_MS = 60 * 60 * 1000; // until then, a file's message may still be on its way to the spool

/** @param {string} dir */
async function syncDir(dir) {
  const handle = await open(dir, "r");
  await handle.sync().finally(() => handle.close());
}

/**
 * @param {Account} account
 * @param {"markers" | "spool" | "files" | "tmp"} name
 */
async function folder(account, name) {
  const dir = join(account.dir, name);
  const created = await mkdir(dir, { recursive: true, mode: 0o700 });
  if (created) for (let made = dir; made.startsWith(created); made = dirname(made)) await syncDir(dirname(made));
  return dir;
}

/**
 * Lists a folder without making it, which a full disk would refuse.
 * @param {Account} account
 * @param {"markers" | "spool" | "files"} name
 * @returns {Promise<string[]>}
 */
const list = (account, name) =>
  readdir(join(account.dir, name)).catch((error) => (error.code === "ENOENT" ? [] : Promise.reject(error)));

/** @param {string} id */
const markerName = (id) => Buffer.from(id).toString("hex");

/**
 * Notes that OpenClaw has taken a request. If the disk fails, the note still lasts as long as the gateway.
 * @param {Keeper} keeper
 * @param {string} id
 */
export async function mark({ account, warn }, id) {
  try {
    const dir = await folder(account, "markers");
    await writeFile(join(dir, markerName(id)), "", { mode: 0o600 });
    await syncDir(dir);
  } catch (error) {
    account.unwrittenMarkers.add(id);
    warn(`the marker for ${id} is in memory only: ${error}`);
  }
}

/** @param {Account} account */
export async function marked(account) {
  const written = (await list(account, "markers")).map((name) => Buffer.from(name, "hex").toString());
  return new Set([...written, ...account.unwrittenMarkers]);
}

/**
 * @param {Account} account
 * @param {string} id
 */
export async function unmark(account, id) {
  account.unwrittenMarkers.delete(id);
  await rm(join(account.dir, "markers", markerName(id)), { force: true });
}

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
 * @param {Account} account
 * @param {string} name
 * @param {Delivery} delivery
 */
async function writeSpooled(account, name, delivery) {
  const draft = join(await folder(account, "tmp"), name);
  try {
    await writeFile(draft, JSON.stringify(delivery), { mode: 0o600, flush: true });
    const dir = await folder(account, "spool");
    await rename(draft, join(dir, name));
    await syncDir(dir);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  }
}

/**
 * Offers a message that the disk refused from memory, and resolves once the daemon or the disk has it.
 * An error instead would lose it, since OpenClaw retries only some kinds of message, and those only five times.
 * @param {Account} account
 * @param {string} name
 * @param {Delivery} delivery
 */
async function holdInMemory(account, name, delivery) {
  const held = account.unwrittenSpool.set(name, delivery);
  account.daemon?.flush();
  for (let written = false; !written; ) {
    await setTimeout(DISK_RETRY_MS);
    if (!held.has(name)) return;
    written = await writeSpooled(account, name, delivery).then(
      () => true,
      () => false,
    );
  }
  if (!held.delete(name)) await unspool(account, name); // the daemon took it during the write
}

/**
 * Stores a message for the daemon. Names sort in the order of the calls, even if the clock is set back.
 * @param {Keeper} keeper
 * @param {Delivery} delivery
 * @returns {Promise<string>} its name in the spool
 */
export const spool = ({ account, warn }, delivery) =>
  inOrder(account, async () => {
    account.lastSpooled ??= Number.parseInt((await spooled(account).catch(() => [])).at(-1) ?? "0", 10) || 0;
    account.lastSpooled = Math.max(account.lastSpooled + 1, Date.now() * 1000);
    const name = `${account.lastSpooled}x${randomUUID().slice(0, 8)}`;
    // The text of a failure can hold paths, provider responses and keys, and OpenClaw has logged it already.
    const stored = { ...delivery, key: delivery.key || name, text: delivery.failure ? undefined : delivery.text };
    await writeSpooled(account, name, stored).catch((error) => {
      warn(`a message for ${stored.to} waits in memory for the daemon or the disk: ${error}`);
      return holdInMemory(account, name, stored);
    });
    account.daemon?.flush();
    return name;
  });

/** @param {Account} account */
export async function spooled(account) {
  const held = [...account.unwrittenSpool.keys()];
  return [...new Set([...(await list(account, "spool")), ...held])].sort();
}

/**
 * @param {Account} account
 * @param {string} name
 * @returns {Promise<Delivery>}
 */
export const readSpooled = async (account, name) =>
  account.unwrittenSpool.get(name) ?? JSON.parse(await readFile(join(account.dir, "spool", name), "utf8"));

/**
 * @param {Account} account
 * @param {string} name
 */
export async function unspool(account, name) {
  const id = await fileIdOf(account, basename(name));
  account.unwrittenSpool.delete(name);
  await rm(join(account.dir, "spool", basename(name)), { force: true });
  if (id) await rm(filePath(account, id), { force: true });
}

/**
 * @param {Account} account
 * @param {string} name
 */
const fileIdOf = async (account, name) => (await readSpooled(account, name).catch(() => undefined))?.file?.id;

/**
 * @param {Account} account
 * @param {string} id
 */
const filePath = (account, id) => join(account.dir, "files", basename(id));

/**
 * Stores the bytes of a file whose message is about to be spooled.
 * @param {Account} account
 * @param {Buffer} bytes
 */
export async function keepFile(account, bytes) {
  const [dir, id] = [await folder(account, "files"), randomUUID()];
  try {
    await writeFile(join(dir, id), bytes, { mode: 0o600, flush: true });
    await syncDir(dir);
  } catch (error) {
    await rm(join(dir, id), { force: true });
    throw error;
  }
  return id;
}

/**
 * Gives the next piece of a file, which at its end is empty.
 * @param {Account} account
 * @param {{id: string, offset: number, size: number}} place
 */
export async function readChunk(account, { id, offset, size }) {
  const room = Buffer.alloc(Math.min(size || MAX_CHUNK, MAX_CHUNK));
  const handle = await open(filePath(account, id), "r");
  const read = handle.read(room, 0, room.length, offset);
  const { buffer, bytesRead } = await read.finally(() => handle.close());
  return { data: buffer.toString("base64", 0, bytesRead) };
}

/** @param {Account} account */
async function dropOrphans(account) {
  const orphans = new Set(await list(account, "files"));
  if (orphans.size === 0) return;
  // A message that cannot be read just now may name any of them, so its error ends the sweep.
  for (const name of await spooled(account)) orphans.delete((await readSpooled(account, name)).file?.id ?? "");
  for (const id of orphans) {
    const found = await stat(filePath(account, id)).catch(() => undefined);
    if (found && Date.now() - found.mtimeMs > ORPHAN_AFTER_MS) await rm(filePath(account, id), { force: true });
  }
}

/**
 * Removes the writes that a crash cut short.
 * @param {Account} account
 */
export const dropLeftovers = (account) =>
  inOrder(account, async () => {
    await rm(join(account.dir, "tmp"), { recursive: true, force: true });
    await dropOrphans(account);
  });
