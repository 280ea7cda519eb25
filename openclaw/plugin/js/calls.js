// Passes a tool call to the daemon, and waits for its result.
import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { discard, keep } from "./uploads.js";

/** @import { Account } from "./account.js" */

/**
 * @typedef {object} Caller what OpenClaw vouches for
 * @property {boolean} owner
 * @property {string} [sender]
 * @property {string} [chat]
 */

/** @typedef {{id: string, value?: any, error?: string, file?: import("./uploads.js").File}} Result */

const MAX_OPEN = 128;
const MAX_PARAMS = 1024 * 1024;
const PATIENCE_MS = 6 * 60 * 1000; // longer than the daemon's own deadlines
const LOOK_EVERY_MS = 250;

export const AWAY = "The inline-bridge daemon is not running, so nothing was done. Try again once it is back.";
const IN_DOUBT = "The inline-bridge daemon did not finish the call, which may or may not have taken effect.";

/**
 * @param {Account} account
 * @param {Caller & {tool: string, action?: string, params: object, key?: string}} request
 * @returns {Promise<any>} the result, with the path of its file if it has one
 */
export async function callDaemon(account, request) {
  const { daemon } = account;
  if (!daemon) throw new Error(AWAY);
  if (JSON.stringify(request).length > MAX_PARAMS) throw new Error("The call is over 1 MiB, so nothing was done.");
  account.calls ??= new Map();
  if (account.calls.size >= MAX_OPEN) throw new Error("Too many calls to Inline are under way, so nothing was done.");

  const id = randomUUID();
  /** @type {PromiseWithResolvers<Result>} */
  const answer = Promise.withResolvers();
  account.calls.set(id, answer.resolve);
  try {
    daemon.send({ tool: { ...request, id, key: request.key ?? id } });
    const deadline = performance.now() + PATIENCE_MS;
    let result;
    while (!result && account.daemon === daemon && performance.now() < deadline) {
      result = await Promise.race([answer.promise, setTimeout(LOOK_EVERY_MS, undefined)]);
    }
    if (!result || result.error) throw new Error(result?.error ?? IN_DOUBT);
    if (!result.file) return result.value ?? {};
    return { ...result.value, ...(await keep(account, id, result.file, "")) };
  } finally {
    account.calls.delete(id);
    await discard(account, id).catch(() => {}); // the next start clears what stays
  }
}

/**
 * @param {Account} account
 * @param {Result} result
 */
export async function takeResult(account, result) {
  const resolve = account.calls?.get(result.id);
  if (resolve) resolve(result);
  else await discard(account, result.id);
}
