// A subagent has a session of its own, so each event first looks up the session's parent.
const sender = (cwd, lookUp) => async (id, moment, fields) => {
  const parent = await lookUp(id).then((session) => session?.parentID, () => undefined)
  return ask({ moment, cwd, session_id: parent ?? id, agent_id: parent && id, ...fields })
}

async function firstGeneration({ client, directory }) {
  const send = sender(directory, async (id) => (await client.session.get({ path: { id } })).data)
  const stopped = new Set()
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const texts = parts.filter((part) => part.type === "text")
      const prompt = texts.map((part) => part.text).join("\n")
      const { context } = await send(sessionID, "prompt", { prompt })
      const part = { sessionID, messageID: message.id, type: "text", synthetic: true }
      if (context) parts.push({ ...part, id: `${parts.at(-1).id}sca`, text: context })
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      const { objection } = await send(sessionID, "call", { tool, input: args, call_id: callID })
      if (objection) throw new Error(objection)
    },
    "tool.execute.after": async ({ sessionID, callID }, result) => {
      const failed = Boolean(result?.metadata?.exit)
      const { context } = await send(sessionID, "result", { call_id: callID, failed })
      if (context && result) result.output += `\n\n${context}`
    },
    event: async ({ event: { type, properties } }) => {
      const id = properties?.sessionID
      if (type === "session.error") stopped.add(id)
      if (type === "session.compacted") await send(id, "compaction")
      if (type !== "session.idle" || stopped.delete(id)) return
      const { objection } = await send(id, "finish")
      const body = { parts: [{ type: "text", text: objection, synthetic: true }] }
      if (objection) await client.session.promptAsync({ path: { id }, body }).catch(() => {})
    },
  }
}

async function secondGeneration({ location, session, tool }) {
  const send = sender(location.directory, async (sessionID) => session.get({ sessionID }))
  await session.hook("prompt", async ({ sessionID, prompt }) => {
    const { context } = await send(sessionID, "prompt", { prompt: prompt.text })
    if (context) await session.synthetic({ sessionID, text: context, resume: false })
  })
  await tool.hook("execute.before", async ({ tool, sessionID, id, messageID, input }) => {
    const call = { tool, input, call_id: id, reply_id: messageID }
    const { objection } = await send(sessionID, "call", call)
    if (objection) throw new Error(objection)
  })
  await tool.hook("execute.after", async (call) => {
    const failed = call.status === "error" || Boolean(call.result.output?.exit)
    const { context } = await send(call.sessionID, "result", { call_id: call.id, failed })
    if (context) await session.synthetic({ sessionID: call.sessionID, text: context, resume: false })
  })
  await session.hook("compaction", async ({ sessionID }) => void (await send(sessionID, "compaction")))
  await session.hook("experimental.idle", async ({ sessionID }) => {
    const { objection } = await send(sessionID, "finish")
    if (objection) await session.synthetic({ sessionID, text: objection })
  })
}

export default { id: "sca", server: firstGeneration, setup: secondGeneration }
