// Knows whether what is shown is current, and says so when it is not.

import { find, setText } from "./dom.js";
import { openSocket } from "./session.js";
import { describe } from "./times.js";

const MAX_AGE = 4000;
const RECONNECT_DELAY = 1000;

/** The console's count of changes; what it was when the shown page was read. */
let version = -1;
let shownVersion = -1;
/** When the page was last known to be current. Zero if it never was. */
let currentAt = 0;
let clusterTrouble = "";
let pageTrouble = "";
let consoleLost = false;
let clusterHeadline = "";

/** @param {() => void} onChange */
export function watch(onChange) {
  const socket = openSocket("/changes");
  socket.onmessage = ({ data }) => {
    const notice = JSON.parse(data);
    version = notice.version;
    clusterTrouble = notice.trouble;
    clusterHeadline = notice.headline;
    consoleLost = false;
    if (isBehind()) onChange();
    else if (!clusterTrouble && !pageTrouble)
      currentAt = Math.max(currentAt, Date.now() - notice.age);
    show();
  };
  socket.onclose = () => {
    consoleLost = true;
    show();
    setTimeout(() => watch(onChange), RECONNECT_DELAY);
  };
}

export function isBehind() {
  return version > shownVersion;
}

/**
 * Takes note of a read of the page, good or failed.
 * @param {string} trouble why its result is not current; empty if it is
 * @param {Headers} [headers] the console's answer, if there was one
 * @param {boolean} [isOtherPage]
 */
export function noteRead(trouble, headers, isOtherPage) {
  shownVersion = Number(headers?.get("muster-version") ?? version);
  pageTrouble = trouble;
  if (!trouble) currentAt = Date.now() - Number(headers?.get("muster-age"));
  else if (isOtherPage) currentAt = 0;
  show();
}

function headline() {
  if (consoleLost) return "The console cannot be reached.";
  if (clusterTrouble) return `${clusterHeadline}.`;
  return pageTrouble ? "This page cannot be read." : "Waiting for the cluster.";
}

export function show() {
  const age = Date.now() - currentAt;
  const reason = consoleLost ? "`muster console` has stopped." : clusterTrouble || pageTrouble;
  const stale = reason !== "" || (currentAt > 0 ? age : performance.now()) > MAX_AGE;
  document.body.classList.toggle("stale", stale);
  find("#stale").hidden = !stale;
  setText(find("#pulse"), stale ? "Stale" : currentAt ? "Live" : "Connecting");
  const title = headline();
  setText(find("#stale-title"), stale ? title : "");
  const old = currentAt ? `This view is ${describe(age)} old.` : "Nothing here is current.";
  setText(find("#stale-age"), old);
  // A dialog makes the banner behind it inert.
  const inDialog = document.querySelector("#dialog-stale");
  if (inDialog) setText(inDialog, stale ? `${title} ${old}` : "");
  setText(
    find("#stale-reason"),
    reason
      .replaceAll("`", "")
      .replace(/^./, (first) => (consoleLost ? first : first.toUpperCase())),
  );
}
