// Hands requests to OpenClaw, and follows each one until it has ended or is given back.
import { once } from "node:events";
import { rm } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import { isAbortRequestText } from "openclaw/plugin-sdk/command-primitives-runtime";
import { CHANNEL } from "./account.js";
import { supplementalOf } from "./context.js";
import { namesOf } from "./names.js";
import { spelledOut } from "./owner.js";
import { deliveryFor, replyOptionsFor, reportFailure } from "./replies.js";
import { fromOf, peerOf, routeOf } from "./routing.js";
import { mark } from "./store.js";
import { keep } from "./uploads.js";

/** @import { Account, Host } from "./account.js" */

/**
 * @typedef {object} Message ids are strings, since Inline's do not fit a JavaScript number
 * @property {string} messageId
 * @property {string} chat
 * @property {string} [parent]
 * @property {boolean} [direct]
 * @property {boolean} [inDirect] its parent is a DM
 * @property {string} [title]
 * @property {{id: string, name?: string, username?: string, bot?: boolean}} sender
 * @property {string} body
 * @property {string} [command]
 * @property {string} [replyTo]
 * @property {number} date in Unix seconds
 * @property {boolean} [mentioned]
 * @property {boolean} [commands] the sender may use them
 * @property {import("./context.js").Context} [context]
 * @property {import("./uploads.js").File} [file] uploaded before the offer
 */

/**
 * @typedef {object} Turn
 * @property {string} id
 * @property {"offered" | "deferred" | "adopted"} state
 * @property {number} since when it reached that state, on the monotonic clock
 * @property {string} session
 * @property {string} record the daemon's own, kept for its successor
 * @property {boolean} [clearsQueue] it is a command that cancels what waits in its session
 * @property {boolean} [cleared] and it has done so
 * @property {AbortController} stop
 * @property {boolean} [deferred] it has waited in OpenClaw's queue
 * @property {boolean} [taken] OpenClaw has adopted it, though its marker may not be on disk yet
 * @property {Awaited<ReturnType<typeof keep>>} [media] its file in OpenClaw's store
 * @property {boolean} [withdrawn]
 * @property {boolean} [aborted]
 */

const RETURNS_KEPT = 5000; // as many as OpenClaw remembers ids
const WITHDRAWAL_MS = 500; // time enough to hear of an adoption that was under way

/** @param {Turn} turn */
export const describe = ({ id, state, session, since, record }) => ({
  id,
  state,
  session,
  ageMs: Math.round(performance.now() - since),
  record,
});

/**
 * @param {Account} account
 * @param {Turn} turn
 * @param {Turn["state"]} state
 */
function advance(account, turn, state) {
  if (account.turns.get(turn.id) !== turn) return;
  Object.assign(turn, { state, since: performance.now() });
  account.daemon?.send({ turn: { id: turn.id, state } });
}

/**
 * @param {Account} account
 * @param {Turn} turn
 * @param {{state: "ended" | "returned", reason?: string, error?: string}} outcome
 */
function finish(account, turn, outcome) {
  if (account.turns.get(turn.id) !== turn) return;
  account.turns.delete(turn.id);
  // The next offer brings the file again.
  if (outcome.state === "returned" && turn.media) rm(turn.media.path, { force: true }).catch(() => {});
  if (outcome.state === "returned") account.returns.set(turn.id, (account.returns.get(turn.id) ?? 0) + 1);
  if (account.returns.size > RETURNS_KEPT) account.returns.delete([...account.returns.keys()][0]);
  account.daemon?.send({ turn: { id: turn.id, ...outcome } });
}

/**
 * @param {Host} host
 * @param {any} route
 * @param {Message} message
 */
function asksToStop(host, route, { command, body }) {
  const names = namesOf(host, route.agentId);
  return isAbortRequestText(names.reduce((text, name) => text.replace(name, ""), command ?? body).trim());
}

/**
 * @param {Host} host
 * @param {any} route
 * @param {Message} message
 * @param {Turn} turn
 */
function contextOf(host, route, message, turn) {
  const { account, runtime } = host;
  const { direct, chat, parent, sender, body } = message;
  const [peer, returns] = [peerOf(message), account.returns.get(turn.id)];
  const group = peer.kind === "group";
  return runtime.inbound.buildContext({
    channel: CHANNEL,
    accountId: account.id,
    // OpenClaw can remember the id of a message that it never ran, and would drop the next offer without a word.
    messageId: returns ? `${message.messageId}-${returns}` : message.messageId,
    // After a stop, OpenClaw silently skips whatever is not dated later: the rest of that second, and the operator's retries.
    timestamp: asksToStop(host, route, message) ? undefined : message.date * 1000,
    from: fromOf({ ...peer, id: (group && parent) || peer.id }),
    sender: { id: sender.id, name: sender.name, username: sender.username, isBot: sender.bot },
    conversation: { ...peer, label: group ? message.title : sender.name, parentId: parent },
    route: { ...route, routeSessionKey: route.sessionKey },
    reply: { to: direct ? `user:${sender.id}` : `chat:${chat}` },
    message: {
      rawBody: body,
      commandBody: spelledOut(message.command) ?? body,
      sourceModality: message.file?.kind === "voice" ? "voice" : undefined,
    },
    supplemental: supplementalOf(message),
    media: turn.media && [turn.media],
    command: message.command ? { kind: "text-slash" } : undefined,
    access: {
      commands: { authorized: message.commands === true },
      mentions: { canDetectMention: true, wasMentioned: message.mentioned === true },
    },
  });
}

/**
 * OpenClaw cancels a steered message at once, but may not say so until the running turn ends.
 * @param {Turn} turn
 */
async function withdrawal({ stop }) {
  if (!stop.signal.aborted) await once(stop.signal, "abort");
  await setTimeout(WITHDRAWAL_MS);
}

/**
 * Runs a turn, and resolves once OpenClaw has nothing left to do for it.
 * @param {Host} host
 * @param {Turn} turn
 * @param {any} route
 * @param {any} ctxPayload
 * @returns {Promise<{abandoned?: boolean, cancelled?: boolean}>}
 */
async function dispatch(host, turn, route, ctxPayload) {
  const { account, runtime, config } = host;
  const outcome = {};
  const settled = Promise.withResolvers();
  await runtime.inbound.dispatch({
    cfg: config(),
    channel: CHANNEL,
    accountId: account.id,
    route,
    ctxPayload,
    replyPipeline: {},
    delivery: deliveryFor(host, turn, ctxPayload),
    replyOptions: {
      ...replyOptionsFor(host, turn, ctxPayload),
      abortSignal: turn.stop.signal,
      turnAdoptionLifecycle: {
        admission: "exclusive",
        abortSignal: turn.stop.signal,
        onDeferred() {
          turn.deferred = true;
          advance(account, turn, "deferred");
        },
        async onAdopted() {
          if (account.turns.get(turn.id) !== turn) throw new Error("the daemon has taken this request back");
          turn.taken = true;
          await mark(host, turn.id);
          advance(account, turn, "adopted");
        },
        onAbandoned() {
          // OpenClaw also abandons its queues when it shuts down, and does not say which it was.
          const cause = [...account.turns.values()].find(
            (other) => other.clearsQueue && other.state === "offered" && other.session === turn.session,
          );
          if (cause) cause.cleared = true;
          Object.assign(outcome, { abandoned: true, cancelled: cause !== undefined });
        },
        onSettled: () => settled.resolve(undefined),
      },
    },
  });
  if (turn.deferred) await Promise.race([settled.promise, withdrawal(turn)]);
  if (turn.deferred && turn.taken) await settled.promise;
  return outcome;
}

/**
 * @param {Host} host
 * @param {Turn} turn
 * @param {Message} message
 * @returns {Promise<Parameters<typeof finish>[2]>}
 */
async function run(host, turn, message) {
  const { account, warn } = host;
  try {
    const route = routeOf(host, message);
    turn.session = route.sessionKey;
    turn.clearsQueue = asksToStop(host, route, message) || /^\/(new|reset)\b/i.test(message.command ?? "");
    if (message.file) turn.media = await keep(account, turn.id, message.file, message.body);
    const ctxPayload = contextOf(host, route, message, turn);
    const outcome = await dispatch(host, turn, route, ctxPayload).catch(async (error) => {
      if (!turn.taken) throw error;
      warn(`the turn for ${turn.id} failed: ${error}`);
      if (!turn.stop.signal.aborted) await reportFailure(host, turn, ctxPayload.To, error);
    });
    if (!turn.taken && !outcome?.cancelled) {
      if (turn.withdrawn) return { state: "returned", reason: "withdrawn" };
      if (outcome?.abandoned) throw new Error("OpenClaw dropped it from its queue");
    }
  } catch (error) {
    if (turn.taken) return { state: "ended" };
    const draining = error instanceof Error && error.name === "GatewayDrainingError";
    const reason = turn.withdrawn ? "withdrawn" : draining ? "unavailable" : "rejected";
    return { state: "returned", reason, error: String(error) };
  }
  if (!turn.taken && !turn.aborted) await mark(host, turn.id);
  return { state: "ended", reason: turn.cleared ? "cleared" : undefined };
}

/**
 * Starts a turn, unless the request has one.
 * @param {Host} host
 * @param {{id: string, message: Message, record: string}} request
 */
export function offer(host, { id, message, record }) {
  const { account } = host;
  // They outlive this connection, and in any other form would be told to the next daemon, which could not read them.
  if (!id || typeof id !== "string" || typeof record !== "string") throw new Error("an offer needs an id and a record");
  const known = account.turns.get(id);
  if (known) return account.daemon?.send({ turn: describe(known) });
  /** @type {Turn} */
  const turn = { id, state: "offered", since: performance.now(), session: "", record, stop: new AbortController() };
  account.turns.set(id, turn);
  run(host, turn, message).then(
    (outcome) => finish(account, turn, outcome),
    () => finish(account, turn, { state: "returned", reason: "rejected", error: "the offer is malformed" }),
  );
}

/**
 * Asks for a request back while it waits in OpenClaw's queue. Its next event tells whether that was in time.
 * @param {Account} account
 * @param {string} id
 */
export function withdraw(account, id) {
  const turn = account.turns.get(id);
  if (turn?.state !== "deferred" || turn.taken) return;
  turn.withdrawn = true;
  turn.stop.abort();
}

/**
 * Ends a turn now, whether or not OpenClaw obeys, and mutes what it may still say.
 * @param {Account} account
 * @param {string} id
 */
export function abort(account, id) {
  const turn = account.turns.get(id);
  if (!turn) return;
  turn.aborted = true;
  account.turns.delete(id);
  turn.stop.abort();
}
