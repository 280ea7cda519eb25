// Asks the approvers, with buttons, when the agent needs leave to run something.
import { createResolvedApproverActionAuthAdapter } from "openclaw/plugin-sdk/approval-auth-runtime";
import { createChannelExecApprovalProfile } from "openclaw/plugin-sdk/approval-client-runtime";
import { createApproverRestrictedNativeApprovalCapability } from "openclaw/plugin-sdk/approval-delivery-runtime";
import { CHANNEL_APPROVAL_NATIVE_RUNTIME_CONTEXT_CAPABILITY } from "openclaw/plugin-sdk/approval-handler-adapter-runtime";
import {
  createChannelApproverDmTargetResolver,
  createChannelNativeOriginTargetResolver,
  doesApprovalRequestMatchChannelAccount,
} from "openclaw/plugin-sdk/approval-native-runtime";
import { formatExecApprovalExpiresIn } from "openclaw/plugin-sdk/approval-reply-runtime";
import { registerChannelRuntimeContext } from "openclaw/plugin-sdk/channel-runtime-context";
import { accountIds, CHANNEL } from "./account.js";
import { buttonOf } from "./buttons.js";
import { senderIds } from "./routing.js";
import { settingsFor } from "./settings.js";
import { spool } from "./store.js";

/** @typedef {{cfg: any, accountId?: string}} Scope */

/**
 * @param {Scope} scope
 * @returns {string[]}
 */
const resolveApprovers = (scope) =>
  settingsFor(scope).approvals?.approvers ??
  senderIds(scope.cfg.commands?.ownerAllowFrom ?? []).filter((id) => /^\d+$/.test(id));

const profile = createChannelExecApprovalProfile({
  resolveApprovers,
  resolveConfig(/** @type {Scope} */ scope) {
    const { approvals } = settingsFor(scope);
    return { ...approvals, enabled: !approvals?.off };
  },
  matchesRequestAccount: (/** @type {Scope} */ input) =>
    doesApprovalRequestMatchChannelAccount({ ...input, channel: CHANNEL }),
  fallbackAgentIdFromSessionKey: true,
});

/**
 * Shows a text exactly, so that what is approved cannot hide behind Markdown.
 * @param {string} text
 */
function fenced(text) {
  const fence = "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2) + 1);
  return `${fence}\n${text}\n${fence}`;
}

/** @param {{view: any, nowMs: number}} pending */
function buildPendingPayload({ view, nowMs }) {
  const facts = view.metadata.map((/** @type {any} */ { label, value }) => `${label}: ${value}`);
  const subject = view.commandText ?? [view.title, view.description].filter(Boolean).join("\n");
  const details = [view.warningText, ...(view.commandAnalysis?.warningLines ?? []), ...facts].filter(Boolean);
  const expiry = formatExecApprovalExpiresIn(view.expiresAtMs, nowMs);
  const text = ["**Approval needed**", fenced(subject), details.length > 0 && fenced(details.join("\n"))];
  return {
    text: [...text.filter(Boolean), `It expires in ${expiry}.`].join("\n\n"),
    buttons: [view.actions.map(buttonOf).filter(Boolean)],
  };
}

const nativeRuntime = {
  eventKinds: ["exec", "plugin"],
  // The settings may come later, with the daemon, so each request is judged by itself.
  availability: { isConfigured: () => true, shouldHandle: profile.shouldHandleRequest },
  presentation: {
    buildPendingPayload,
    buildResolvedResult: () => ({ kind: "leave" }), // OpenClaw answers the /approve
    buildExpiredResult: () => ({ kind: "leave" }),
  },
  transport: {
    prepareTarget: (/** @type {any} */ { plannedTarget: { target } }) => ({ dedupeKey: target.to, target }),
    deliverPending: (/** @type {any} */ { context, request, preparedTarget: { to }, pendingPayload }) =>
      spool(context, { ...pendingPayload, to, key: `approval/${request.id}/${to}` }),
  },
};

const restricted = createApproverRestrictedNativeApprovalCapability({
  channel: CHANNEL,
  channelLabel: "Inline",
  listAccountIds: accountIds,
  hasApprovers: (/** @type {Scope} */ scope) => resolveApprovers(scope).length > 0,
  isExecAuthorizedSender: profile.isApprover,
  isNativeDeliveryEnabled: profile.isClientEnabled,
  resolveNativeDeliveryMode: profile.resolveTarget,
  requireMatchingTurnSourceChannel: true,
  notifyOriginWhenDmOnly: true,
  describeExecApprovalSetup: () => "Set `channels.inline.execApprovals.approvers` or `commands.ownerAllowFrom`.",
  resolveOriginTarget: createChannelNativeOriginTargetResolver({
    channel: CHANNEL,
    shouldHandleRequest: profile.shouldHandleRequest,
    resolveTurnSourceTarget: (/** @type {any} */ { request }) =>
      request.turnSourceChannel === CHANNEL && request.turnSourceTo ? { to: request.turnSourceTo } : null,
    resolveSessionTarget: (/** @type {{to: string}} */ { to }) => ({ to }),
  }),
  resolveApproverDmTargets: createChannelApproverDmTargetResolver({
    shouldHandleRequest: profile.shouldHandleRequest,
    resolveApprovers,
    mapApprover: (/** @type {string} */ id) => ({ to: `user:${id}` }),
  }),
  nativeRuntime,
});

// Without approvers, OpenClaw's own forwarding (approvals.exec) and its rules for /approve stay in force.
export const approvalCapability = {
  ...restricted,
  ...createResolvedApproverActionAuthAdapter({ channelLabel: "Inline", resolveApprovers }),
  getActionAvailabilityState: () => ({ kind: "enabled" }),
  getExecInitiatingSurfaceState: (/** @type {Scope} */ scope) =>
    scope.cfg.approvals?.exec?.enabled ? { kind: "enabled" } : restricted.getExecInitiatingSurfaceState(scope),
};

/**
 * Has OpenClaw pass an account its approval requests until the signal.
 * @param {import("./account.js").Host} host
 * @param {AbortSignal} abortSignal
 */
export const takeApprovals = ({ account, runtime, warn }, abortSignal) =>
  registerChannelRuntimeContext({
    channelRuntime: runtime,
    channelId: CHANNEL,
    accountId: account.id,
    capability: CHANNEL_APPROVAL_NATIVE_RUNTIME_CONTEXT_CAPABILITY,
    context: { account, warn },
    abortSignal,
  });
