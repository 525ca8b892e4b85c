export default {
  id: "onward",

  // OpenCode 1, and Kilo
  async server({ client, directory }) {
    const onward = link(directory, async (id) => ({ parent: (await client.session.get({ path: { id } })).data?.parentID }))
    return {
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
      "tool.execute.after": async ({ sessionID, tool, args }, result) => {
        const text = await onward.file(sessionID, tool, args)
        if (text) result.output += `\n\n${text}`
      },
      "experimental.session.compacting": onward.compaction,
      "shell.env": async ({ sessionID }, { env }) => void (sessionID && (env[variable] = sessionID)),
      event: async ({ event }) => void (event.type === "session.idle" && onward.idle(event.properties.sessionID)),
      dispose: onward.dispose,
    }
  },

  // OpenCode 2
  async setup({ event, location, session, tool }) {
    if (!session?.hook) return
    const onward = link(location.directory, async (sessionID) => ({ parent: (await session.get({ sessionID })).parentID }))
    await session.hook("prompt", async ({ sessionID, prompt }) => {
      const text = await onward.prompt(sessionID, prompt.text)
      if (text) await session.synthetic({ sessionID, text, resume: false }).catch(() => {})
    })
    await session.hook("context", async ({ sessionID, system }) => {
      const text = await onward.briefing(sessionID)
      if (text) system.push({ type: "text", text })
    })
    await tool.hook("execute.after", async ({ sessionID, tool, input, result }) => {
      const text = result && (await onward.file(sessionID, tool, input))
      if (!text) return
      const { content = [] } = result
      result.content = Array.isArray(content) ? [...content, { type: "text", text }] : `${content}\n\n${text}`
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
