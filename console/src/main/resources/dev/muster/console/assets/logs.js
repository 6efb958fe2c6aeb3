import { create, find, setText } from "./dom.js";
import { openSocket, request } from "./session.js";

/** @typedef {{time: number, task: string, source: string, text: string}} Line */

const MAX_ROWS = 2000;
const RECONNECT_DELAY = 3000;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** Follows a log, and holds only its latest lines. */
class Logs extends HTMLElement {
  /** @type {WebSocket | undefined} */
  #socket;
  #paused = false;
  #atEnd = true;
  /** The time of the latest line, after which a new connection goes on. */
  #latest = 0;
  /** @type {(() => void) | undefined} */
  #held;

  connectedCallback() {
    find(".pause", this).onclick = () => this.#togglePause();
    find(".download", this).onclick = () => this.#download();
    const list = find(".lines", this);
    let top = 0;
    // Only a scroll upwards stops the view from following. A resize must not.
    list.onscroll = () => {
      const near = list.scrollHeight - list.scrollTop - list.clientHeight < 40;
      this.#atEnd = near || (this.#atEnd && list.scrollTop >= top);
      top = list.scrollTop;
    };
    this.#follow();
  }

  disconnectedCallback() {
    this.#socket?.close();
  }

  #follow() {
    const socket = openSocket("/logs", `${this.dataset.query}&after=${this.#latest}`);
    this.#socket = socket;
    let gone = false;
    let ended = "";
    const none = this.dataset.search ? "No line matches so far." : "There are no lines yet.";
    socket.onopen = () => this.#say(this.#latest ? "Following" : none);
    socket.onmessage = ({ data }) => {
      const { lines, skipped, end, final } = JSON.parse(data);
      ended = end;
      gone = final;
      const draw = () => {
        this.#add(lines, skipped);
        this.#say(end || "Following");
        requestAnimationFrame(() => socket.readyState === WebSocket.OPEN && socket.send("more"));
      };
      if (this.#paused) this.#held = draw;
      else draw();
    };
    socket.onclose = () => {
      this.#say(ended || "No longer following: the console cannot be reached.");
      if (!gone) this.#reconnect(socket);
    };
  }

  /** @param {WebSocket} lost */
  #reconnect(lost) {
    setTimeout(() => {
      if (!this.isConnected || this.#socket !== lost) return;
      if (this.#paused) this.#reconnect(lost);
      else this.#follow();
    }, RECONNECT_DELAY);
  }

  /**
   * @param {Line[]} lines oldest first
   * @param {number} skipped
   */
  #add(lines, skipped) {
    const list = find(".lines", this);

    if (skipped > 0) {
      const text = `${skipped.toLocaleString()} lines are left out here. The download has them.`;
      lines.unshift({ time: lines[0].time, task: "", source: "notice", text });
    }
    // Tasks are read side by side, so a batch may reach back into the last one.
    let before = list.lastElementChild;
    for (const line of lines.toReversed()) {
      if (line.source !== "notice") this.#latest = Math.max(this.#latest, line.time);
      while (before && Number(before.getAttribute("data-time")) > line.time) {
        before = before.previousElementSibling;
      }
      if (before) before.after(this.#row(line));
      else list.prepend(this.#row(line));
    }
    for (let extra = list.childElementCount - MAX_ROWS; extra > 0; extra--) {
      list.firstElementChild?.remove();
    }
    if (this.#atEnd) list.scrollTop = list.scrollHeight;
  }

  /** @param {Line} line */
  #row({ time, task, source, text }) {
    const search = (this.dataset.search ?? "").toLowerCase();
    const at = search ? text.toLowerCase().indexOf(search) : -1;
    const end = at + search.length;
    const parts =
      at < 0
        ? [text]
        : [text.slice(0, at), create("mark", "", text.slice(at, end)), text.slice(end)];
    const name = create("span", "task", task.replace(/\.[^.]*$/, ""));
    name.title = `${task} (${source})`;
    const clock = create("span", "clock", CLOCK.format(time));
    const row = create("div", source, clock, name, create("span", "text", ...parts));
    row.dataset.time = String(time);
    return row;
  }

  #togglePause() {
    this.#paused = !this.#paused;
    setText(find(".pause", this), this.#paused ? "Resume" : "Pause");
    if (this.#socket?.readyState === WebSocket.OPEN)
      this.#say(this.#paused ? "Paused" : "Following");
    if (this.#paused) return;
    this.#held?.();
    this.#held = undefined;
  }

  async #download() {
    try {
      const response = await request(`/download?${this.dataset.query}`);
      if (!response.ok) throw new Error(await response.text());
      const link = document.createElement("a");
      link.href = URL.createObjectURL(await response.blob());
      link.download = `${this.dataset.name?.replace("stack:", "")}.log`;
      link.click();
      URL.revokeObjectURL(link.href);
    } catch (error) {
      alert(`The download failed: ${error instanceof Error ? error.message : error}`);
    }
  }

  /** @param {string} text */
  #say(text) {
    setText(find(".state", this), text);
  }
}

customElements.define("muster-logs", Logs);
