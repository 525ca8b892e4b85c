export default function (pi) {
  // pi runs one session at a time, and tells its folder only with an event.
  let onward, transcript
  const on = (name, handle) =>
    pi.on(name, (event, { cwd, sessionManager }) => {
      transcript = sessionManager.getSessionFile()
      onward ??= link(cwd, () => ({ transcript }))
      return handle(sessionManager.getSessionId(), event)
    })

  // What is added to the system prompt outlasts a compaction, but only until the turn ends.
  on("before_agent_start", async (session, { prompt, systemPrompt }) => {
    const [reminder, briefing] = [await onward.prompt(session, prompt), await onward.briefing(session)]
    return {
      ...(briefing && { systemPrompt: `${systemPrompt}\n\n${briefing}` }),
      ...(reminder && { message: { customType: "onward", content: reminder, display: false } }),
    }
  })
  on("tool_result", async (session, { toolName, input, content, isError }) => {
    const text = !isError && (await onward.file(session, toolName, input))
    if (text) return { content: [...content, { type: "text", text }] }
  })
  on("session_compact", (sessionID) => onward.compaction({ sessionID }))
  on("agent_end", async (session) => void (await onward.idle(session)))
  on("session_shutdown", async (session, { reason }) => {
    if (reason !== "reload") await onward.dispose()
    onward = undefined
  })
}
