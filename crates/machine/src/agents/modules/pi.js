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
};
