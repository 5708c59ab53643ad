// Building and updating elements. A string only ever becomes a text node, so nothing that a server says is markup.

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | readonly (Leaf | readonly Leaf[])[]} Child */
/** @typedef {(event: Event) => unknown} Handler */
/** @typedef {Record<string, string | number | boolean | null | undefined | Handler>} Attributes */

/** @type {WeakMap<EventTarget, Map<string, Handler>>} */
const handlers = new WeakMap();

/** @param {Event} event */
function dispatch(event) {
  if (event.currentTarget) handlers.get(event.currentTarget)?.get(event.type)?.(event);
}

/**
 * @param {Element} element
 * @param {Map<string, Handler>} byType
 */
function listen(element, byType) {
  handlers.set(element, byType);
  for (const type of byType.keys()) element.addEventListener(type, dispatch);
}

/** @param {Child[]} children */
function nodesOf(children) {
  return children.flat(2).flatMap((child) => {
    if (child === false || child === null || child === undefined || child === '') return [];
    return [child instanceof Node ? child : document.createTextNode(String(child))];
  });
}

/**
 * @template {Element} Kind
 * @param {Kind} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  /** @type {Map<string, Handler>} */
  const byType = new Map();
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') byType.set(name.replace(/^on/, ''), value);
    else if (value === true) element.setAttribute(name, '');
    else if (value !== false && value !== null && value !== undefined) element.setAttribute(name, String(value));
  }
  listen(element, byType);
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

/**
 * A new HTML element. A function under `onclick` or the like handles that event.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function h(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * Gives the element these children in place of its own.
 * @param {Element} parent
 * @param {...Child} children
 */
export function replace(parent, ...children) {
  parent.replaceChildren(...nodesOf(children));
}

/** @param {Node} node */
const keyOf = (node) => (node instanceof Element ? node.getAttribute('data-key') : null);

/**
 * Makes the element's children look like these, but keeps the nodes that it can. So a live update leaves the
 * focus, the selection and the scroll position alone. A node with a `data-key` only ever stands for that key.
 * @param {Element} parent
 * @param {...Child} children
 */
export function patch(parent, ...children) {
  const wanted = nodesOf(children);
  const wantedKeys = new Set(wanted.map(keyOf));
  for (const old of [...parent.children]) {
    if (keyOf(old) !== null && !wantedKeys.has(keyOf(old))) old.remove();
  }
  /** @type {ChildNode | null} */
  let old = parent.firstChild;
  for (const node of wanted) {
    if (old && old.nodeName === node.nodeName && keyOf(old) === keyOf(node)) {
      update(old, node);
      old = old.nextSibling;
    } else {
      parent.insertBefore(node, old);
    }
  }
  while (old) {
    /** @type {ChildNode | null} */
    const next = old.nextSibling;
    old.remove();
    old = next;
  }
}

/**
 * @param {Node} old
 * @param {Node} node
 */
function update(old, node) {
  if (!(old instanceof Element && node instanceof Element)) {
    if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  listen(old, handlers.get(node) ?? new Map());
  patch(old, [...node.childNodes]);
}
