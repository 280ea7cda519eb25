// What becomes of a turn's replies.
import { replyToMode } from "./routing.js";
import { spool } from "./store.js";

/** @import { Host } from "./account.js" */
/** @import { Turn } from "./turns.js" */

const NO_REPLY_NOTICE = "⚠️ OpenClaw couldn't produce or deliver a reply."; // its words are its only mark

/**
 * @param {Host} host
 * @param {Turn} turn
 * @param {any} ctxPayload
 */
export function deliveryFor(host, turn, ctxPayload) {
  const { warn } = host;
  return {
    durable: { replyToMode: replyToMode(ctxPayload.ChatType) },
    observeMessageSent: true,
    preparePayload(/** @type {{text?: string}} */ payload) {
      if (turn.aborted) return null;
      // If the turn ahead ends just as a request is to be steered into it, OpenClaw asks for it again and yet runs it.
      if (!turn.deferred || !payload.text?.startsWith(NO_REPLY_NOTICE)) return payload;
      warn(`withheld a notice that ${turn.id} has no reply, since it runs from OpenClaw's queue`);
      return null;
    },
    deliver: async (/** @type {any} */ { text, replyToId, isError }) => {
      const delivery = { to: ctxPayload.To, text, replyTo: replyToId, failure: isError };
      return { messageIds: [await spool(host, delivery)], visibleReplySent: true };
    },
    onError: (/** @type {unknown} */ error) => warn(`a reply to ${turn.id} was not stored: ${error}`),
  };
}

/**
 * @param {Host} _host
 * @param {Turn} _turn
 * @param {any} _ctxPayload
 */
export const replyOptionsFor = (_host, _turn, _ctxPayload) => ({ sourceReplyDeliveryMode: "automatic" });
