// The daemon reads and checks the settings. The plugin keeps its last word, since OpenClaw also sends while no daemon runs.
import { readFileSync } from "node:fs";
import { mkdir, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { accountConfig, accountState } from "./account.js";

/** @import { Account, Host } from "./account.js" */

/**
 * @typedef {object} Settings as protocol.Settings describes them
 * @property {"off" | "partial" | "block" | "progress"} [drafts]
 * @property {{minChars?: number, maxChars?: number, breakPreference?: string}} [draftChunk]
 * @property {string} [progressLabel]
 * @property {boolean} [blocks]
 * @property {{minChars?: number, maxChars?: number, idleMs?: number}} [coalesce]
 * @property {number} [mediaMax]
 * @property {string} [defaultTo]
 * @property {Record<string, boolean>} [actions]
 * @property {boolean} [nativeCommands]
 * @property {boolean} [nativeSkills]
 * @property {{off?: boolean, approvers?: string[] | null, agentFilter?: string[], sessionFilter?: string[], target?: string}} [approvals]
 */

/** @param {Account} account */
const fileOf = (account) => join(account.dir, "settings.json");

/**
 * @param {Account} account
 * @returns {Settings}
 */
export function settingsOf(account) {
  try {
    return account.settings ?? { ...JSON.parse(readFileSync(fileOf(account), "utf8")) };
  } catch {
    return {}; // no daemon has attached yet
  }
}

/** @param {{cfg: any, accountId?: string}} request */
export const settingsFor = ({ cfg, accountId }) => settingsOf(accountState(accountConfig(cfg, accountId).accountId));

/**
 * @param {Host} host
 * @param {Settings} settings
 */
export async function keepSettings({ account, warn }, settings) {
  account.settings = { ...settings };
  const file = fileOf(account);
  try {
    await mkdir(account.dir, { recursive: true, mode: 0o700 });
    await writeFile(`${file}.new`, JSON.stringify(account.settings), { mode: 0o600, flush: true });
    await rename(`${file}.new`, file);
  } catch (error) {
    warn(`the daemon's settings are in memory only: ${error}`);
  }
}
