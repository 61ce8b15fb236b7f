// What a page needs with or without the wasm. It hands the server's events on unread.
import { connect } from "./stream.js";
import { showTimes } from "./time.js";

/** A handover between tabs, or a restart, is not worth an alarm. */
const GRACE_MS = 1000;
/** What has just appeared takes no click for this long. */
const ARMING_MS = 600;
const page = document.documentElement.dataset;
let alarm = 0;
let refreshed = Promise.resolve();
let stale = false;

/** Without the wasm, brings a `data-list` up to date: new items join at its end, and old ones keep their place. */
async function refreshList() {
  stale = false;
  const list = document.querySelector("[data-list]");
  const html = await (await fetch(location.href)).text();
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("[data-list]");
  if (!list || !fresh) return;
  for (const item of list.children) if (!fresh.children.namedItem(item.id)) item.setAttribute("inert", "gone");
  const arrivals = [...fresh.children].filter((item) => !list.children.namedItem(item.id));
  if (arrivals.length && !list.querySelector(":scope > :not([inert=gone])")) list.replaceChildren();
  for (const item of arrivals) {
    list.appendChild(item).setAttribute("inert", "new");
    setTimeout(() => item.matches("[inert=new]") && item.removeAttribute("inert"), ARMING_MS);
  }
}

/** @param {import("./stream.js").News} news */
function hear({ state, data }) {
  // A reload leads to the sign-in page, and would lose an unsaved draft.
  if (state === "refused") return void (document.querySelector("[data-dirty]") ? (page.connection = "signed-out") : location.reload());
  if (state === "lost" && page.connection !== "signed-out") alarm ||= window.setTimeout(() => (page.connection = state), GRACE_MS);
  if (state !== "live") return;
  clearTimeout(alarm);
  [alarm, page.connection] = [0, state];
  dispatchEvent(new CustomEvent("sayso:news", { detail: data }));
  if (page.wasm !== "absent" || stale || !document.querySelector("[data-list]")) return;
  stale = true;
  refreshed = refreshed.then(refreshList).catch(() => {}).then(() => new Promise((rested) => setTimeout(rested, 250)));
}

if (page.person) connect(`sayso-${page.person}`, hear);
showTimes();
// A page that comes back from the browser's cache has missed events.
addEventListener("pageshow", (event) => event.persisted && location.reload());
// Leptos would wait for an idle moment before it starts the wasm, and a browser may never report one.
Reflect.deleteProperty(window, "requestIdleCallback");
// The loader's promise is rejected if the wasm cannot be fetched or run.
addEventListener("unhandledrejection", () => page.wasm === "loading" && (page.wasm = "absent"));
// The second click of a double click would land on whatever the first one left there.
addEventListener("click", (event) => event.detail > 1 && event.target instanceof Element && event.target.closest("button") && event.preventDefault(), true);

// A file input with `data-into` puts the file's text in that field. `FileReader` knows UTF-16 by its byte-order mark.
addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLInputElement) || !target.dataset.into || !target.files?.[0]) return;
  const field = /** @type {HTMLTextAreaElement} */ (document.getElementById(target.dataset.into));
  const reader = new FileReader();
  reader.onload = () => (field.value = String(reader.result));
  reader.readAsText(target.files[0]);
});
