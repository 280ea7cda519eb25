// Turns one of OpenClaw's payloads into spooled messages: its text, each of its files, and its buttons.
import { loadOutboundMediaFromUrl } from "openclaw/plugin-sdk/outbound-media";
import { resolveOutboundMediaUrls } from "openclaw/plugin-sdk/reply-payload";
import { buttonsIn, render } from "./buttons.js";
import { settingsOf } from "./settings.js";
import { keepFile, spool } from "./store.js";

/** @import { Delivery, Keeper } from "./store.js" */

const DEFAULT_MEDIA_MAX = 300 * 1024 * 1024;

/**
 * OpenClaw tells a channel why a turn failed in words only. The first match counts.
 * @type {[string, RegExp][]}
 */
const CAUSES = [
  ["context", /context (overflow|limit|length|window)|prompt (is )?too (large|long)|compaction/i],
  ["busy", /rate.?limit|overloaded|at capacity|slow down|too many requests|HTTP (429|529)/i],
  ["billing", /billing|credits|insufficient (balance|quota)|HTTP 402/i],
  ["auth", /authenticat|api key|auth profile|log-?in\b|sign.in|unauthori[sz]ed|HTTP 40[13]/i],
  ["refused", /(declined|refused) (this|the|to)|safety|content.(filter|policy)/i],
  ["timeout", /timed out/i],
];

/**
 * Loads a file under OpenClaw's rules for what the agent may send, and keeps its bytes for the daemon.
 * @param {Keeper} keeper
 * @param {string} source
 * @param {any} access
 * @returns {Promise<Pick<Delivery, "file" | "omitted">>}
 */
async function load(
  { account, warn },
  source,
  { mediaAccess, mediaLocalRoots, mediaReadFile, forceDocument, asVoice },
) {
  try {
    const media = await loadOutboundMediaFromUrl(source, {
      maxBytes: settingsOf(account).mediaMax || DEFAULT_MEDIA_MAX,
      mediaAccess,
      mediaLocalRoots,
      mediaReadFile,
      optimizeImages: false,
    });
    // OpenClaw adds a UUID to the name of a file that it has staged.
    const name = media.fileName?.replace(/---[\da-f-]{36}(?=\.[^.]*$|$)/i, "");
    const id = await keepFile(account, media.buffer);
    return { file: { id, name, mime: media.contentType, asDocument: forceDocument, asVoice } };
  } catch (/** @type {any} */ error) {
    warn(`a file was not sent: ${error}`);
    if (/exceeds|too.large|max_bytes/i.test(`${error?.code} ${error?.message}`)) return { omitted: "size" };
    if (error?.code === "not-found" || error?.code === "ENOENT") return { omitted: "missing" };
    return { omitted: error?.name === "LocalMediaAccessError" ? "refused" : "unreadable" };
  }
}

/**
 * @param {Keeper} keeper
 * @param {Pick<Delivery, "key" | "to" | "replyTo" | "silent">} envelope
 * @param {any} original
 * @param {any} access what OpenClaw lets this sender read, and how files are to be shown
 * @returns {Promise<string[]>} their names in the spool
 */
export async function post(keeper, envelope, original, access) {
  if (original.isReasoning) return [];
  keeper.account.drafts.delete(envelope.to);
  if (original.isError) {
    const cause = CAUSES.find(([, words]) => words.test(original.text ?? ""))?.[0];
    return [await spool(keeper, { ...envelope, failure: true, cause })];
  }
  const payload = render(original);
  /** @type {string[]} */
  const sources = resolveOutboundMediaUrls(payload);
  const [text, buttons] = [payload.text, buttonsIn(payload)];
  if (sources.length === 0) return [await spool(keeper, { ...envelope, text, buttons })];
  const names = [];
  for (const [i, source] of sources.entries()) {
    const loaded = await load(keeper, source, { ...access, asVoice: payload.audioAsVoice });
    const own = i === 0 ? { text, buttons } : { key: envelope.key && `${envelope.key}/${i}`, replyTo: undefined };
    names.push(await spool(keeper, { ...envelope, ...own, ...loaded }));
  }
  return names;
}

/**
 * Spools a file that OpenClaw has loaded already.
 * @param {Keeper} keeper
 * @param {Pick<Delivery, "to" | "text" | "replyTo" | "silent">} envelope
 * @param {Omit<NonNullable<Delivery["file"]>, "id">} file
 * @param {Buffer} bytes
 */
export const postFile = async (keeper, envelope, file, bytes) =>
  spool(keeper, { ...envelope, file: { ...file, id: await keepFile(keeper.account, bytes) } });
