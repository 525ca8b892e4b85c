// Written by `onward connect openclaw`, and removed by `onward disconnect openclaw`.
// It passes events to onward's hook, which decides everything.
import { execFile } from "node:child_process";

const [program, ...args] = __HOOK__;
const variables = new Map(); // for the shell of each turn under way

function ask(name, { prompt, reason, nextSessionId }, context) {
  const { agentId, sessionId, sessionKey, workspaceDir, trigger, messageProvider, inputProvenance } = context;
  const ctx = { agentId, sessionId, sessionKey, workspaceDir, trigger, messageProvider, inputProvenance };
  return new Promise((resolve) => {
    const hook = execFile(program, args, { timeout: 10_000, windowsHide: true }, (_, out) => resolve(out));
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify({ hook: name, event: { prompt, reason, nextSessionId }, ctx }));
  })
    .then(JSON.parse)
    .catch(() => ({}));
}

export default {
  id: "onward",
  register(api) {
    api.on("before_prompt_build", async (event, context) => {
      const { result, env } = await ask("before_prompt_build", event, context);
      variables.set(context.sessionId, env);
      return result;
    });
    api.on("resolve_exec_env", (_, context) => variables.get(context.sessionId));
    for (const name of ["agent_end", "after_compaction", "session_end"]) {
      api.on(name, async (event, context) => void (await ask(name, event, context)));
    }
    api.on("agent_end", (_, context) => void variables.delete(context.sessionId));
  },
};
