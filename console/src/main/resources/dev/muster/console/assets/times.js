import { setText } from "./dom.js";

/**
 * As in "45s", "3m", "2h 5m" or "12d".
 * @param {number} milliseconds
 */
export function describe(milliseconds) {
  const seconds = Math.round(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds < 60) return `${seconds}s`;
  if (hours === 0) return `${minutes}m`;
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d`;
}

/**
 * Shows each time as an age or a countdown, with the local time as its tooltip.
 * @param {ParentNode} within
 */
export function showTimes(within) {
  for (const element of within.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const age = Date.now() - time.getTime();
    const text = age > 0 ? `${describe(age)} ago` : `in ${describe(-age)}`;
    setText(element, Math.abs(age) < 500 ? "now" : text);
    element.title ||= time.toLocaleString();
  }
}
