// The owners' commands that need OpenClaw. The daemon has turned everyone else away, in its own words.
import { CHANNEL } from "./account.js";

const USAGE = "Write `/crons` for the list, or `/crons run` and a job's name or id.";
const JOBS_SHOWN = 50;

/**
 * /stats is another name for what OpenClaw works out itself.
 * @param {string} [command]
 */
export const spelledOut = (command) => (/^\/stats($|[\s:])/i.test(command ?? "") ? "/usage cost" : command);

/**
 * Calls the gateway that this plugin runs in, as its own backend does: the scheduler that plugins get cannot start a job.
 * @param {string} method
 * @param {object} params
 */
async function call(method, params) {
  const { callGatewayFromCli } = await import("openclaw/plugin-sdk/gateway-runtime");
  return callGatewayFromCli(method, { json: true }, params, { clientName: "gateway-client", mode: "backend" });
}

async function allJobs() {
  const jobs = [];
  for (let more = true; more; ) {
    const page = await call("cron.list", { includeDisabled: true, offset: jobs.length });
    jobs.push(...page.jobs);
    more = page.hasMore && page.jobs.length > 0;
  }
  return jobs;
}

/** @param {string} text */
function literal(text) {
  const oneLine = text.replace(/[`\p{Cc}\s]+/gu, " ").trim();
  return `\`${oneLine.slice(0, 100)}\``;
}

/**
 * OpenClaw names a nameless job after the first line of its prompt, which a group must not see.
 * @param {any} job
 */
function titleOf({ id, name, payload }) {
  const prompt = String(payload?.message ?? payload?.text ?? payload?.argv?.join(" ") ?? "").trim();
  const cut = name.endsWith("…");
  const quotesPrompt = cut ? prompt.startsWith(name.slice(0, -1)) : prompt.split("\n")[0].trim() === name;
  return quotesPrompt ? literal(id) : `${literal(name)} (${literal(id)})`;
}

/** @param {any} job */
function lineOf(job) {
  const { nextRunAtMs, lastRunStatus } = job.state ?? {};
  const next = nextRunAtMs && `next ${new Date(nextRunAtMs).toISOString().slice(0, 16).replace("T", " ")} UTC`;
  const facts = [job.enabled ? next || "no run is due" : "off", lastRunStatus && `last run: ${lastRunStatus}`];
  return `- ${titleOf(job)}: ${facts.filter(Boolean).join(", ")}`;
}

/** @param {any[]} jobs */
function list(jobs) {
  const rest = jobs.length > JOBS_SHOWN ? `\n\nAnd ${jobs.length - JOBS_SHOWN} more: see \`openclaw cron list\`.` : "";
  return jobs.slice(0, JOBS_SHOWN).map(lineOf).join("\n") + rest;
}

/**
 * @param {any[]} jobs
 * @param {string} wanted an id or a name
 */
async function run(jobs, wanted) {
  const byId = jobs.filter(({ id }) => id === wanted);
  const found = byId.length > 0 ? byId : jobs.filter(({ name }) => name.toLowerCase() === wanted.toLowerCase());
  if (found.length === 0) return `No job has the name or id ${literal(wanted)}. \`/crons\` lists them.`;
  if (found.length > 1) return `Several jobs have that name, so give an id:\n\n${list(found)}`;
  const { ok, ran, reason } = await call("cron.run", { id: found[0].id, mode: "force" });
  if (ok && ran !== false) return `Started ${titleOf(found[0])}.`;
  return `OpenClaw did not start ${titleOf(found[0])}${reason ? `: ${reason}` : ""}.`;
}

/** @param {string} args */
async function crons(args) {
  const wanted = /^run\s+(.+)$/is.exec(args)?.[1].replace(/^["“'`](.*)["”'`]$/s, "$1");
  if (!wanted && !/^(list)?$/i.test(args)) return USAGE;
  const jobs = await allJobs();
  return wanted ? run(jobs, wanted) : list(jobs) || "There are no scheduled jobs.";
}

/** @param {any} api */
export function registerOwnerCommands(api) {
  api.registerCommand({
    name: "crons",
    description: "List scheduled jobs, or run one",
    channels: [CHANNEL],
    acceptsArgs: true,
    requiredScopes: ["operator.admin"], // in a chat that means an owner, by whichever spelling the command arrives
    async handler(/** @type {{args?: string}} */ { args = "" }) {
      try {
        return { text: await crons(args.trim()) };
      } catch (error) {
        api.logger.warn(`/crons failed: ${error}`);
        return { text: "OpenClaw's scheduler did not answer. The details are in OpenClaw's log." };
      }
    },
  });
}
