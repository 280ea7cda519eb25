// A request's file, on its way from the daemon into OpenClaw's media store.
import { createReadStream } from "node:fs";
import { appendFile, mkdir, readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { saveMediaStream } from "openclaw/plugin-sdk/media-store";

/** @import { Account } from "./account.js" */
/** @typedef {{kind: string, name?: string, mime?: string, size: number}} File */

const PREFIX = "upload-";

/**
 * The folder is emptied at each start, so a crash leaves no part of a file for long.
 * @param {Account} account
 */
const folder = (account) => join(account.dir, "tmp");

/**
 * @param {Account} account
 * @param {string} id
 */
const pathOf = (account, id) => join(folder(account), PREFIX + Buffer.from(String(id)).toString("hex"));

/**
 * @param {string} path
 * @param {number} size
 */
async function expectSize(path, size) {
  if ((await stat(path)).size !== size) throw new Error("a part of the file is missing");
}

/**
 * @param {Account} account
 * @param {{id: string, offset: number, data: string}} chunk
 */
export async function upload(account, { id, offset, data }) {
  if (typeof data !== "string") throw new Error("an upload needs data");
  const path = pathOf(account, id);
  if (offset) await expectSize(path, offset);
  else await mkdir(folder(account), { recursive: true, mode: 0o700 });
  await appendFile(path, Buffer.from(data, "base64"), { flag: offset ? "a" : "w", mode: 0o600 });
}

/**
 * @param {Account} account
 * @param {string} id
 */
export const discard = (account, id) => rm(pathOf(account, id), { force: true });

/**
 * Removes what a daemon that has gone had begun to send.
 * @param {Account} account
 */
export async function discardAll(account) {
  const names = (await readdir(folder(account)).catch(() => [])).filter((name) => name.startsWith(PREFIX));
  await Promise.all(names.map((name) => rm(join(folder(account), name), { force: true })));
}

/**
 * Moves an upload into the store, and describes it as OpenClaw's context does.
 * @param {Account} account
 * @param {string} id
 * @param {File} file
 * @param {string} body which for a voice message is its transcript
 * @returns {Promise<{path: string, contentType?: string, kind?: string, transcribed?: boolean}>}
 */
export async function keep(account, id, { kind, name, mime, size }, body) {
  const source = pathOf(account, id);
  try {
    await expectSize(source, size);
    // Opened only once it is read: OpenClaw exits on the error of a stream that nobody listens to.
    const chunks = (async function* () {
      yield* createReadStream(source);
    })();
    const { path, contentType } = await saveMediaStream(chunks, mime, "inbound", size, name);
    return { path, contentType, ...(kind === "voice" && { kind: "audio", transcribed: body !== "" }) };
  } finally {
    await discard(account, id);
  }
}
