// Joins a daemon on another host to its account's socket, through its connection to the gateway. Only bytes pass here.
import { once } from "node:events";
import { connect } from "node:net";
import { accountConfig, accountIds, socketPath } from "./account.js";

const METHOD = "inline-bridge.link";
const EVENT = `plugin.${METHOD}`;
const SILENCE_MS = 45_000; // a daemon pings every 10 s, and has itself given up after 40

/**
 * @typedef {object} Link
 * @property {import("node:net").Socket} socket
 * @property {string} owner
 * @property {(read: number) => void} heard takes the number of bytes that the daemon has read
 */

/** @type {Map<string, Link>} by the id of the gateway's connection */
const links = new Map();

/**
 * @param {any} cfg
 * @param {any} request OpenClaw's options for a method's handler
 * @param {{account: string, owner: string, window: number}} params
 */
async function open(cfg, { client, context }, { account, owner, window }) {
  if (!accountIds(cfg).includes(account)) throw new Error(`add "${account}" to channels.inline.accounts on that host`);
  const { connId, connectionSignal } = client;
  for (const [id, link] of links) if (id === connId || link.owner === owner) link.socket.destroy();

  const socket = connect(socketPath(accountConfig(cfg, account)));
  const drop = () => void socket.destroy();
  const silence = setTimeout(drop, SILENCE_MS).unref();
  /** @param {object} payload */
  function tell(payload) {
    try {
      context.broadcastToConnIds(EVENT, payload, new Set([connId]));
    } catch {
      drop(); // nothing may follow a gap, and OpenClaw exits on an error that nobody handles
    }
  }
  let [sent, read] = [0, 0];
  const pace = () => void (sent - read < window ? socket.resume() : socket.pause());
  /** @type {Link} */
  const link = {
    socket,
    owner,
    heard(total) {
      read = total;
      silence.refresh();
      pace();
    },
  };
  links.set(connId, link);
  connectionSignal?.addEventListener("abort", drop);
  socket.on("error", () => {}); // close follows
  socket.on("data", (data) => {
    sent += data.length;
    tell({ data: data.toString("base64") });
    pace();
  });
  socket.on("close", () => {
    clearTimeout(silence);
    connectionSignal?.removeEventListener("abort", drop);
    if (links.get(connId) === link) links.delete(connId);
    tell({ end: true });
  });
  await once(socket, "connect").catch((error) => {
    throw new Error(`its channel is not running (${error.code}); see \`openclaw channels status\` on that host`);
  });
  if (connectionSignal?.aborted) drop();
}

/**
 * Answers once the socket has taken the bytes, which holds the daemon's next ones back.
 * @param {Link | undefined} link
 * @param {{data?: string, read: number}} params
 */
async function pass(link, { data, read }) {
  if (!link) throw new Error("the link is closed");
  link.heard(read);
  if (!data) return;
  const failure = await new Promise((resolve) => link.socket.write(data, "base64", resolve));
  if (failure) throw new Error("the link is closed");
}

/**
 * @param {any} api
 * @param {() => any} config
 */
export function serveRemote(api, config) {
  /** @param {any} request */
  async function handle(request) {
    const { params, client, respond } = request;
    try {
      await (params.open ? open(config(), request, params.open) : pass(links.get(client.connId), params));
      respond(true, {});
    } catch (/** @type {any} */ error) {
      respond(false, undefined, { code: "INVALID_REQUEST", message: String(error?.message ?? error) });
    }
  }
  // Whoever can call it can speak as the owner.
  api.registerGatewayMethod(METHOD, handle, { scope: "operator.admin" });
}
