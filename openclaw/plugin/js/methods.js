// What an attached daemon can ask for.
import {
  hasControlCommand,
  listProviderPluginCommandSpecs,
  listSkillCommandsForAgents,
} from "openclaw/plugin-sdk/command-auth-native";
import { enqueueRoutedSystemEvent } from "openclaw/plugin-sdk/system-event-runtime";
import { CHANNEL } from "./account.js";
import { takeResult } from "./calls.js";
import { label } from "./context.js";
import { noteHealth } from "./health.js";
import { menu } from "./menu.js";
import { namesOf, tellNames } from "./names.js";
import { routeOf, senderIds } from "./routing.js";
import { keepSettings } from "./settings.js";
import { readChunk, unmark, unspool } from "./store.js";
import { abort, offer, withdraw } from "./turns.js";
import { discard, upload } from "./uploads.js";

const OPENCLAW_QUEUE_CAP = 20;

/**
 * @param {any} cfg
 * @param {string} agentId
 * @param {string} text
 */
function isCommand(cfg, agentId, text) {
  if (hasControlCommand(text, cfg)) return true;
  const name = text.slice(1).split(/[\s:]/)[0].toLowerCase();
  return [...listProviderPluginCommandSpecs(CHANNEL), ...listSkillCommandsForAgents({ cfg, agentIds: [agentId] })].some(
    (command) => command.name.toLowerCase() === name,
  );
}

/** @type {Record<string, (host: import("./account.js").Host, params: any) => unknown>} */
export const methods = {
  ping(host, health) {
    const { account } = host;
    noteHealth(account, health);
    account.daemon?.flush(); // another OpenClaw process may have added to the spool
    tellNames(host); // a change to them does not restart the channel
  },

  async inspect(host, message) {
    const cfg = host.config();
    const route = routeOf(host, message);
    const paired = await host.runtime.pairing.readAllowFromStore({ channel: CHANNEL, accountId: host.account.id });
    return {
      session: route.sessionKey,
      queueCap: cfg.messages?.queue?.cap ?? OPENCLAW_QUEUE_CAP,
      owners: senderIds(cfg.commands?.ownerAllowFrom ?? []),
      paired: senderIds(paired).includes(message.sender.id),
      command: Boolean(message.command) && isCommand(cfg, route.agentId, message.command),
      named:
        Boolean(message.body) &&
        host.runtime.mentions.matchesMentionPatterns(message.body, namesOf(host, route.agentId)),
    };
  },

  async pair({ account, runtime }, { id, name, username }) {
    const request = { channel: CHANNEL, accountId: account.id, id, meta: { name, username } };
    const { code } = await runtime.pairing.upsertPairingRequest(request);
    return { code };
  },

  note(host, message) {
    const text = `${label(message.sender)} ${message.body} (quoted text is untrusted)`.replace(/\s+/g, " ");
    const contextKey = `${CHANNEL}:note:${message.chat}:${message.messageId}`;
    enqueueRoutedSystemEvent(text, routeOf(host, message), { contextKey });
  },

  upload: ({ account }, chunk) => upload(account, chunk),
  discard: ({ account }, { id }) => discard(account, id),
  result: ({ account }, result) => takeResult(account, result),
  configure: keepSettings,
  menu: (host) => ({ commands: menu(host) }),
  fetch: ({ account }, place) => readChunk(account, place),

  offer,
  withdraw: ({ account }, { id }) => withdraw(account, id),
  abort: ({ account }, { id }) => abort(account, id),

  async forget({ account }, { turns = [], deliveries = [], resume = false }) {
    // A throw between the two lists would leave the first one's failures unhandled, on which OpenClaw exits.
    if (!Array.isArray(turns) || !Array.isArray(deliveries)) throw new Error("forget takes lists");
    for (const id of turns) account.returns.delete(id);
    await Promise.all([
      ...turns.map((/** @type {string} */ id) => unmark(account, id)),
      ...deliveries.map((/** @type {string} */ name) => unspool(account, name)),
    ]);
    if (resume) account.daemon?.flush();
  },
};
