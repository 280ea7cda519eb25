// An account's settings, and what the plugin remembers of it.
import { join } from "node:path";
import { normalizeAccountId } from "openclaw/plugin-sdk/routing";
import { resolveStateDir } from "openclaw/plugin-sdk/state-paths";
import { resolveUserPath } from "openclaw/plugin-sdk/text-utility-runtime";

export const CHANNEL = "inline";
export const DEFAULT_ACCOUNT = "default";
export const PROTOCOL = 1;

/**
 * @typedef {object} Account
 * @property {string} id
 * @property {string} dir holds the markers and the spool
 * @property {Map<string, import("./turns.js").Turn>} turns those that wait or run, by id
 * @property {Map<string, number>} returns how often each request was given back
 * @property {Set<string>} unwrittenMarkers those that the disk refused
 * @property {Map<string, import("./store.js").Delivery>} unwrittenSpool likewise, by name
 * @property {Promise<unknown>} spooling the last write to the spool
 * @property {number} [lastSpooled] the number in the newest spool file's name
 * @property {boolean} [started] OpenClaw has started the channel for it
 * @property {() => Promise<unknown>} [endStandIn] frees the socket for that start
 * @property {Map<string, {read: Function}>} drafts the newest that is not sent yet, by target
 * @property {Map<string, (result: import("./calls.js").Result) => void>} [calls] tool calls that wait for the daemon
 * @property {import("./settings.js").Settings} [settings]
 * @property {{send(frame: object): void, flush(): void, draft(claim: () => object | undefined): Promise<boolean>}} [daemon] the one that is attached
 * @property {{pid?: number, problem?: string, at: number}} [health] what it last said of itself, and when
 * @property {{version: number, at: number}} [mismatch] the last daemon that was turned away for its version
 */

/**
 * @typedef {object} Host what a request needs of OpenClaw
 * @property {Account} account
 * @property {any} runtime the account's channelRuntime
 * @property {() => any} config
 * @property {(text: string) => void} warn
 * @property {boolean} [held] OpenClaw has not started the channel, so no daemon can attach
 */

// Turns outlive a reload of the settings or of this module, so their state belongs to the process.
const slot = Symbol.for(`inline-bridge.accounts.${PROTOCOL}`);
const shared = /** @type {Record<symbol, Map<string, Account>>} */ (/** @type {unknown} */ (globalThis));
shared[slot] ??= new Map();

const home = () => join(resolveStateDir(), "inline-bridge");

/**
 * @param {string} id
 * @returns {Account}
 */
export function accountState(id) {
  const account = shared[slot].get(id) ?? {
    id,
    dir: join(home(), id),
    turns: new Map(),
    returns: new Map(),
    drafts: new Map(),
    unwrittenMarkers: new Set(),
    unwrittenSpool: new Map(),
    spooling: Promise.resolve(),
  };
  shared[slot].set(id, account);
  return account;
}

/**
 * @param {any} cfg
 * @returns {string[]} the default account first, if there is one
 */
export function accountIds(cfg) {
  const { accounts = {}, token, tokenFile } = cfg.channels?.[CHANNEL] ?? {};
  const named = Object.keys(accounts).map((id) => normalizeAccountId(id));
  const hasDefault = named.length === 0 || named.includes(DEFAULT_ACCOUNT) || token || tokenFile;
  return [...new Set(hasDefault ? [DEFAULT_ACCOUNT, ...named] : named)];
}

/**
 * @param {any} cfg
 * @param {string} [id]
 * @returns {{accountId: string, enabled: boolean, socket?: string}}
 */
export function accountConfig(cfg, id) {
  const accountId = normalizeAccountId(id ?? accountIds(cfg)[0]);
  const top = cfg.channels?.[CHANNEL] ?? {};
  const own = Object.entries(top.accounts ?? {}).find(([key]) => normalizeAccountId(key) === accountId)?.[1];
  return { accountId, enabled: top.enabled !== false && own?.enabled !== false, socket: own?.socket ?? top.socket };
}

/** @param {{accountId: string, socket?: string}} account */
export function socketPath({ accountId, socket }) {
  return socket ? resolveUserPath(socket) : join(home(), `${accountId}.sock`);
}
