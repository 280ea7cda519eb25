// The patterns by which people call the agents. The daemon sifts group messages with them, and asks about those that match.
import { listAgentIds } from "openclaw/plugin-sdk/agent-scope-runtime";

/** @import { Host } from "./account.js" */

/** @type {WeakMap<object, string>} what each daemon was last told */
const told = new WeakMap();

/**
 * @param {Host} host
 * @param {string} agentId
 * @returns {RegExp[]}
 */
export const namesOf = ({ runtime, config }, agentId) => runtime.mentions.buildMentionRegexes(config(), agentId);

/** @param {Host} host */
export function tellNames(host) {
  const { daemon } = host.account;
  /** @type {string[]} */
  const agents = listAgentIds(host.config());
  const patterns = [...new Set(agents.flatMap((id) => namesOf(host, id).map((name) => name.source)))];
  if (!daemon || told.get(daemon) === JSON.stringify(patterns)) return;
  told.set(daemon, JSON.stringify(patterns));
  daemon.send({ names: { patterns } });
}
