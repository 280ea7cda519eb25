// Shows an answer while it is written. Drafts are not stored: only the newest one of a chat is worth sending.
import { settingsOf } from "./settings.js";

/** @import { Account } from "./account.js" */
/** @import { Settings } from "./settings.js" */
/** @import { Turn } from "./turns.js" */

const DRAFT_EVERY_MS = 250;
const PROGRESS_AFTER_MS = 1500; // a quick answer needs no sign of progress
const MAX_DRAFT = 20_000; // no message holds more
/** @type {Record<string, RegExp>} */
const BREAKS = { paragraph: /\n\n/g, newline: /\n/g, sentence: /\n|(?<=[.!?])\s|(?<=[。！？])/g };

/**
 * Gives the start of a text that is made of whole blocks.
 * @param {string} text
 * @param {Settings["draftChunk"]} chunk
 */
function wholeBlocks(text, { minChars = 200, maxChars = 800, breakPreference = "paragraph" } = {}) {
  let end = 0;
  for (const { index } of text.matchAll(BREAKS[breakPreference])) if (index - end >= minChars) end = index;
  return text.slice(0, text.length - ((text.length - end) % maxChars));
}

/**
 * Makes a text the chat's next draft. It is read only when the socket is ready for it.
 * @param {Account} account
 * @param {string} to
 * @param {() => {text: string, replyTo?: string} | undefined} read
 * @param {number} delay
 */
function propose(account, to, read, delay) {
  const waiting = account.drafts.get(to);
  if (waiting) return void Object.assign(waiting, { read });
  const draft = { read };
  const wanted = () => account.drafts.get(to) === draft;
  const claim = () => {
    if (!wanted()) return undefined; // a message has overtaken it
    account.drafts.delete(to);
    const shown = draft.read();
    return shown?.text ? { ...shown, to, draft: true } : undefined;
  };
  const offer = async () => {
    if (!wanted() || (await account.daemon?.draft(claim))) return;
    // The daemon is away or busy with a file, so the draft waits for as long as its turn runs.
    if (draft.read()) setTimeout(offer, DRAFT_EVERY_MS).unref();
    else claim();
  };
  account.drafts.set(to, draft);
  setTimeout(offer, delay).unref();
}

/**
 * Gives the options with which OpenClaw streams a turn.
 * @param {Account} account
 * @param {Turn} turn
 * @param {{to: string, replyTo?: string}} place
 * @param {{answered: boolean}} progress
 */
export function streamingFor(account, turn, { to, replyTo }, progress) {
  const { drafts = "off", blocks, draftChunk, progressLabel = "Working…" } = settingsOf(account);
  if (blocks || drafts === "off") return { disableBlockStreaming: blocks === undefined ? undefined : !blocks };
  const live = () => account.turns.get(turn.id) === turn && !progress.answered;
  /** @param {() => string} text */
  const show = (text, delay = DRAFT_EVERY_MS) => {
    if (live()) propose(account, to, () => (live() ? { text: text().toWellFormed(), replyTo } : undefined), delay);
  };
  if (drafts === "progress") {
    return {
      disableBlockStreaming: true,
      suppressDefaultToolProgressMessages: true,
      onAgentRunStart: () => show(() => progressLabel, PROGRESS_AFTER_MS),
      // A tool's arguments can hold secrets, so only its name shows.
      onToolStart: (/** @type {{name?: string}} */ { name }) => {
        if (name) show(() => `${progressLabel} \`${name}\``, PROGRESS_AFTER_MS);
      },
    };
  }
  return {
    disableBlockStreaming: true,
    onAssistantMessageStart: () => void Object.assign(progress, { answered: false }),
    onPartialReply(/** @type {{text?: string, isReasoning?: boolean}} */ { text, isReasoning }) {
      if (!text || isReasoning) return;
      const start = text.slice(0, MAX_DRAFT);
      show(() => (drafts === "block" ? wholeBlocks(start, draftChunk) : start));
    },
  };
}
