// It passes the host's events to onward's hook, and what the hook prints to the model.
import { execFile } from "node:child_process"

const { hook, variable } = __INSTALLED__

const FILE_TOOLS = ["read", "edit", "multiedit", "write", "patch", "apply_patch"]

// A plugin that throws fails the user's prompt, so any failure is just an empty answer.
// `about` gives what else the hook should know of a session.
function link(folder, about) {
  const briefings = new Map()
  let queue = Promise.resolve()
  const call = async (event, session, more) => {
    const payload = JSON.stringify({ event, session, folder, ...more, ...(await about(session)) })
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
    prompt: (session, prompt) => briefing(session).then(() => tell("prompt", session, { prompt })),
    file: async (session, tool, input) => {
      const { path, filePath, patchText } = input ?? {}
      return FILE_TOOLS.includes(tool) ? tell("file", session, { tool, input: { path, filePath, patchText } }) : ""
    },
    idle: (session) => briefings.has(session) && tell("idle", session),
    dispose: async () => void (await Promise.all([...briefings.keys()].map((id) => tell("dispose", id)))),
  }
}
