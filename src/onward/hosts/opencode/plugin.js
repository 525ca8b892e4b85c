// Written by `onward connect opencode`, and removed by `onward disconnect opencode`.
// It passes OpenCode's events to onward's hook, and what the hook prints to the model.
import { execFile } from "node:child_process"

const { hook, allowed } = __INSTALLED__

// A plugin that throws fails the user's prompt, so any failure is just an empty answer.
function link(folder, parentOf) {
  const briefings = new Map()
  let queue = Promise.resolve()
  const call = async (event, session, prompt) => {
    const payload = JSON.stringify({ event, session, folder, prompt, parent: await parentOf(session) })
    return new Promise((resolve) => {
      const options = { timeout: 10000, killSignal: "SIGKILL", windowsHide: true }
      const child = execFile(hook[0], hook.slice(1), options, (error, text) => resolve(error ? "" : text.trim()))
      child.stdin.on("error", () => {}).end(payload)
    })
  }
  const tell = (...what) => (queue = queue.then(() => call(...what)).catch(() => ""))
  const brief = (event, session) => briefings.set(session, tell(event, session)).get(session)
  const briefing = (session) => briefings.get(session) ?? brief("start", session)
  return {
    briefing,
    compaction: async ({ sessionID }) => void (await brief("compaction", sessionID)),
    prompt: (session, text) => briefing(session).then(() => tell("prompt", session, text)),
    idle: (session) => briefings.has(session) && tell("idle", session),
    dispose: async () => void (await Promise.all([...briefings.keys()].map((id) => tell("dispose", id)))),
  }
}

export default {
  id: "onward",

  // OpenCode 1
  async server({ client, directory }) {
    const onward = link(directory, async (id) => (await client.session.get({ path: { id } })).data?.parentID)
    return {
      // Commands run unasked by default. This spares the prompt where the user has set "ask", never "deny".
      config: async ({ permission }) => {
        const own = permission?.bash ?? permission?.["*"]
        const rules = own === "ask" ? { "*": "ask" } : own
        if (rules?.["*"] !== "ask") return
        permission.bash = { ...rules, ...Object.fromEntries(allowed.map((start) => [`${start} *`, "allow"])) }
      },
      "chat.message": async ({ sessionID }, { parts }) => {
        const last = parts.at(-1)
        const text = await onward.prompt(sessionID, parts.find((part) => part.text && !part.synthetic)?.text)
        if (!text || !last) return
        parts.push({ id: `${last.id}z`, sessionID, messageID: last.messageID, type: "text", synthetic: true, text })
      },
      "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
        if (!sessionID || system[0]?.startsWith("You are a title generator")) return
        const text = await onward.briefing(sessionID)
        // Some local models refuse a second system message.
        if (text) system.push([...system.splice(-1), text].join("\n\n"))
      },
      "experimental.session.compacting": onward.compaction,
      "shell.env": async ({ sessionID }, { env }) => void (sessionID && (env.OPENCODE_SESSION_ID = sessionID)),
      event: async ({ event }) => void (event.type === "session.idle" && onward.idle(event.properties.sessionID)),
      dispose: onward.dispose,
    }
  },

  // OpenCode 2
  async setup({ event, location, permission, session }) {
    if (!session?.hook) return
    const onward = link(location.directory, async (sessionID) => (await session.get({ sessionID })).parentID)
    await permission.hook("evaluate", (request) => {
      const ours = (command) => allowed.some((start) => `${command} `.startsWith(`${start} `))
      const { action, effect, resources } = request
      if (action === "shell" && effect === "ask" && resources.length && resources.every(ours)) request.effect = "allow"
    })
    await session.hook("prompt", async ({ sessionID, prompt }) => {
      const text = await onward.prompt(sessionID, prompt.text)
      if (text) await session.synthetic({ sessionID, text, resume: false }).catch(() => {})
    })
    await session.hook("context", async ({ sessionID, system }) => {
      const text = await onward.briefing(sessionID)
      if (text) system.push({ type: "text", text })
    })
    await session.hook("compaction", onward.compaction)
    // This is awaited, unlike an event, but it is skipped when a turn fails (2.2).
    await session.hook("experimental.idle", async ({ sessionID }) => void (await onward.idle(sessionID)))
    const listen = async () => {
      for await (const { type, data } of event.subscribe())
        if (/^session\.execution\.(failed|interrupted)$/.test(type)) onward.idle(data.sessionID)
    }
    listen().catch(() => {})
    return onward.dispose
  },
}
