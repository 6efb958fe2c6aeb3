import { find, setText } from "./dom.js";
import { openSocket } from "./session.js";

/**
 * The part of xterm.js that is used here.
 * @typedef {object} Terminal
 * @property {number} rows
 * @property {number} cols
 * @property {(parent: HTMLElement) => void} open
 * @property {(columns: number, rows: number) => void} resize
 * @property {(bytes: Uint8Array, done: () => void) => void} write
 * @property {(listener: (text: string) => void) => void} onData
 * @property {(takes: (event: KeyboardEvent) => boolean) => void} attachCustomKeyEventHandler
 * @property {() => void} focus
 * @property {() => void} dispose
 */

const MAX_MESSAGE_BYTES = 16384;

/** @type {Promise<unknown> | undefined} */
let library;

/** Only a page with a terminal loads xterm.js. */
function loadLibrary() {
  const files = [
    Object.assign(document.createElement("script"), { src: "/assets/xterm.js" }),
    Object.assign(document.createElement("link"), { rel: "stylesheet", href: "/assets/xterm.css" }),
  ];
  document.head.append(...files);
  return Promise.all(
    files.map((file) => new Promise((done) => file.addEventListener("load", done))),
  );
}

/** A terminal in a task. */
class Shell extends HTMLElement {
  #close = () => {};
  /** @type {((why: string) => void) | undefined} Set while a command runs. */
  #hangUp;

  connectedCallback() {
    const form = /** @type {HTMLFormElement} */ (find("form", this));
    form.onsubmit = () => {
      if (this.#hangUp) this.#hangUp("You have hung up.");
      else void this.#connect(String(new FormData(form).get("command")));
    };
  }

  disconnectedCallback() {
    this.#close();
  }

  /** @param {string} command */
  async #connect(command) {
    library ??= loadLibrary();
    await library;
    this.#close();
    if (!this.isConnected) return;
    const frame = find(".terminal-frame", this);
    const state = find(".state", this);
    const terminal = openTerminal(frame);
    const size = () => `${terminal.rows} ${terminal.cols}`;
    const socket = openSocket("/shell", {
      target: this.dataset.target ?? "",
      command,
      size: size(),
    });
    /** @param {string | Uint8Array<ArrayBuffer>} message */
    const send = (message) => socket.readyState === WebSocket.OPEN && socket.send(message);
    const resizes = new ResizeObserver(() => {
      fit(terminal, frame);
      send(size());
    });
    const button = find("button", this);
    /** @param {string} why */
    const hangUp = (why) => {
      socket.onclose = null;
      socket.close();
      this.#hangUp = undefined;
      setText(state, why);
      setText(button, "Connect");
      button.classList.add("primary");
    };
    this.#hangUp = hangUp;
    setText(button, "Hang up");
    button.classList.remove("primary");
    setText(state, "Connecting…");
    socket.binaryType = "arraybuffer";
    socket.onopen = () => resizes.observe(frame);
    socket.onmessage = ({ data }) => {
      if (typeof data !== "string")
        return terminal.write(new Uint8Array(data), () => send("drawn"));
      const notice = JSON.parse(data);
      if (notice.ended) hangUp(notice.state);
      else setText(state, notice.state);
    };
    socket.onclose = () => hangUp("The shell has ended: the console cannot be reached.");
    terminal.onData((text) => {
      const bytes = new TextEncoder().encode(text);
      for (let at = 0; at < bytes.length; at += MAX_MESSAGE_BYTES) {
        send(bytes.slice(at, at + MAX_MESSAGE_BYTES));
      }
    });
    this.#close = () => {
      socket.onclose = null;
      socket.close();
      resizes.disconnect();
      terminal.dispose();
      this.#close = () => {};
    };
  }
}

/** @param {HTMLElement} frame */
function openTerminal(frame) {
  const { fontFamily, color, backgroundColor } = getComputedStyle(frame);
  const theme = { foreground: color, background: backgroundColor };
  const options = { fontFamily, fontSize: 13.5, lineHeight: 1.2, theme, screenReaderMode: true };
  /** @type {Terminal} */
  const terminal = new (Reflect.get(window, "Terminal"))(options);
  terminal.attachCustomKeyEventHandler((event) => {
    if (event.shiftKey) return event.key !== "Tab";
    // For a screen reader's sake, xterm.js would leave these to the browser as well.
    if (event.key === "Tab" || event.ctrlKey) event.preventDefault();
    return true;
  });
  terminal.open(frame);
  fit(terminal, frame);
  terminal.focus();
  return terminal;
}

/**
 * @param {Terminal} terminal
 * @param {HTMLElement} frame
 */
function fit(terminal, frame) {
  const screen = find(".xterm-screen", frame);
  const scrollBar = 16;
  const columns = ((frame.clientWidth - scrollBar) * terminal.cols) / screen.offsetWidth;
  const rows = (frame.clientHeight * terminal.rows) / screen.offsetHeight;
  terminal.resize(Math.floor(columns), Math.floor(rows));
}

customElements.define("muster-shell", Shell);
