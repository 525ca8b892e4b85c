// Written by `onward connect openclaw`, and removed by `onward disconnect openclaw`.
// It passes events to onward's hook, which decides everything.
import { execFile } from "node:child_process";

const [program, ...args] = __HOOK__;
// For each turn under way: its shell's variables, its conversation and its folder.
// OpenClaw 2026.9 loads this module twice, and gives prompts to one copy and tool results to the other.
const turns = (globalThis[Symbol.for("onward.turns")] ??= new Map());

function ask(name, { prompt, reason, nextSessionId }, context) {
  const { agentId, sessionId, sessionKey, workspaceDir, trigger, messageProvider, inputProvenance } = context;
  const ctx = { agentId, sessionId, sessionKey, workspaceDir, trigger, messageProvider, inputProvenance };
  return send({ hook: name, event: { prompt, reason, nextSessionId }, ctx });
}

// Adds what is known about a file to the result of the tool that read or edited it.
async function annotate({ toolName: tool, args: input, cwd, isError, result }, { sessionId }) {
  const turn = turns.get(sessionId);
  if (!turn?.session || isError || !Array.isArray(result?.content)) return undefined;
  const { text } = await send({ hook: "tool_result", session: turn.session, folder: cwd ?? turn.folder, tool, input });
  return text ? { result: { ...result, content: [...result.content, { type: "text", text }] } } : undefined;
}

function send(payload) {
  return new Promise((resolve) => {
    const hook = execFile(program, args, { timeout: 10_000, windowsHide: true }, (_, out) => resolve(out));
    hook.stdin.on("error", () => {});
    hook.stdin.end(JSON.stringify(payload));
  })
    .then(JSON.parse)
    .catch(() => ({}));
}

export default {
  id: "onward",
  register(api) {
    api.on("before_prompt_build", async (event, context) => {
      const { result, env } = await ask("before_prompt_build", event, context);
      turns.set(context.sessionId, { env, session: env?.ONWARD_OPENCLAW_SESSION, folder: context.workspaceDir });
      return result;
    });
    api.on("resolve_exec_env", (_, context) => turns.get(context.sessionId)?.env);
    api.registerAgentToolResultMiddleware?.(annotate, {
      runtimes: ["openclaw"],
      matcher: ["read", "edit", "write", "apply_patch", "exec"],
    });
    for (const name of ["agent_end", "after_compaction", "session_end"]) {
      api.on(name, async (event, context) => void (await ask(name, event, context)));
    }
    api.on("agent_end", (_, context) => void turns.delete(context.sessionId));
  },
};
