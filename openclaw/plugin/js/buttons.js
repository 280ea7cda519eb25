// OpenClaw's presentations and pickers, as text with rows of buttons.
import {
  buildCommandTextFromArgs,
  findCommandByNativeName,
  resolveCommandArgMenu,
} from "openclaw/plugin-sdk/command-auth-native";
import {
  interactiveReplyToPresentation,
  normalizeInteractiveReply,
  normalizeMessagePresentation,
  renderMessagePresentationFallbackText,
  resolveMessagePresentationButtonAction,
} from "openclaw/plugin-sdk/interactive-runtime";
import { CHANNEL } from "./account.js";

/** @typedef {{label: string, value?: string, url?: string}} Button */

const MAX_ROWS = 8;
const MAX_IN_ROW = 8;
const USUAL_IN_ROW = 3;

export const presentationCapabilities = {
  supported: true,
  buttons: true,
  selects: true,
  context: true,
  limits: { actions: { maxActions: MAX_ROWS * MAX_IN_ROW, maxLabelLength: 64 } },
};

/**
 * @param {Button[]} buttons
 * @returns {Button[][]}
 */
function inRows(buttons, least = USUAL_IN_ROW) {
  const width = Math.min(MAX_IN_ROW, Math.max(least, Math.ceil(buttons.length / MAX_ROWS)));
  const rows = Math.min(MAX_ROWS, Math.ceil(buttons.length / width));
  return Array.from({ length: rows }, (_, row) => buttons.slice(row * width, (row + 1) * width));
}

/**
 * A press comes back as a message from whoever pressed, so it has that person's rights and no more.
 * @param {any} control a button, or an option of a select
 * @returns {Button | undefined}
 */
export function buttonOf(control) {
  const action = control.disabled ? undefined : resolveMessagePresentationButtonAction(control);
  const { label } = control;
  switch (action?.type) {
    case "command":
      return { label, value: action.command };
    case "callback": // its data must not run as a command; the older bare value may
      return { label, value: control.action && /^\s*[/!]/.test(action.value) ? `"${action.value}"` : action.value };
    case "approval":
      return { label, value: `/approve ${action.approvalId} ${action.decision}` };
    case "question":
      return action.optionValue && { label, value: action.optionValue };
    default:
      return action?.url && { label, url: action.url };
  }
}

/** @param {Button[][]} buttons */
const channelData = (buttons) => (buttons.length > 0 ? { [CHANNEL]: { buttons } } : null);

/**
 * @param {any} payload
 * @returns {Button[][] | undefined}
 */
export const buttonsIn = (payload) => payload?.channelData?.[CHANNEL]?.buttons;

/**
 * Turns a payload's presentation into text and buttons. A control that can be no button is listed in the text.
 * @param {any} payload
 */
export function render({ presentation, interactive, presentationTextMode, ...payload }) {
  const legacy = normalizeInteractiveReply(interactive);
  const card = normalizeMessagePresentation(presentation) ?? (legacy && interactiveReplyToPresentation(legacy));
  if (!card || buttonsIn(payload)) return payload;
  /** @type {Button[]} */
  const buttons = [];
  const staysText = (/** @type {unknown} */ control) => {
    const button = buttons.length < MAX_ROWS * MAX_IN_ROW && buttonOf(control);
    if (button) buttons.push(button);
    return !button;
  };
  const blocks = card.blocks.flatMap((/** @type {any} */ block) => {
    if (block.type === "buttons") return { ...block, buttons: block.buttons.filter(staysText) };
    if (block.type !== "select") return block.text && block.text === payload.text?.trim() ? [] : block;
    const heading = block.placeholder ? [{ type: "text", text: block.placeholder }] : [];
    return [...heading, { type: "select", options: block.options.filter(staysText) }];
  });
  const text = renderMessagePresentationFallbackText({
    text: presentationTextMode === "fallback" ? undefined : payload.text,
    presentation: { ...card, blocks },
    emptyFallback: payload.text || "Choose one:",
  });
  return { ...payload, text, channelData: { ...payload.channelData, ...channelData(inRows(buttons)) } };
}

/**
 * Adds the choices of a command that was given without its argument, such as /think, to the answer.
 * @param {any} payload
 * @param {any} cfg
 * @param {string} request
 */
export function withChoices(payload, cfg, request) {
  const name = /^\/(\w+)$/.exec(request.trim())?.[1];
  const command = name && !buttonsIn(payload) && findCommandByNativeName(name, CHANNEL);
  const menu = command && resolveCommandArgMenu({ command, cfg });
  if (!menu) return payload;
  // Thinking levels depend on the session's model, which the answer has taken into account.
  const levels = command.key === "think" && /^Options: ([\w, ]+)\.$/m.exec(payload.text ?? "")?.[1].split(", ");
  /** @type {{label: string, value: string}[]} */
  const choices = levels ? levels.map((level) => ({ label: level, value: level })) : menu.choices;
  const buttons = choices.map(({ label, value }) => ({
    label,
    value: buildCommandTextFromArgs(command, { values: { [menu.arg.name]: value } }),
  }));
  return { ...payload, channelData: { ...payload.channelData, ...channelData(inRows(buttons)) } };
}

/** The steps of /model and /models. */
export const modelPicker = {
  buildModelBrowseChannelData: () => channelData([[{ label: "Browse models", value: "/models" }]]),
  /** @param {{providers: {id: string, count: number}[]}} menu */
  buildModelsProviderChannelData: ({ providers }) =>
    channelData(inRows(providers.map(({ id, count }) => ({ label: `${id} (${count})`, value: `/models ${id}` })))),
  /**
   * @param {{provider: string, models: string[], currentModel?: string, currentPage: number, totalPages: number,
   *   pageSize: number, modelNames?: Map<string, string>}} menu
   */
  buildModelsListChannelData({ provider, models, currentModel, currentPage, totalPages, pageSize, modelNames }) {
    const choices = models.slice((currentPage - 1) * pageSize, currentPage * pageSize).map((model) => {
      const id = `${provider}/${model}`;
      return { label: `${id === currentModel ? "✓ " : ""}${modelNames?.get(id) ?? model}`, value: `/model ${id}` };
    });
    const steps = [{ label: "Providers", value: "/models" }];
    if (currentPage > 1) steps.push({ label: "Previous", value: `/models ${provider} ${currentPage - 1}` });
    if (currentPage < totalPages) steps.push({ label: "Next", value: `/models ${provider} ${currentPage + 1}` });
    return channelData([...inRows(choices, 2), steps]);
  },
};
