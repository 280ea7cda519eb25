// The channel as OpenClaw sees it. Who may speak, and what is said, is the daemon's business.
import { createMessageReceiptFromOutboundResults } from "openclaw/plugin-sdk/channel-outbound";
import { accountConfig, accountIds, accountState, CHANNEL, socketPath } from "./account.js";
import { approvalCapability, takeApprovals } from "./approvals.js";
import { modelPicker, presentationCapabilities, render } from "./buttons.js";
import { noteRelease, status } from "./health.js";
import { serve } from "./link.js";
import { post } from "./outgoing.js";
import { registerOwnerCommands } from "./owner.js";
import { serveRemote } from "./remote.js";
import { destination, messaging, replyToMode, resolveTarget, resolveToolPolicy, senderIds } from "./routing.js";
import { settingsFor } from "./settings.js";
import { standIn } from "./standin.js";
import { spool } from "./store.js";
import { actions, QUEUED, registerTools, resolveName } from "./tools.js";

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
  await ctx.onPlatformSendDispatch?.();
  const keeper = { account: accountState(accountId), warn };
  const envelope = {
    key: ctx.deliveryQueueId && `${ctx.deliveryQueueId}/${ctx.deliveryPartIndex ?? 0}`,
    to: destination(resolved.to, ctx.threadId),
    replyTo: ctx.replyToId?.toString(),
    silent: ctx.silent,
  };
  const payload = ctx.payload ?? { text: ctx.text, mediaUrl: ctx.mediaUrl, audioAsVoice: ctx.audioAsVoice };
  const names = await post(keeper, envelope, payload, ctx);
  // The daemon finds a message by its key, which is its name unless OpenClaw gave it one.
  const results = names.map((name, i) => ({ channel: CHANNEL, messageId: (i === 0 && envelope.key) || name }));
  const receipt = createMessageReceiptFromOutboundResults({ results, kind: ctx.mediaUrl ? "media" : "text" });
  const meta = keeper.account.daemon ? undefined : { note: QUEUED };
  return { channel: CHANNEL, messageId: results[0]?.messageId ?? "", receipt, meta };
}

/**
 * Tells the daemons of a reset through the spool, which keeps it in order with the answers and through their absence.
 * @param {any} cfg
 * @param {string} session
 * @param {(text: string) => void} warn
 */
function reportReset(cfg, session, warn) {
  const accounts = accountIds(cfg).map((id) => accountState(id));
  const asking = accounts.filter(({ turns }) => [...turns.values()].some((turn) => turn.session === session));
  const concerned = asking.length > 0 || !session.includes(`:${CHANNEL}:`) ? asking : accounts;
  return Promise.all(concerned.map((account) => spool({ account, warn }, { to: "", reset: session })));
}

const durable = { text: true, media: true, payload: true, replyTo: true, silent: true, messageSendingHooks: true };

/**
 * @param {() => any} config gives OpenClaw's live configuration
 * @param {(ctx: any) => Promise<unknown>} send
 * @param {(text: string) => void} warn
 */
const channel = (config, send, warn) => ({
  id: CHANNEL,
  meta: {
    id: CHANNEL,
    label: "Inline",
    selectionLabel: "Inline (inline-bridge)",
    docsPath: "/channels/inline",
    blurb: "The Inline team chat, through the inline-bridge daemon.",
  },
  capabilities: {
    chatTypes: ["direct", "group"],
    reply: true,
    media: true,
    nativeCommands: true,
    blockStreaming: true,
  },
  reload: { configPrefixes: [`channels.${CHANNEL}`] },
  config: {
    listAccountIds: accountIds,
    resolveAccount: accountConfig,
    // The token may be in a file of the daemon's own, so nothing here can show that the channel is not set up.
    isConfigured: () => true,
    hasConfiguredState: () => true,
    resolveDefaultTo: (/** @type {{cfg: any}} */ scope) => settingsFor(scope).defaultTo,
    formatAllowFrom: (/** @type {{allowFrom: unknown[]}} */ { allowFrom }) => senderIds(allowFrom),
  },
  pairing: { idLabel: "inlineUserId", normalizeAllowEntry: (/** @type {string} */ entry) => senderIds([entry])[0] },
  groups: { resolveToolPolicy },
  messaging: messaging(resolveName),
  approvalCapability,
  agentPrompt: { messageToolCapabilities: () => ["inlineButtons"] },
  commands: { nativeCommandsAutoEnabled: true, nativeSkillsAutoEnabled: true, ...modelPicker },
  actions: actions(config, warn),
  streaming: {
    // OpenClaw reads only streaming.block.coalesce in its own file, and has no default for each account.
    get blockStreamingCoalesceDefaults() {
      return settingsFor({ cfg: config() }).coalesce;
    },
  },
  status,
  threading: { resolveReplyToMode: (/** @type {{chatType?: string}} */ { chatType }) => replyToMode(chatType) },
  outbound: {
    deliveryMode: "direct",
    deliveryCapabilities: { durableFinal: durable },
    sendTextOnlyErrorPayloads: true,
    resolveTarget,
    presentationCapabilities,
    renderPresentation: (/** @type {any} */ { payload, presentation }) => render({ ...payload, presentation }),
    sendText: send,
    sendMedia: send,
    sendPayload: send,
  },
  message: {
    id: CHANNEL,
    send: { text: send, media: send, payload: send },
    durableFinal: {
      capabilities: { ...durable, reconcileUnknownSend: true },
      automaticUnknownSendReconciliation: true,
      reconcileUnknownSendKinds: { text: true, media: true, payload: true },
      // Sending again is always safe: the repeat has the same key, and the daemon posts a key once.
      reconcileUnknownSend: () => ({ status: "not_sent" }),
    },
  },
  gateway: {
    async startAccount(/** @type {any} */ ctx) {
      const account = accountState(ctx.accountId);
      account.started = true;
      await account.endStandIn?.();
      const warn = (/** @type {string} */ text) => ctx.log?.warn?.(text);
      const host = { account, runtime: ctx.channelRuntime, config, warn };
      takeApprovals(host, ctx.abortSignal);
      await serve(socketPath(ctx.account), ctx.abortSignal, host);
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
    api.registerChannel({ plugin: channel(config, (ctx) => take(ctx, warn), warn) });
    registerTools(api, config);
    registerOwnerCommands(api);
    noteRelease(() => api.runtime.version);
    api.on("before_reset", (/** @type {unknown} */ _, /** @type {{sessionKey?: string}} */ { sessionKey }) =>
      reportReset(config(), sessionKey ?? "", warn),
    );
    serveRemote(api, config);
    api.on("gateway_start", () => void standIn(config, warn).catch((error) => warn(String(error))));
    api.on("gateway_stop", () => Promise.all(accountIds(config()).map((id) => accountState(id).endStandIn?.())));
  },
};
