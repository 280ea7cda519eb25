// The commands that OpenClaw offers on this channel.
import {
  listNativeCommandSpecsForConfig,
  listProviderPluginCommandSpecs,
  listSkillCommandsForAgents,
} from "openclaw/plugin-sdk/command-auth-native";
import { CHANNEL } from "./account.js";
import { settingsOf } from "./settings.js";

/**
 * Lists skills last, since they are the ones to go if the menu is full.
 * @param {import("./account.js").Host} host
 * @returns {{name: string, description: string}[]}
 */
export function menu({ account, config }) {
  const [cfg, settings] = [config(), settingsOf(account)];
  if ((settings.nativeCommands ?? cfg.commands?.native) === false) return [];
  const skills = (settings.nativeSkills ?? cfg.commands?.nativeSkills) !== false;
  return [
    ...listNativeCommandSpecsForConfig(cfg, { provider: CHANNEL }),
    ...listProviderPluginCommandSpecs(CHANNEL),
    ...(skills ? listSkillCommandsForAgents({ cfg }) : []),
  ].map(({ name, description }) => ({ name, description }));
}
