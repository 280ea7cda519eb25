// After three crashes OpenClaw starts no channels, which to the daemon would look like a gateway that is down.
import { setTimeout } from "node:timers/promises";
import { accountConfig, accountIds, accountState, socketPath } from "./account.js";
import { serve } from "./link.js";

const GRACE_MS = 5000; // OpenClaw may announce its start a moment before a channel's

/**
 * Answers on the socket of each account that the gateway has left out, only to say so.
 * @param {() => any} config
 * @param {(text: string) => void} warn
 */
export async function standIn(config, warn) {
  await setTimeout(GRACE_MS, undefined, { ref: false });
  for (const id of accountIds(config())) {
    const [account, settings] = [accountState(id), accountConfig(config(), id)];
    if (!settings.enabled || account.started || account.endStandIn) continue;
    const stop = new AbortController();
    const host = { account, runtime: undefined, config, warn, held: true };
    const served = serve(socketPath(settings), stop.signal, host).catch((error) => warn(String(error)));
    account.endStandIn = () => {
      stop.abort();
      return served;
    };
  }
}
