// OpenClaw shows other plugins only what goes out by `send`. This shows them the text of the other tools, too.
import { getGlobalHookRunner } from "openclaw/plugin-sdk/plugin-runtime";
import { CHANNEL } from "./account.js";

/** @import { Account } from "./account.js" */

/**
 * Lets `message_sending` hooks rewrite or cancel a call's text, and tells `message_sent` hooks how it went.
 * @param {{account: Account, sessionKey?: string, where: () => Promise<string>}} scope
 * @param {any} params
 * @param {(params: any) => Promise<any>} act
 */
export async function throughHooks({ account, sessionKey, where }, params, act) {
  // Only one spelling goes on, so that no other can stand in for a text that a hook has emptied.
  const { caption, message, text, content: spare, ...rest } = params;
  const written = [caption, message, text, spare].find((value) => String(value ?? "").trim()) ?? "";
  if (typeof written === "object") throw new Error("message must be of type string");
  let content = String(written);
  if (!content && !rest.buffer) return act(rest);

  const hooks = getGlobalHookRunner();
  if (!hooks?.hasHooks("message_sending") && !hooks?.hasHooks("message_sent"))
    return act({ ...rest, message: content });
  const to = await where();
  const ctx = { channelId: CHANNEL, accountId: account.id, conversationId: to, sessionKey };
  const metadata = { channel: CHANNEL, accountId: account.id, mediaUrls: rest.media ? [rest.media] : [] };
  const verdict = await hooks.runMessageSending({ to, content, metadata }, ctx);
  if (verdict?.cancel) throw new Error("Another plugin's message_sending hook cancelled that, so nothing was done.");
  content = verdict?.content ?? content;

  const report = (/** @type {object} */ outcome) =>
    void hooks.runMessageSent({ to, content, sessionKey, ...outcome }, ctx).catch(() => {});
  try {
    const result = await act({ ...rest, message: content });
    report({ success: true, messageId: result.messageId });
    return result;
  } catch (error) {
    report({ success: false, error: String(error) });
    throw error;
  }
}
