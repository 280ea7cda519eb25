// The socket and its JSON lines. Each account serves one daemon at a time.
import { AsyncResource } from "node:async_hooks";
import { once } from "node:events";
import { chmod, lstat, mkdir, rm } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { dirname } from "node:path";
import { PROTOCOL } from "./account.js";
import { noteHealth, ownStatus } from "./health.js";
import { methods } from "./methods.js";
import { tellNames } from "./names.js";
import { dropLeftovers, marked, readSpooled, spooled } from "./store.js";
import { describe } from "./turns.js";
import { discardAll } from "./uploads.js";

/** @import { Socket } from "node:net" */
/** @import { Host } from "./account.js" */

const MAX_LINE = 16 * 1024 * 1024;
const MAX_SOCKET_PATH = 107;

/**
 * A parser's message would quote its input, and so someone's text.
 * @param {unknown} error
 */
const withoutText = (error) => (error instanceof SyntaxError ? "it is no JSON" : error);

/**
 * Everything goes out in one order, so that the daemon has a turn's messages before it hears that the turn has ended.
 * Only behind a message with a file does the spool wait, until the daemon has fetched it.
 * @param {Socket} socket
 * @param {Host} host
 */
function writer(socket, { account, warn }) {
  let queue = Promise.resolve();
  /** @type {Set<string>} */
  let offered = new Set();
  let fetching = "";
  /** @param {() => Promise<unknown>} work */
  const next = (work) => {
    queue = queue
      .then(async () => {
        if (!socket.destroyed) await work();
      })
      .catch((error) => void socket.destroy(error));
  };
  /** @param {string} line */
  const write = (line) => new Promise((resolve) => socket.write(`${line}\n`, resolve));

  /** @param {string} name */
  async function offerSpooled(name) {
    let delivery;
    offered.add(name);
    try {
      delivery = { ...(await readSpooled(account, name)), name };
    } catch (error) {
      if (!(error instanceof SyntaxError)) offered.delete(name); // the disk may do better at the next flush
      return warn(`skipping ${name} in ${account.dir}/spool: ${withoutText(error)}`);
    }
    if (delivery.file) fetching = name;
    const line = JSON.stringify({ delivery });
    if (Buffer.byteLength(line) < MAX_LINE) return write(line);
    warn(`a message for ${delivery.to} is over ${MAX_LINE} bytes`);
    return write(JSON.stringify({ delivery: { ...delivery, text: undefined, failure: true } }));
  }

  return {
    send: (/** @type {object} */ frame) => next(() => write(JSON.stringify(frame))),
    flush: () =>
      next(async () => {
        const names = await spooled(account);
        offered = new Set(names.filter((name) => offered.has(name)));
        if (!offered.has(fetching)) fetching = "";
        for (const name of names) if (!offered.has(name) && !fetching && !socket.destroyed) await offerSpooled(name);
      }),
    /** @param {() => object | undefined} claim gives the draft, if it is still worth sending */
    async draft(claim) {
      let served = false;
      next(async () => {
        if (fetching) return;
        served = true;
        const delivery = claim();
        if (delivery) await write(JSON.stringify({ delivery }));
      });
      await queue;
      return served;
    },
  };
}

/**
 * @param {Socket} socket
 * @returns {AsyncGenerator<string>}
 */
async function* lines(socket) {
  let partial = "";
  for await (const chunk of socket.setEncoding("utf8")) {
    const parts = chunk.split("\n");
    parts[0] = partial + parts[0];
    if (parts[0].length > MAX_LINE) throw new Error(`a line is over ${MAX_LINE} bytes`);
    partial = parts.pop();
    yield* parts;
  }
}

/**
 * @param {string} line
 * @returns {{id?: number, method: string, params?: any}}
 */
function parseRequest(line) {
  const { id, method, params } = { ...JSON.parse(line) };
  if (typeof method !== "string" || typeof (id ?? 0) !== "number") throw new Error("a line is no request");
  return { id, method, params };
}

/**
 * @param {string} code
 * @param {string} message
 */
const refusal = (code, message) => Object.assign(new Error(message), { refused: code });

/**
 * Attaches a daemon, and tells it of each turn, marker and spooled message before the answer that follows.
 * @param {Host} host
 * @param {ReturnType<typeof writer>} daemon
 * @param {{version?: number, account?: string}} params
 */
async function hello(host, daemon, params) {
  const { account, held } = host;
  if (params.version !== PROTOCOL) {
    if (typeof params.version === "number") account.mismatch = { version: params.version, at: performance.now() };
    throw refusal("version", `the plugin speaks protocol ${PROTOCOL}`);
  }
  if (params.account !== account.id) throw refusal("account", `it belongs to account "${account.id}"`);
  if (held) throw refusal("held", "OpenClaw has not started the channel");
  if (account.daemon) throw refusal("busy", "another daemon is attached");
  account.daemon = daemon;
  noteHealth(account, params);
  tellNames(host);
  const live = new Set(account.turns.keys());
  for (const turn of account.turns.values()) daemon.send({ turn: describe(turn) });
  for (const id of await marked(account)) if (!live.has(id)) daemon.send({ turn: { id, state: "ended" } });
  daemon.flush();
}

/**
 * @param {Socket} socket
 * @param {Host} host
 */
async function converse(socket, host) {
  const { account, warn } = host;
  const daemon = writer(socket, host);
  /** @param {ReturnType<typeof parseRequest>} request */
  async function answer({ id, method, params = {} }) {
    try {
      if (method === "status") return daemon.send({ id, result: ownStatus(host) });
      if (method !== "hello" && account.daemon !== daemon) throw new Error("hello comes first");
      if (method !== "hello" && !Object.hasOwn(methods, method)) throw new Error(`no method "${method}"`);
      const result = await (method === "hello" ? hello(host, daemon, params) : methods[method](host, params));
      if (id) daemon.send({ id, result: result ?? {} });
    } catch (/** @type {any} */ error) {
      if (id)
        daemon.send({ id, error: { code: error?.refused ?? "failed", message: String(error?.message ?? error) } });
      else warn(`${method} failed: ${error}`);
    }
  }
  try {
    // OpenClaw exits on a rejection that nobody handles.
    for await (const line of lines(socket)) answer(parseRequest(line)).catch((error) => socket.destroy(error));
  } catch (error) {
    if (account.daemon === daemon) warn(`dropped the daemon's connection: ${withoutText(error)}`);
  } finally {
    if (account.daemon === daemon) {
      account.daemon = undefined;
      discardAll(account).catch((error) => warn(`uploads stay in ${account.dir}/tmp: ${error}`));
    }
    socket.destroy();
  }
}

/**
 * Removes the socket that a killed gateway left, and nothing else.
 * @param {string} path
 */
async function clear(path) {
  const found = await lstat(path).catch(() => undefined);
  if (!found) return;
  if (!found.isSocket()) throw new Error(`${path} is not a socket: move it, or set another channels.inline.socket`);
  const probe = connect(path);
  const inUse = await once(probe, "connect").catch(() => undefined);
  probe.destroy();
  if (inUse) throw new Error(`${path} is in use: each account of each gateway needs a socket of its own`);
  await rm(path);
}

/**
 * Listens until the signal.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {Host} host
 */
export async function serve(path, signal, host) {
  if (Buffer.byteLength(path) > MAX_SOCKET_PATH) {
    throw new Error(`${path} is too long for a socket: set a shorter channels.inline.socket`);
  }
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await clear(path);
  // Not awaited: a write before it may be waiting for the daemon.
  dropLeftovers(host.account).catch((error) =>
    host.warn(`leftovers stay in ${host.account.dir}: ${withoutText(error)}`),
  );

  /** @type {Set<Socket>} */
  const sockets = new Set();
  // OpenClaw finds the account's authority in the async context, which a connection would not inherit.
  const server = createServer(
    AsyncResource.bind((/** @type {Socket} */ socket) => {
      sockets.add(socket);
      socket.on("error", () => {}); // converse reports it
      void converse(socket, host).finally(() => sockets.delete(socket));
    }),
  );
  try {
    // Whoever connects can speak as the owner, so the socket is never open to others, not even until chmod.
    const umask = process.umask(0o077);
    server.listen(path);
    process.umask(umask);
    await once(server, "listening");
    server.on("error", (error) => host.warn(`${path}: ${error}`));
    await chmod(path, 0o600);
    if (!signal.aborted) await once(signal, "abort");
  } finally {
    for (const socket of sockets) socket.destroy();
    await new Promise((resolve) => server.close(resolve));
  }
}
