// Turns clicks and forms into changes of address, and starts the updates.

import { find } from "./dom.js";
import "./editor.js";
import { show, watch } from "./freshness.js";
import "./logs.js";
import { arrive, go, refresh } from "./page.js";
import { request, signIn } from "./session.js";
import "./shell.js";
import { showTimes } from "./times.js";

const TYPING_PAUSE = 200;
// Plots and timelines move on with time alone.
const IDLE_REFRESH = 5000;

let typing = 0;

/**
 * The fields of a form, which are all text.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} [submitter]
 */
function fields(form, submitter) {
  return [...new FormData(form, submitter)].map(([name, value]) => [name, String(value)]);
}

/**
 * Puts a form's fields into the address.
 * @param {HTMLFormElement} form
 */
function query(form) {
  const parameters = new URLSearchParams(location.search);
  const instant = form.hasAttribute("data-instant");
  if (instant) parameters.delete("page");
  for (const [name, value] of fields(form)) {
    if (value) parameters.set(name, value);
    else parameters.delete(name);
  }
  const search = parameters.size ? `?${parameters}` : "";
  // One search is one step for Back, however many keys it took.
  void go(location.pathname + search, instant && new URLSearchParams(location.search).has("q"));
}

/**
 * Sends a form, once, and goes where the answer says.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} submitter
 */
async function post(form, submitter) {
  if (document.body.classList.contains("posting")) return;
  document.body.classList.add("posting");
  try {
    const body = new URLSearchParams(fields(form, submitter));
    const response = await request(form.dataset.post ?? "", { method: "POST", body });
    if (!response.ok) throw new Error(await response.text());
    await go(await response.text(), form.closest("dialog") !== null);
  } catch (error) {
    // Only a lost connection is a TypeError.
    const lost = "The console did not answer, so the outcome is unknown. See the events.";
    alert(error instanceof TypeError ? lost : String(error));
  } finally {
    document.body.classList.remove("posting");
  }
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest('a[href^="/"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  void go(link.getAttribute("href") ?? "/", link.hasAttribute("data-replace"));
});

document.addEventListener("submit", (event) => {
  const form = /** @type {HTMLFormElement} */ (event.target);
  event.preventDefault();
  if (form.hasAttribute("data-query")) query(form);
  else if (form.hasAttribute("data-post")) void post(form, event.submitter);
});

document.addEventListener("input", ({ target }) => {
  const form = target instanceof Element && target.closest("[data-instant]")?.closest("form");
  if (!(form instanceof HTMLFormElement)) return;
  clearTimeout(typing);
  typing = setTimeout(() => form.isConnected && query(form), TYPING_PAUSE);
});

document.addEventListener("keydown", (event) => {
  const back = document.querySelector("dialog")?.dataset.back;
  if (event.key !== "Escape" || !back) return;
  event.preventDefault();
  void go(back, true);
});

addEventListener("popstate", () => {
  // A new link that is pasted into this tab differs from its address only in the fragment.
  if (location.hash) return location.reload();
  find("#page").focus({ preventScroll: true });
  void arrive();
});
document.addEventListener("visibilitychange", refresh);
find("#skip").addEventListener("click", () => find("#page").focus());

history.scrollRestoration = "manual";
await signIn().catch(console.error);
watch(refresh);
setInterval(refresh, IDLE_REFRESH);
setInterval(() => {
  showTimes(document);
  show();
}, 500);
await arrive();
