const READS = ["read", "grep", "find", "ls"];

export default (pi) => {
  /** @type {string | undefined} */
  let prompt;
  pi.on("before_agent_start", (event) => {
    prompt = event.prompt;
  });
  pi.on("tool_call", async (event, context) => {
    const payload = { ...event, sessionId: context.sessionManager?.getSessionId(), prompt };
    const { block, reason, command, notice } = await askSayso(payload, context.cwd, context.signal);
    if (notice && context.hasUI) context.ui.notify(notice, "warning");
    if (command) event.input.command = command;
    return block ? { block, reason } : undefined;
  });
  pi.on("tool_result", async ({ toolName, toolCallId, input, content, isError }, { cwd, sessionManager }) => {
    if (READS.includes(toolName)) return undefined;
    const last_line = content.at(-1)?.text?.split("\n").at(-1);
    const ending = { hook_event_name: "PostToolUse", is_error: isError, last_line };
    const payload = { toolName, toolCallId, input, sessionId: sessionManager?.getSessionId(), ...ending };
    const { context } = await askSayso(payload, cwd);
    return context ? { content: [...content, { type: "text", text: context }] } : undefined;
  });
};
