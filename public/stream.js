// The server's events. A browser has six connections to a host, so one tab reads the stream and tells the others.

/** @typedef {{ state: "live" | "lost" | "refused", data?: string }} News The connection's state, and one event's text. */

/** The server sends a comment every five seconds, so a longer silence than this is a dead connection. */
const SILENCE_MS = 12_000;
const RETRY_MS = 1500;
/** How long the reading tab has to answer a greeting before it is taken for frozen. */
const GREETING_MS = 3000;

/**
 * Reads one connection to its end. `EventSource` would hide both the keep-alive comments and a 401.
 * @param {AbortSignal} stop
 * @param {(news: News) => void} tell
 */
async function read(stop, tell) {
  const silence = new AbortController();
  let watchdog = setTimeout(() => silence.abort(), SILENCE_MS);
  const response = await fetch("/ui/events", { signal: AbortSignal.any([stop, silence.signal]) });
  if (response.status === 401) tell({ state: "refused" });
  if (!response.ok || !response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => silence.abort(), SILENCE_MS);
    const lines = chunk.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data:")) tell({ state: "live", data: line.slice(5) });
  }
}

/**
 * @param {string} name Tabs with one name share a stream.
 * @param {(news: News) => void} hear
 */
export function connect(name, hear) {
  const channel = new BroadcastChannel(name);
  /** Aborting it ends this tab's turn as the reader, or its wait for one. */
  let turn = new AbortController();
  /** The connection's state, while this tab is the reader. @type {News["state"] | undefined} */
  let state;
  let greeting = 0;

  /** @param {News} news */
  function tell(news) {
    state = news.state;
    if (navigator.locks) channel.postMessage(news);
    hear(news);
  }
  /** @param {AbortSignal} signal */
  async function keepReading(signal) {
    clearTimeout(greeting);
    while (!signal.aborted) {
      await read(signal, tell).catch(() => {});
      if (!signal.aborted) tell({ state: "lost" });
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  function takeTurn(steal = false) {
    turn.abort();
    state = undefined;
    const { signal } = (turn = new AbortController());
    // Plain HTTP to another machine has no locks. There each tab reads for itself, and only while it is in view.
    if (!navigator.locks) return void (document.hidden || keepReading(signal));
    navigator.locks.request(name, steal ? { steal } : { signal }, () => keepReading(signal)).catch(() => signal.aborted || takeTurn());
  }
  function greet() {
    if (state || document.hidden) return;
    channel.postMessage("hello");
    clearTimeout(greeting);
    greeting = window.setTimeout(() => takeTurn(true), GREETING_MS);
  }

  channel.onmessage = (/** @type {MessageEvent<News | "hello">} */ { data }) => {
    if (data === "hello") return void (state && channel.postMessage({ state }));
    clearTimeout(greeting);
    hear(data);
  };
  document.addEventListener("visibilitychange", () => (navigator.locks ? greet() : takeTurn()));
  addEventListener("pagehide", () => turn.abort());
  takeTurn();
  if (navigator.locks) greet();
}
