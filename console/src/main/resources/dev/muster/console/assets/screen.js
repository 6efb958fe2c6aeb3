// Fetches the screen for the browser's address, and keeps it up to date.

import { find, morph } from "./dom.js";
import { isBehind, startRead } from "./freshness.js";
import { refusal, request } from "./session.js";
import { showTimes } from "./times.js";

const UNAUTHORIZED = 401;
const UNREACHABLE = 503;

let reading = new AbortController();
let busy = false;
let restUntil = 0;
let shownPath = "";

/**
 * Goes to an address of the console.
 * @param {string} address
 * @param {boolean} [replace] whether Back skips the address that it leaves
 */
export function go(address, replace = false) {
  if (replace || address === location.pathname + location.search) {
    history.replaceState(null, "", address);
  } else {
    history.replaceState({ scroll: scrollY }, "");
    history.pushState(null, "", address);
  }
  return arrive();
}

/** Shows the screen for an address that has just changed. */
export async function arrive() {
  document.body.classList.add("loading");
  if (!(await read())) return;
  for (const form of document.forms) {
    if (form.hasAttribute("data-query") && !form.contains(document.activeElement)) form.reset();
  }
  document.dispatchEvent(new Event("screen"));
}

/** Reads again. It rests for a multiple of what the last read took, to spare a large cluster's leader. */
export function refresh() {
  if (!busy && !document.hidden && Date.now() >= restUntil) void read();
}

/** Returns whether it has shown a screen. */
async function read() {
  reading.abort();
  reading = new AbortController();
  const { signal } = reading;
  const started = Date.now();
  const finish = startRead();
  busy = true;
  try {
    const at = new URLSearchParams({ at: location.pathname + location.search });
    const response = await request(`/-/screen?${at}`, { signal });
    const text = await response.text();
    if (response.status === UNAUTHORIZED) showSignedOut();
    else if (!response.headers.get("Content-Type")?.startsWith("text/html")) finish(text, false);
    else show(text, response.status === UNREACHABLE, finish);
    return true;
  } catch (error) {
    if (!signal.aborted) finish(String(error), false);
    return false;
  } finally {
    if (!signal.aborted) rest(Date.now() - started);
  }
}

/** @param {number} milliseconds */
function rest(milliseconds) {
  busy = false;
  document.body.classList.remove("loading");
  const pause = Math.min(Math.max(3 * milliseconds, 100), 2500);
  restUntil = Date.now() + pause;
  setTimeout(() => isBehind() && refresh(), pause + 1);
}

/**
 * @param {string} html
 * @param {boolean} unreachable
 * @param {ReturnType<typeof startRead>} finish
 */
function show(html, unreachable, finish) {
  const screen = new DOMParser().parseFromString(html, "text/html");
  showTimes(screen);
  const page = find("#page", screen);
  const { title, trouble = "" } = page.dataset;
  const isOtherPage = location.pathname !== shownPath;
  const focused = document.activeElement;
  if (isOtherPage) find("#page").replaceChildren();
  // What was last known is more use than an error, as long as it is marked as old.
  if (isOtherPage || !unreachable) morph(find("#page"), page);
  morph(find("#nav"), find("#nav", screen));
  if (focused instanceof HTMLElement && document.activeElement === document.body) {
    focused.focus({ preventScroll: true });
  }
  showDialog(find("#dialogs", screen));
  document.title = `${title} · Muster`;
  document.body.classList.remove("signed-out");
  if (isOtherPage) {
    if (shownPath) find("#page").focus({ preventScroll: true });
    // On a phone the navigation is a strip that scrolls.
    document.querySelector("[aria-current=page]")?.scrollIntoView({ inline: "center" });
    scrollTo(0, history.state?.scroll ?? 0);
  }
  shownPath = location.pathname;
  finish(trouble, isOtherPage);
}

/** @param {HTMLElement} wanted */
function showDialog(wanted) {
  if (!wanted.firstElementChild) document.querySelector("dialog")?.close();
  morph(find("#dialogs"), wanted);
  const dialog = document.querySelector("dialog");
  if (!dialog) return;
  if (!dialog.open) dialog.showModal();
  if (document.activeElement === document.body) find("[autofocus]", dialog).focus();
}

function showSignedOut() {
  const template = /** @type {HTMLTemplateElement} */ (find("#signed-out"));
  document.body.classList.add("signed-out");
  find("#page").replaceChildren(template.content.cloneNode(true));
  if (refusal) find("h1").textContent = refusal;
  find("#nav").replaceChildren();
  find("#dialogs").replaceChildren();
  shownPath = "";
}
