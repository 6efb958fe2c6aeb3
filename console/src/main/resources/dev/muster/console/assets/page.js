// Fetches the page for the browser's address, and keeps it up to date.

import { find, morph } from "./dom.js";
import { isBehind, noteRead } from "./freshness.js";
import { refusal, request } from "./session.js";
import { showTimes } from "./times.js";

const UNAUTHORIZED = 401;
const UNREACHABLE = 503;

let reading = new AbortController();
let busy = false;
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

/** Shows the page for an address that has just changed. */
export async function arrive() {
  document.body.classList.add("loading");
  if (!(await read(false))) return;
  for (const form of document.forms) {
    if (form.hasAttribute("data-query") && !form.contains(document.activeElement)) form.reset();
  }
  document.dispatchEvent(new Event("arrived"));
}

/** Reads again. The console shares such reads between tabs, and paces them. */
export function refresh() {
  if (!busy && !document.hidden) void read(true);
}

/**
 * Returns whether it has shown a page.
 * @param {boolean} again
 */
async function read(again) {
  reading.abort();
  reading = new AbortController();
  const { signal } = reading;
  busy = true;
  try {
    const at = new URLSearchParams({ at: location.pathname + location.search });
    const response = await request(`/page?${at}${again ? "&refresh" : ""}`, { signal });
    const text = await response.text();
    if (response.status === UNAUTHORIZED) showSignedOut();
    else if (!response.headers.get("Content-Type")?.startsWith("text/html")) noteRead(text);
    else show(text, response);
    return true;
  } catch (error) {
    if (!signal.aborted) noteRead(String(error));
    return false;
  } finally {
    if (!signal.aborted) endRead();
  }
}

function endRead() {
  busy = false;
  document.body.classList.remove("loading");
  setTimeout(() => isBehind() && !document.body.classList.contains("signed-out") && refresh());
}

/**
 * @param {string} html
 * @param {Response} response
 */
function show(html, { status, headers }) {
  const layout = new DOMParser().parseFromString(html, "text/html");
  showTimes(layout);
  const page = find("#page", layout);
  const { title, trouble = "" } = page.dataset;
  const isOtherPage = location.pathname !== shownPath;
  const focused = document.activeElement;
  if (isOtherPage) find("#page").replaceChildren();
  // What was last known is more use than an error, as long as it is marked as old.
  // A terminal stays through any error, since its removal would hang up on its shell.
  const hasShell = !isOtherPage && document.querySelector("muster-shell") !== null;
  const error = hasShell ? page.querySelector("#error p") : null;
  if (isOtherPage || (status !== UNREACHABLE && !error)) morph(find("#page"), page);
  morph(find("#nav"), find("#nav", layout));
  if (focused instanceof HTMLElement && document.activeElement === document.body) {
    focused.focus({ preventScroll: true });
  }
  showDialog(find("#dialogs", layout));
  document.title = `${title} · Muster`;
  document.body.classList.remove("signed-out");
  if (isOtherPage) {
    if (shownPath) find("#page").focus({ preventScroll: true });
    // On a phone the navigation is a strip that scrolls.
    document.querySelector("[aria-current=page]")?.scrollIntoView({ inline: "center" });
    scrollTo(0, history.state?.scroll ?? 0);
  }
  shownPath = location.pathname;
  noteRead(trouble || error?.textContent || "", headers, isOtherPage);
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
