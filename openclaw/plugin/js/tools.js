// The agent's tools, as tools.json declares them. What each does, and who may use it where, is the daemon's business.
import { hash } from "node:crypto";
import { readFileSync } from "node:fs";
import { accountConfig, accountIds, accountState, CHANNEL } from "./account.js";
import { AWAY, callDaemon } from "./calls.js";
import { throughHooks } from "./hooks.js";
import { postFile } from "./outgoing.js";
import { destination, parseTarget } from "./routing.js";
import { settingsOf } from "./settings.js";

/** @import { Account } from "./account.js" */
/** @import { Caller } from "./calls.js" */
/** @typedef {{name: string, group: string, optional: boolean, speaks?: boolean, description?: string, parameters?: object}} Declaration */

/** @type {{actions: Declaration[], tools: Declaration[]}} */
const catalog = JSON.parse(readFileSync(new URL("./tools.json", import.meta.url), "utf8"));

// OpenClaw takes no target for these, and yet refuses them unless a parameter names the turn's chat.
const NEED_CHAT = new Set(["search", "thread-list", "member-info", "channel-list", "download-file"]);
// For these it takes a message's id as the whole target, and then refuses them as not being in the turn's chat.
const NEED_TARGET = new Set(["edit", "delete", "pin", "unpin"]);

export const QUEUED = "Queued: the inline-bridge daemon is not running, and will post it once it is back.";

/** @param {{cfg: any, accountId?: string}} scope */
const accountOf = ({ cfg, accountId }) => accountState(accountConfig(cfg, accountId).accountId);

/**
 * A sub-agent's task may have come from anyone, so it never has an owner's rights.
 * @param {{senderIsOwner?: boolean, sessionKey?: string, conversationReadOrigin?: string}} ctx
 */
const isOwner = ({ senderIsOwner, sessionKey, conversationReadOrigin }) =>
  (senderIsOwner === true || conversationReadOrigin === "direct-operator") &&
  !/:(subagent|acp):/.test(sessionKey ?? "");

/**
 * Ids mean something only on the channel and account that they came from.
 * @param {Account} account
 * @param {any} ctx
 * @param {{channel?: string, accountId?: string, to?: string}} origin
 * @returns {Caller}
 */
function callerOf(account, ctx, { channel, accountId, to }) {
  const owner = isOwner(ctx);
  if (channel !== CHANNEL || (accountId ?? account.id) !== account.id) return { owner };
  const chat = parseTarget(to);
  return { owner, sender: parseTarget(ctx.requesterSenderId)?.id, chat: chat?.kind && chat.to };
}

/**
 * @param {Account} account
 * @param {any} ctx of an action
 */
const actorOf = (account, ctx) =>
  callerOf(account, ctx, {
    channel: ctx.toolContext?.currentChannelProvider,
    accountId: ctx.requesterAccountId,
    to: ctx.toolContext?.currentChannelId,
  });

/**
 * @param {Account} account
 * @param {Declaration} declaration
 * @param {boolean} owner
 */
function isOffered(account, { group, optional }, owner) {
  const on = settingsOf(account).actions?.[group];
  return optional ? on === true && owner : on !== false;
}

/** @param {unknown} value */
const resultOf = (value) => ({ content: [{ type: "text", text: JSON.stringify(value) }], details: value });

/**
 * Finds where a message may go, before it is spooled.
 * @param {any} ctx of an action
 * @param {string} target
 * @returns {Promise<string>}
 */
async function admit(ctx, target) {
  const account = accountOf(ctx);
  const caller = actorOf(account, ctx);
  const to = parseTarget(target)?.to;
  if (account.daemon) {
    // What is an id here, such as "group:7", must not pass there as the title of one of the caller's threads.
    const params = { target: to ?? target };
    return (await callDaemon(account, { ...caller, tool: "message", action: "send", params })).to;
  }
  if (settingsOf(account).actions?.send === false) throw new Error("actions.send is off, so nothing was done.");
  if (!to || !(caller.owner || to === caller.chat)) throw new Error(AWAY);
  return to;
}

/**
 * OpenClaw has loaded the file under its own rules, and passes the bytes.
 * @param {import("./store.js").Keeper} keeper
 * @param {string} to
 * @param {string} action
 * @param {any} given
 */
async function upload(keeper, to, action, given) {
  const { buffer, filename, contentType, message, replyTo, messageId, silent, ...params } = given;
  if (typeof buffer !== "string" || !buffer) throw new Error("Name the file to send in media.");
  const quoted = action === "reply" ? messageId : replyTo;
  const envelope = { to, text: message, replyTo: quoted?.toString(), silent: silent === true };
  const file = {
    name: filename,
    mime: contentType,
    asDocument: params.forceDocument === true || params.asDocument === true,
    asVoice: params.asVoice === true,
  };
  const name = await postFile(keeper, envelope, file, Buffer.from(buffer, "base64"));
  return { ok: true, to, messageId: name, note: keeper.account.daemon ? undefined : QUEUED };
}

/**
 * Has the daemon carry out a call, after the hooks have seen any text that it would show.
 * @param {Account} account
 * @param {string | undefined} sessionKey
 * @param {Parameters<typeof callDaemon>[1]} call
 */
async function use(account, sessionKey, call) {
  const tool = call.action ?? call.tool;
  // A call that is made again has the same key and parameters, though a hook may rewrite its text differently.
  const key = call.key && `${call.key}/${hash("sha256", JSON.stringify(call.params))}`;
  const act = (/** @type {object} */ params) => callDaemon(account, { ...call, params, key });
  const ask = { ...call, tool: "message", action: "where", params: { ...call.params, tool } };
  const where = async () => (await callDaemon(account, ask)).to;
  const speaks = [...catalog.actions, ...catalog.tools].some(({ name, speaks }) => name === tool && speaks);
  return resultOf(await (speaks ? throughHooks({ account, sessionKey, where }, call.params, act) : act(call.params)));
}

/**
 * @param {() => any} config
 * @param {(text: string) => void} warn
 */
export const actions = (config, warn) => ({
  describeMessageTool(/** @type {any} */ ctx) {
    const offered = catalog.actions.filter((action) => isOffered(accountOf(ctx), action, isOwner(ctx)));
    return { actions: offered.map(({ name }) => name), capabilities: ["presentation"] };
  },
  // Only the gateway has a daemon. Within it a call stays local, since OpenClaw forgets on the way that an owner made it.
  resolveExecutionMode: () => (accountIds(config()).some((id) => accountState(id).started) ? "local" : "gateway"),
  // A send that we decline takes OpenClaw's usual way, with its hooks.
  supportsAction: (/** @type {{action: string}} */ { action }) =>
    action !== "send" && catalog.actions.some(({ name }) => name === action),
  async prepareSendPayload(/** @type {any} */ { ctx, to, threadId, payload }) {
    if (ctx.dryRun && !accountOf(ctx).daemon) return payload;
    const target = destination(to, threadId);
    const admitted = await admit(ctx, target);
    // It is the target that gets spooled, so it must not be one that could be read another way by then.
    if (accountOf(ctx).daemon && !parseTarget(target)?.kind) throw new Error(`Write the target as ${admitted}.`);
    return payload;
  },
  async handleAction(/** @type {any} */ ctx) {
    const { action, sessionKey } = ctx;
    const account = accountOf(ctx);
    const { idempotencyKey: key, gatewayToken: _, ...params } = ctx.params;
    if (action === "upload-file" || (action === "reply" && params.buffer)) {
      const to = await admit(ctx, destination(params.to, params.threadId));
      const scope = { account, sessionKey, where: async () => to };
      return resultOf(await throughHooks(scope, params, (params) => upload({ account, warn }, to, action, params)));
    }
    params.target = params.to ?? params.channelId ?? params.chatId ?? params.target;
    if (action === "react") params.messageId ??= ctx.toolContext?.currentMessageId;
    return use(account, sessionKey, { ...actorOf(account, ctx), tool: "message", action, params, key });
  },
});

/**
 * OpenClaw does not say here who asks, so a name that fails stays as it is. The call itself then fails on it, and lists
 * only the candidates that its caller may see.
 * @param {{cfg: any, accountId?: string, input: string}} request
 */
export async function resolveName(request) {
  const { input } = request;
  if (parseTarget(input)?.kind) return null;
  const call = { owner: true, tool: "message", action: "resolve", params: { target: input } };
  const { to } = await callDaemon(accountOf(request), call).catch(() => ({ to: input }));
  return { to, kind: to.startsWith("user:") ? "user" : "group", display: input };
}

/**
 * @param {{toolName: string, params: any}} event
 * @param {{sessionKey?: string, requester?: {channel?: string, senderId?: string}}} ctx
 */
function nameOwnChat({ toolName, params }, { sessionKey = "", requester }) {
  if (toolName !== "message" || requester?.channel !== CHANNEL) return undefined;
  if ((params.channel || CHANNEL) !== CHANNEL || params.chatId || params.channelId) return undefined;
  const chat = (/:thread:(\d+)$/.exec(sessionKey) ?? /:group:(\d+)/.exec(sessionKey))?.[1];
  const target = params.target || (chat ? `chat:${chat}` : `user:${requester.senderId}`);
  if (NEED_CHAT.has(params.action)) return { params: { ...params, target: undefined, chatId: target } };
  return NEED_TARGET.has(params.action) && !params.to ? { params: { ...params, target } } : undefined;
}

/**
 * @param {any} api
 * @param {() => any} config
 */
export function registerTools(api, config) {
  api.on("before_tool_call", nameOwnChat);
  for (const declaration of catalog.tools) {
    const { name, description, parameters, optional } = declaration;
    const create = (/** @type {any} */ ctx) => {
      const origin = { channel: ctx.messageChannel, accountId: ctx.agentAccountId, ...ctx.deliveryContext };
      const account = accountOf({
        cfg: config(),
        accountId: origin.channel === CHANNEL ? origin.accountId : undefined,
      });
      const caller = callerOf(account, ctx, origin);
      if (!(caller.owner || caller.chat) || !isOffered(account, declaration, caller.owner)) return null;
      // Some models number their calls afresh in each turn, so a call's id would not do as its key.
      const execute = (/** @type {string} */ _, params = {}) =>
        use(account, ctx.sessionKey, { ...caller, tool: name, params });
      return { name, label: name, description, parameters, execute };
    };
    api.registerTool(create, { name, optional });
  }
}
