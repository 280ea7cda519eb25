// What the plugin knows of the daemon, for `openclaw channels status` and `inline-bridge doctor`.
import { accountState, PROTOCOL } from "./account.js";

/** @import { Account, Host } from "./account.js" */

const SILENCE_MS = 40_000; // four of the daemon's pings

/** @param {{at: number}} [event] */
const isRecent = (event) => event !== undefined && performance.now() - event.at < SILENCE_MS;

/**
 * @param {Account} account
 * @param {any} said the parameters of a hello or a ping
 */
export function noteHealth(account, said) {
  account.mismatch = undefined;
  account.health = {
    pid: Number.isSafeInteger(said?.pid) ? said.pid : undefined,
    // It ends up in a terminal, and may quote a server.
    problem: typeof said?.problem === "string" ? said.problem.slice(0, 300).replace(/\p{C}/gu, " ") : undefined,
    at: performance.now(),
  };
}

/** @type {(() => string) | undefined} */
let release;

/** @param {() => string} read gives OpenClaw's version */
export function noteRelease(read) {
  release = read;
}

/** @param {Host} host */
export const ownStatus = ({ account, held }) => ({
  version: PROTOCOL,
  openclaw: release?.(),
  account: account.id,
  held,
  daemon: account.daemon && { pid: account.health?.pid, problem: account.health?.problem },
});

/**
 * @param {Account} account
 * @returns {[state: string, problem?: string]}
 */
function diagnose({ id, daemon, health, mismatch }) {
  const doctor = `run \`inline-bridge doctor --account ${id}\``;
  if (!daemon && isRecent(mismatch)) {
    const versions = `The daemon speaks protocol ${mismatch?.version} and this plugin ${PROTOCOL}`;
    return ["version-mismatch", `${versions}: run \`inline-bridge plugin install\``];
  }
  if (!daemon) return ["not-attached", `No inline-bridge daemon is attached: start it, or ${doctor}`];
  if (!isRecent(health)) return ["daemon-silent", `The inline-bridge daemon has gone silent: ${doctor}`];
  if (health?.problem) return ["inline-down", `The daemon is attached, but has no link to Inline: ${health.problem}`];
  return ["healthy"];
}

// This is only shown. Given to setStatus, it would make OpenClaw's health monitor restart the channel at each outage.
export const status = {
  /** @param {{account: {accountId: string, enabled: boolean}, runtime?: any}} request */
  buildAccountSnapshot({ account: { accountId, enabled }, runtime }) {
    const snapshot = { ...runtime, accountId, enabled };
    if (!runtime?.running) return snapshot;
    const [healthState, problem] = diagnose(accountState(accountId));
    // Under any other lifecycle OpenClaw hides the problem, or words it by itself.
    const lifecycle = problem ? "blocked" : "ready";
    return { ...snapshot, connected: !problem, healthState, lifecycle, lastError: problem ?? null };
  },
};
