export default function (pi) {
  let reply = 0
  const send = (ctx, moment, fields) => {
    const session_id = ctx.sessionManager.getSessionId()
    return ask({ moment, session_id, cwd: ctx.cwd, is_person: ctx.mode === "tui", ...fields })
  }
  const message = (content) => ({ customType: "sca", content, display: false })
  let waiting = []

  pi.on("turn_start", () => void reply++)
  pi.on("session_start", (_, ctx) => {
    const { context, notice } = send(ctx, "start")
    waiting = context ? [context] : []
    if (notice) ctx.ui.notify(notice, "info")
  })
  pi.on("session_compact", (_, ctx) => {
    const { context } = send(ctx, "compaction")
    if (context) pi.sendMessage(message(context))
  })
  pi.on("input", ({ text, source }, ctx) => {
    const is_person = ctx.mode === "tui" && source === "interactive"
    const { context, objection } = send(ctx, "prompt", { prompt: text, is_person })
    if (context) waiting.push(context)
    if (objection) ctx.ui.notify(objection, "info")
    return { action: objection ? "handled" : "continue" }
  })
  pi.on("before_agent_start", () => {
    if (waiting.length) return { message: message(waiting.splice(0).join("\n\n")) }
  })
  pi.on("tool_call", ({ toolName, input, toolCallId }, ctx) => {
    const call = { tool: toolName, input, call_id: toolCallId, reply_id: `${process.pid}/${reply}` }
    const { objection } = send(ctx, "call", call)
    if (objection) return { block: true, reason: objection }
  })
  pi.on("tool_result", ({ toolCallId, isError, content }, ctx) => {
    const { context } = send(ctx, "result", { call_id: toolCallId, failed: isError })
    if (context) return { content: [...content, { type: "text", text: context }] }
  })
  pi.on("agent_before_settle", ({ outcome, entries }, ctx) => {
    const { objection } = outcome === "completed" ? send(ctx, "finish") : {}
    const entry = { type: "custom_message", ...message(objection) }
    if (objection) return { entries: [...entries, entry], continue: true }
  })
}
