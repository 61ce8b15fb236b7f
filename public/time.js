// Rewrites each `<time>` in the reader's zone, as "5 minutes ago", or as a countdown by the server's clock.

// A phone's clock may be minutes out. The page says when the server made it.
const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
const age = navigation ? performance.now() - navigation.responseStart : 0;
const skew = Date.parse(document.documentElement.dataset.now ?? "") + age - Date.now() || 0;

const exact = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const relative = new Intl.RelativeTimeFormat("en", { numeric: "always" });
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

/** @param {number} seconds From now; negative in the past. */
function inWords(seconds) {
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  if (unit) return relative.format(Math.round(seconds / unit[1]), unit[0]);
  return seconds > 5 ? "in under a minute" : "just now";
}

/** @param {number} seconds */
const onClock = (seconds) => `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;

export function showTimes(selector = "time") {
  for (const time of /** @type {NodeListOf<HTMLTimeElement>} */ (document.querySelectorAll(selector))) {
    const instant = Date.parse(time.dateTime);
    const seconds = (instant - Date.now() - skew) / 1000;
    time.title ||= exact.format(instant);
    let text = time.dataset.as === "relative" ? inWords(seconds) : time.title;
    if (time.dataset.as === "countdown") text = onClock(Math.max(0, Math.ceil(seconds)));
    if (time.textContent !== text) time.textContent = text;
    time.toggleAttribute("data-soon", seconds > 0 && seconds <= 15);
  }
}

setInterval(() => document.hidden || showTimes(), 500);
// A time that has been rewritten has a title.
new MutationObserver(() => showTimes("time:not([title])")).observe(document.body, { childList: true, subtree: true });
