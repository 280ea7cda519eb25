// What the model is shown around a request. OpenClaw writes each block as JSON, so no name or text can pose as a label.
import { CHANNEL } from "./account.js";

/** @import { Message } from "./turns.js" */

/**
 * @typedef {object} Said
 * @property {string} messageId
 * @property {Message["sender"]} sender
 * @property {boolean} [own] the bot wrote it
 * @property {number} date in Unix seconds
 * @property {string} body
 */

/**
 * @typedef {object} Context
 * @property {string} [systemPrompt] the operator's words; all the rest is people's text
 * @property {Said[]} [history]
 * @property {Said} [quote]
 * @property {Said} [anchor]
 * @property {Said[]} [parentHistory]
 * @property {string} [memories] a heading, and a line for each
 */

/**
 * Names someone where OpenClaw takes only a string.
 * @param {Message["sender"]} sender
 */
export const label = ({ id, name }) => `Inline user ${id}${name ? ` ${JSON.stringify(name)}` : ""}`;

/** @param {Said} said */
const entry = ({ messageId, sender, own, date, body }) => ({
  message_id: messageId,
  sender: own ? "you" : sender,
  time: new Date(date * 1000).toISOString(),
  body,
});

/**
 * @param {string} title
 * @param {string} type
 * @param {Said[]} [messages]
 */
const block = (title, type, messages) =>
  messages ? [{ label: `${title} (untrusted context)`, source: CHANNEL, type, payload: messages.map(entry) }] : [];

/**
 * OpenClaw cuts long strings, so each line is one of its own.
 * @param {string} [memories]
 */
function recalled(memories) {
  const label = "Recalled from earlier conversations (untrusted context)";
  return memories ? [{ label, source: CHANNEL, type: "memories", payload: memories.split("\n") }] : [];
}

/** @param {Message} message */
export function supplementalOf({ replyTo, context = {} }) {
  const { systemPrompt, history, quote, anchor, parentHistory, memories } = context;
  const quoted = quote && { body: quote.body, sender: quote.own ? "you" : label(quote.sender) };
  return {
    groupSystemPrompt: systemPrompt,
    quote: replyTo || quoted ? { id: replyTo, ...quoted } : undefined,
    channelStructuredContext: [
      ...recalled(memories),
      ...block("Messages in the parent chat before this thread began", "parent_history", parentHistory),
      ...block("Message in the parent chat that this thread is about", "thread_anchor", anchor && [anchor]),
      ...block("Recent messages, oldest first", "history", history),
    ],
  };
}
