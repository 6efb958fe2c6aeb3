// The deploy page's file: its line numbers, the marks of its errors, and uploads.

import { create, find } from "./dom.js";

/** @type {string | null} */
let shownPlan = null;

function editor() {
  return /** @type {HTMLTextAreaElement | null} */ (document.querySelector("#yaml"));
}

function showLineNumbers() {
  const text = editor();
  if (!text) return;
  // An edit moves the lines that the errors were found at.
  const errors = text.value === text.defaultValue ? (text.dataset.errors ?? "").split(" ") : [];
  const numbers = text.value.split("\n").map((_, index) => String(index + 1));
  const parts = numbers.map((n) => (errors.includes(n) ? create("mark", "", `${n}\n`) : `${n}\n`));
  const gutter = find("#gutter");
  gutter.replaceChildren();
  for (const part of parts) gutter.append(part);
  gutter.scrollTop = text.scrollTop;
  text.onscroll = () => gutter.scrollTo(0, text.scrollTop);
}

document.addEventListener("arrived", () => {
  // Back may lead to another plan. A dialog on top of the same one must not undo what was typed.
  const plan = new URLSearchParams(location.search).get("plan");
  if (plan !== shownPlan) {
    editor()?.form?.reset();
    if (plan) document.querySelector("#plan")?.scrollIntoView({ block: "nearest" });
  }
  shownPlan = plan;
  showLineNumbers();
});

document.addEventListener("input", async ({ target }) => {
  const text = editor();
  if (!text) return;
  if (target instanceof HTMLInputElement && target.files?.length) {
    text.value = await target.files[0].text();
    target.value = "";
  }
  showLineNumbers();
});

document.addEventListener("click", ({ target }) => {
  const text = editor();
  if (!text || !(target instanceof HTMLElement) || !target.dataset.line) return;
  const index = Number(target.dataset.line) - 1;
  const lines = text.value.split("\n");
  const start = lines.slice(0, index).reduce((length, line) => length + line.length + 1, 0);
  text.focus();
  text.setSelectionRange(start, start + (lines[index] ?? "").length);
  text.scrollTop = (index - 3) * Number.parseFloat(getComputedStyle(text).lineHeight);
});
