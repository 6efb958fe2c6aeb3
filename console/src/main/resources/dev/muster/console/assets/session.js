// The browser's half of the session. The cookie goes along by itself; the key is in the path.

const KEY = "muster-key";

/** Why this page's link did not sign it in. Empty if it did, or if it had none. */
export let refusal = "";

/** Trades the token of a one-time link, if the address holds one. */
export async function signIn() {
  const token = new URLSearchParams(location.hash.slice(1)).get("link");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  const response = await fetch("/session", { method: "POST", headers: { "muster-link": token } });
  if (response.ok) localStorage.setItem(KEY, await response.text());
  else refusal = await response.text();
}

/** @param {string} path */
function inSession(path) {
  return `/-/${localStorage.getItem(KEY) ?? "none"}${path}`;
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
export function request(path, options) {
  return fetch(inSession(path), options);
}

/**
 * @param {string} path
 * @param {string | Record<string, string>} [query]
 */
export function openSocket(path, query) {
  return new WebSocket(`ws://${location.host}${inSession(path)}?${new URLSearchParams(query)}`);
}
