/**
 * The first match, which must exist.
 * @param {string} selector
 * @param {ParentNode} [within]
 */
export function find(selector, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page lacks ${selector}`);
  return found;
}

/**
 * A new element. Its text is never read as HTML.
 * @param {string} tag
 * @param {string} className
 * @param {(string | Node)[]} children
 */
export function create(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * Sets an element's text, and leaves it alone if that is the same, so that a selection lasts.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Changes an element to match another, keeping the nodes that both have, and with them focus,
 * scroll positions and typed text. Children are paired by id or data-key, and otherwise by order.
 * The children of an element with data-keep belong to a script, and are left alone.
 * @param {Element} shown
 * @param {Element} wanted
 */
export function morph(shown, wanted) {
  for (const { name } of [...shown.attributes]) {
    if (name !== "open" && !wanted.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
  if (wanted.hasAttribute("data-keep")) return;

  const wantedKeys = new Set([...wanted.children].map(keyOf));
  /** @type {Map<string, ChildNode>} */
  const keyed = new Map();
  for (const child of [...shown.children].filter(keyOf)) {
    if (wantedKeys.has(keyOf(child))) keyed.set(keyOf(child), child);
    else child.remove();
  }
  let next = shown.firstChild;
  for (const child of [...wanted.childNodes]) {
    const match = keyOf(child) ? keyed.get(keyOf(child)) : unkeyedMatch(next, child);
    keyed.delete(keyOf(child));
    if (match?.parentNode === shown) {
      removeFrom(next, match);
      next = match.nextSibling;
    } else {
      shown.insertBefore(match ?? child, next);
    }
    if (match instanceof Element && child instanceof Element) morph(match, child);
    else if (match && match.nodeValue !== child.nodeValue) match.nodeValue = child.nodeValue;
  }
  removeFrom(next, null);
}

/** @param {Node} node */
function keyOf(node) {
  const key = node instanceof Element ? node.id || node.getAttribute("data-key") : null;
  return key === null ? "" : `${node.nodeName} ${key}`;
}

/**
 * @param {ChildNode | null} first
 * @param {Node} wanted
 */
function unkeyedMatch(first, wanted) {
  for (let node = first; node && !keyOf(node); node = node.nextSibling) {
    if (node.nodeName === wanted.nodeName) return node;
    if (!(wanted instanceof Element)) break;
  }
  return undefined;
}

/**
 * @param {ChildNode | null} first
 * @param {ChildNode | null} end the first sibling that stays
 */
function removeFrom(first, end) {
  for (let node = first; node && node !== end; ) {
    const following = node.nextSibling;
    node.remove();
    node = following;
  }
}
