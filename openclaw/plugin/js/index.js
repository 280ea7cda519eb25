// The channel as OpenClaw sees it. Who may speak, and what is said, is the daemon's business.
import { createMessageReceiptFromOutboundResults } from "openclaw/plugin-sdk/channel-outbound";
import { accountConfig, accountIds, accountState, CHANNEL, socketPath } from "./account.js";
import { status } from "./health.js";
import { serve } from "./link.js";
import { messaging, parseTarget, replyToMode, resolveTarget, resolveToolPolicy, senderIds } from "./routing.js";
import { standIn } from "./standin.js";
import { spool } from "./store.js";

/**
 * Takes one outgoing message from OpenClaw, which may count it as sent once it is on disk.
 * @param {any} ctx OpenClaw's send context
 * @param {(text: string) => void} warn
 */
async function take(ctx, warn) {
  const resolved = resolveTarget({ to: ctx.to });
  if (!resolved.ok) throw resolved.error;
  const accountId = ctx.accountId ?? accountIds(ctx.cfg)[0];
  if (!accountIds(ctx.cfg).includes(accountId)) throw new Error(`channels.inline has no account "${accountId}"`);
  // An Inline thread is a chat of its own.
  const thread = parseTarget(`chat:${ctx.threadId}`);
  await ctx.onPlatformSendDispatch?.();
  const keeper = { account: accountState(accountId), warn };
  const messageId = await spool(keeper, {
    key: ctx.deliveryQueueId && `${ctx.deliveryQueueId}/${ctx.deliveryPartIndex ?? 0}`,
    to: thread?.to ?? resolved.to,
    text: ctx.text,
    replyTo: ctx.replyToId?.toString(),
    silent: ctx.silent,
    failure: ctx.payload?.isError,
  });
  const result = { channel: CHANNEL, messageId };
  return { ...result, receipt: createMessageReceiptFromOutboundResults({ results: [result], kind: "text" }) };
}

const durable = { text: true, payload: true, replyTo: true, silent: true, messageSendingHooks: true };

/**
 * @param {() => any} config gives OpenClaw's live configuration
 * @param {(ctx: any) => Promise<unknown>} send
 */
const channel = (config, send) => ({
  id: CHANNEL,
  meta: {
    id: CHANNEL,
    label: "Inline",
    selectionLabel: "Inline (inline-bridge)",
    docsPath: "/channels/inline",
    blurb: "The Inline team chat, through the inline-bridge daemon.",
  },
  capabilities: { chatTypes: ["direct", "group"], reply: true },
  reload: { configPrefixes: [`channels.${CHANNEL}`] },
  config: {
    listAccountIds: accountIds,
    resolveAccount: accountConfig,
    // The token may be in a file of the daemon's own, so nothing here can show that the channel is not set up.
    isConfigured: () => true,
    hasConfiguredState: () => true,
    formatAllowFrom: (/** @type {{allowFrom: unknown[]}} */ { allowFrom }) => senderIds(allowFrom),
  },
  pairing: { idLabel: "inlineUserId", normalizeAllowEntry: (/** @type {string} */ entry) => senderIds([entry])[0] },
  groups: { resolveToolPolicy },
  messaging,
  status,
  threading: { resolveReplyToMode: (/** @type {{chatType?: string}} */ { chatType }) => replyToMode(chatType) },
  outbound: {
    deliveryMode: "gateway",
    deliveryCapabilities: { durableFinal: durable },
    sendTextOnlyErrorPayloads: true,
    resolveTarget,
    sendText: send,
    sendPayload: send,
  },
  message: {
    id: CHANNEL,
    send: { text: send, payload: send },
    durableFinal: {
      capabilities: { ...durable, reconcileUnknownSend: true },
      automaticUnknownSendReconciliation: true,
      reconcileUnknownSendKinds: { text: true, payload: true },
      // Sending again is always safe: the repeat has the same key, and the daemon posts a key once.
      reconcileUnknownSend: () => ({ status: "not_sent" }),
    },
  },
  gateway: {
    async startAccount(/** @type {any} */ ctx) {
      const account = accountState(ctx.accountId);
      account.started = true;
      await account.endStandIn?.();
      await serve(socketPath(ctx.account), ctx.abortSignal, {
        account,
        runtime: ctx.channelRuntime,
        config,
        warn: (text) => ctx.log?.warn?.(text),
      });
    },
  },
});

export default {
  id: "inline-bridge",
  name: "inline-bridge",
  /** @param {any} api */
  register(api) {
    const config = () => api.runtime.config.current();
    const warn = (/** @type {string} */ text) => api.logger.warn(text);
    api.registerChannel({ plugin: channel(config, (ctx) => take(ctx, warn)) });
    api.on("gateway_start", () => void standIn(config, warn).catch((error) => warn(String(error))));
    api.on("gateway_stop", () => Promise.all(accountIds(config()).map((id) => accountState(id).endStandIn?.())));
  },
};
