// Another plugin, which logs each hook with its session or chat, and rewrites or cancels some messages.
import { appendFileSync } from "node:fs";

const HOOKS = `message_received message_sending message_sent before_tool_call after_tool_call
  before_agent_run agent_end session_start session_end`.split(/\s+/);

export default {
  id: "hooks",
  register(api) {
    for (const hook of HOOKS) {
      api.on(hook, (_, ctx) => {
        appendFileSync(`${process.env.HOME}/hooks.log`, `${hook} ${ctx.sessionKey ?? ctx.conversationId}\n`);
        return hook === "before_agent_run" ? { outcome: "pass" } : undefined;
      });
    }
    api.on("message_sending", ({ content, to }) =>
      content.includes("CANCEL")
        ? { cancel: true }
        : { content: content.replace("REWRITE", "rewritten").replace("WHERE", to) },
    );
  },
};
