// How Inline's ids become OpenClaw's targets, sessions and tool policies.
import { resolveChannelGroupToolsPolicy } from "openclaw/plugin-sdk/channel-policy";
import { buildAgentSessionKey } from "openclaw/plugin-sdk/routing";
import { CHANNEL, DEFAULT_ACCOUNT } from "./account.js";

const HINT = "chat:ID or user:ID";

/** @param {unknown} text "chat:7", "user:7" or "7", with or without "inline:" in front */
export function parseTarget(text) {
  const match = /^(?:inline:)?(?:(chat|user|group):)?0*([1-9]\d{0,18})$/.exec(String(text).trim().toLowerCase());
  if (!match || BigInt(match[2]) >= 2n ** 63n) return undefined;
  // OpenClaw writes "group:" when it takes a target from a session's key.
  const [kind, id] = [match[1]?.replace("group", "chat"), match[2]];
  return { kind, id, to: kind ? `${kind}:${id}` : id };
}

/**
 * An Inline thread is a chat of its own.
 * @param {string} to
 * @param {unknown} [threadId]
 */
export const destination = (to, threadId) => parseTarget(`chat:${threadId}`)?.to ?? to;

/**
 * Spells each user of a sender list as a bare id.
 * @param {unknown[]} entries
 */
export const senderIds = (entries) =>
  entries.map((entry) => {
    const target = parseTarget(entry);
    return target && target.kind !== "chat" ? target.id : String(entry).trim();
  });

/**
 * @param {{to?: string, mode?: string, allowFrom?: string[]}} request
 * @returns {{ok: true, to: string} | {ok: false, error: Error}}
 */
export function resolveTarget({ to, mode, allowFrom = [] }) {
  const target = parseTarget(to);
  if (!target) return { ok: false, error: new Error(`"${to ?? ""}" is not an Inline target: write ${HINT}`) };
  // A heartbeat for the owner names them as the owner list does, by a number that a chat may have too.
  const isOwner = mode === "heartbeat" && !target.kind && senderIds(allowFrom).includes(target.id);
  return { ok: true, to: isOwner ? `user:${target.id}` : target.to };
}

/**
 * OpenClaw's own default would put everyone's DMs into one session.
 * @param {any} cfg
 * @param {string} accountId
 */
const dmScope = (cfg, accountId) =>
  cfg.session?.dmScope ?? (accountId === DEFAULT_ACCOUNT ? "per-channel-peer" : "per-account-channel-peer");

/**
 * OpenClaw's group keys hold no account, so two bots in one group would share a session.
 * @param {string} key
 * @param {string} accountId
 * @param {string} [thread]
 */
function groupSession(key, accountId, thread) {
  if (!key.includes(`:${CHANNEL}:group:`)) return key;
  return key + (accountId === DEFAULT_ACCOUNT ? "" : `:account:${accountId}`) + (thread ? `:thread:${thread}` : "");
}

/**
 * A thread under a DM is a conversation with that DM's person.
 * @param {import("./turns.js").Message} message
 */
export const peerOf = ({ direct, inDirect, chat, sender }) =>
  direct || inDirect ? { kind: "direct", id: sender.id } : { kind: "group", id: chat };

/**
 * @param {import("./account.js").Host} host
 * @param {import("./turns.js").Message} message
 */
export function routeOf({ account, runtime, config }, message) {
  const { direct, inDirect, chat, parent } = message;
  const cfg = config();
  const input = {
    cfg,
    channel: CHANNEL,
    accountId: account.id,
    dmScope: dmScope(cfg, account.id),
    peer: peerOf(message),
    parentPeer: parent && !inDirect ? { kind: "group", id: parent } : undefined,
  };
  const route = runtime.routing.resolveAgentRoute(input);
  if (direct) return route;
  if (inDirect) return { ...route, sessionKey: `${route.sessionKey}:thread:${chat}` };
  // Tool policy goes by the group in the key, which for a thread has to be its parent.
  const key = parent ? route.sessionKey.replace(/:group:\d+$/, `:group:${parent}`) : route.sessionKey;
  return { ...route, sessionKey: groupSession(key, account.id, parent && chat) };
}

/** @param {string} rawId what follows "group:" in a session's key */
function resolveSessionConversation(rawId) {
  const match = /^(\d+)(?::account:[^:]+)?(?::thread:(\d+))?$/.exec(rawId);
  return match && { id: match[1], threadId: match[2], baseConversationId: match[1], parentConversationCandidates: [] };
}

/**
 * Finds a group's policy under each spelling of its key that the daemon accepts. OpenClaw alone knows only the bare id.
 * @param {{groupId: string}} request
 */
export function resolveToolPolicy(request) {
  const id = resolveSessionConversation(request.groupId)?.id ?? request.groupId;
  return resolveChannelGroupToolsPolicy({
    ...request,
    channel: CHANNEL,
    groupId: id,
    groupIdCandidates: [`chat:${id}`, `inline:${id}`, `inline:chat:${id}`],
    groupIdCaseInsensitive: true,
  });
}

/**
 * Names the session that remembers a message which the agent sends unasked, so that a reply to it has its context.
 * @param {{cfg: any, agentId: string, accountId?: string, target: string}} request
 */
function resolveOutboundSessionRoute({ cfg, agentId, accountId: named, target: text }) {
  const target = parseTarget(text);
  if (!target?.kind) return null;
  const accountId = named ?? DEFAULT_ACCOUNT;
  const peer = { kind: target.kind === "user" ? "direct" : "group", id: target.id };
  const key = buildAgentSessionKey({
    ...cfg.session,
    agentId,
    channel: CHANNEL,
    accountId,
    peer,
    dmScope: dmScope(cfg, accountId),
  });
  const sessionKey = groupSession(key, accountId);
  return { sessionKey, baseSessionKey: sessionKey, peer, chatType: peer.kind, from: fromOf(peer), to: target.to };
}

/** @param {{kind: string, id: string}} peer */
export const fromOf = ({ kind, id }) => (kind === "direct" ? `${CHANNEL}:${id}` : `${CHANNEL}:group:${id}`);

/**
 * An answer quotes its request in a group. In a DM it does so only if the agent asks to.
 * @param {string} [chatType]
 */
export const replyToMode = (chatType) => (chatType === "direct" ? "off" : "all");

/** @param {(request: any) => Promise<unknown>} resolveName */
export const messaging = (resolveName) => ({
  targetPrefixes: [CHANNEL],
  normalizeTarget: (/** @type {string} */ text) => parseTarget(text)?.to,
  targetResolver: {
    hint: HINT,
    looksLikeId: (/** @type {string} */ text) => parseTarget(text) !== undefined,
    resolveTarget: resolveName,
  },
  // A bare number counts as a person, or OpenClaw would not send a heartbeat to an owner.
  inferTargetChatType: (/** @type {{to: string}} */ { to }) => {
    const target = parseTarget(to);
    return target && (target.kind === "chat" ? "group" : "direct");
  },
  resolveSessionConversation: (/** @type {{rawId: string}} */ { rawId }) => resolveSessionConversation(rawId),
  resolveOutboundSessionRoute,
});
