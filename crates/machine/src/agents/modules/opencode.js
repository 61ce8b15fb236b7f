const READS = ["read", "glob", "grep", "list"];

export const Sayso = async ({ directory }) => {
  /** @type {string[]} The MCP servers, spelled as they are at the start of their tools' names. */
  let servers = [];
  /** @type {Map<string, string>} Each session's latest prompt. */
  const prompts = new Map();
  /** @type {Map<string, AbortController>} For each session that is at work, the way to end its hooks. */
  const turns = new Map();

  return {
    config: async ({ mcp }) => {
      servers = Object.keys(mcp ?? {}).map((name) => name.replace(/[^\w-]/g, "_"));
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (typed.length > 0) prompts.set(sessionID, typed.map((part) => part.text).join("\n"));
    },
    event: async ({ event }) => {
      if (event.type !== "session.idle") return;
      turns.get(event.properties.sessionID)?.abort();
      turns.delete(event.properties.sessionID);
    },
    "tool.execute.before": async (input, output) => {
      const turn = turns.get(input.sessionID) ?? new AbortController();
      turns.set(input.sessionID, turn);
      const payload = { input, output, servers, prompt: prompts.get(input.sessionID) };
      const { block, reason, command } = await askSayso(payload, directory, turn.signal);
      if (block) throw new Error(reason);
      if (command) output.args.command = command;
    },
    "tool.execute.after": async (input, result) => {
      if (READS.includes(input.tool)) return;
      const ending = { hook_event_name: "PostToolUse", exit_status: result?.metadata?.exit };
      const { context } = await askSayso({ input, output: { args: input.args ?? {} }, servers, ...ending }, directory);
      if (context && typeof result?.output === "string") result.output += `\n\n${context}`;
      else if (context) result?.content?.push({ type: "text", text: context });
    },
  };
};
