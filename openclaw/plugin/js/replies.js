// What becomes of a turn's replies.
import { getAgentScopedMediaLocalRoots } from "openclaw/plugin-sdk/media-local-roots";
import { isReplyPayloadNonTerminalToolErrorWarning } from "openclaw/plugin-sdk/reply-payload";
import { withChoices } from "./buttons.js";
import { streamingFor } from "./drafts.js";
import { post } from "./outgoing.js";
import { replyToMode } from "./routing.js";

/** @import { Host } from "./account.js" */
/** @import { Turn } from "./turns.js" */

const NO_REPLY_NOTICE = "⚠️ OpenClaw couldn't produce or deliver a reply."; // its words are its only mark

/** @type {WeakMap<Turn, {answered: boolean, failed: boolean}>} */
const progress = new WeakMap();

/** @param {Turn} turn */
function progressOf(turn) {
  const known = progress.get(turn) ?? { answered: false, failed: false };
  progress.set(turn, known);
  return known;
}

/**
 * Notes that a turn has failed, and tells whether that is news to its chat.
 * @param {Turn} turn
 */
function failsFirst(turn) {
  const first = !progressOf(turn).failed;
  progressOf(turn).failed = true;
  return first;
}

/**
 * Tells a chat of a turn that has thrown.
 * @param {Host} host
 * @param {Turn} turn
 * @param {string} to
 * @param {unknown} error
 */
export async function reportFailure(host, turn, to, error) {
  if (failsFirst(turn)) await post(host, { to }, { isError: true, text: String(error) }, {});
}

/**
 * @param {Host} host
 * @param {Turn} turn
 * @param {any} ctxPayload
 */
export function deliveryFor(host, turn, ctxPayload) {
  const { config, warn } = host;
  return {
    durable: { replyToMode: replyToMode(ctxPayload.ChatType) },
    observeMessageSent: true,
    /**
     * @param {{text?: string, isError?: boolean, isReasoning?: boolean}} payload
     * @param {{kind: string}} info
     */
    preparePayload(payload, info) {
      // A tool's error that the turn got past is no failure, and its text names commands and paths.
      if (turn.aborted || payload.isReasoning || isReplyPayloadNonTerminalToolErrorWarning(payload)) return null;
      const noReply = payload.text?.startsWith(NO_REPLY_NOTICE);
      // If the turn ahead ends just as a request is to be steered into it, OpenClaw asks for it again and yet runs it.
      if (noReply && turn.deferred) {
        warn(`withheld a notice that ${turn.id} has no reply, since it runs from OpenClaw's queue`);
        return null;
      }
      if (info.kind === "final") progressOf(turn).answered = true;
      if (noReply || payload.isError) return failsFirst(turn) ? { ...payload, isError: true } : null;
      return ctxPayload.CommandAuthorized ? withChoices(payload, config(), ctxPayload.CommandBody ?? "") : payload;
    },
    async deliver(/** @type {any} */ payload) {
      const mediaLocalRoots = getAgentScopedMediaLocalRoots(config(), ctxPayload.AgentId);
      const envelope = { to: ctxPayload.To, replyTo: payload.replyToId };
      return { messageIds: await post(host, envelope, payload, { mediaLocalRoots }), visibleReplySent: true };
    },
    onError: (/** @type {unknown} */ error) => warn(`a reply to ${turn.id} was not stored: ${error}`),
  };
}

/**
 * @param {Host} host
 * @param {Turn} turn
 * @param {any} ctxPayload
 */
export function replyOptionsFor({ account }, turn, ctxPayload) {
  const replyTo = replyToMode(ctxPayload.ChatType) === "off" ? undefined : ctxPayload.MessageSid;
  return {
    sourceReplyDeliveryMode: "automatic",
    ...streamingFor(account, turn, { to: ctxPayload.To, replyTo }, progressOf(turn)),
  };
}
