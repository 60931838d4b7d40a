// Describes elements, and brings the document in line with a description by changing only what differs. So a refresh
// leaves focus, typed text, open details and scroll positions alone. A string only ever becomes a text node.

/**
 * @typedef {Record<string, string | number | boolean | undefined | ((event: Event) => unknown)>} Props
 * @typedef {{tag: string, props: Props, children: (Shape | string)[]}} Shape
 * @typedef {Shape | string | false | null | undefined} Child
 */

const SVG_TAGS = new Set(["svg", "path", "line", "rect", "text", "title"]);

/** Characters that are invisible, or that would turn the text around them backwards. */
const UNSEEN = /(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu;

/** @type {WeakMap<Node, Shape>} */
const shown = new WeakMap();

/**
 * Props are attributes, but for `on…` handlers and these two:
 * `key` tells an element from its siblings when they move, and `hold` keeps it as it is while text in it is selected
 * or, if `hold` is a selector, while anything in it matches.
 * @param {string} name A tag, then its classes, as in `td.number.bad`.
 * @param {Props} props
 * @param {(Child | Child[])[]} children
 * @returns {Shape}
 */
export function h(name, props = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  return {
    tag,
    props: { ...props, class: [...classes, props.class || ""].join(" ").trim() || undefined },
    // An absent child keeps its place, so that its siblings aren't taken for one another when it appears.
    children: children.flat().map((child) => child || ""),
  };
}

/**
 * @param {Element} parent
 * @param {(Shape | string)[]} children
 */
export function patch(parent, children) {
  const old = new Map([...parent.childNodes].map((node, place) => [identity(shown.get(node), place), node]));
  const nodes = children.map((child, place) => {
    const id = identity(child, place);
    const node = old.get(id) ?? create(child);
    old.delete(id);
    if (typeof child !== "string") update(/** @type {Element} */ (node), child);
    else if (node.nodeValue !== visible(child)) node.nodeValue = visible(child);
    return node;
  });
  arrange(parent, nodes);
}

/** @param {Shape | string | undefined} child @param {number} place */
function identity(child, place) {
  return typeof child === "object" ? `${child.tag} ${child.props.key ?? `#${place}`}` : `#${place}`;
}

/** @param {Shape | string} child @returns {ChildNode} */
function create(child) {
  if (typeof child === "string") return document.createTextNode("");
  if (SVG_TAGS.has(child.tag)) return document.createElementNS("http://www.w3.org/2000/svg", child.tag);
  return document.createElement(child.tag);
}

/** @param {Element} element @param {Shape} shape */
function update(element, shape) {
  const { hold } = shape.props;
  const isHeld = Boolean(hold && (isSelected(element) || (typeof hold === "string" && element.querySelector(hold))));
  if (element.toggleAttribute("data-held", isHeld)) return;

  const before = shown.get(element)?.props ?? {};
  for (const name of Object.keys({ ...before, ...shape.props })) {
    const value = shape.props[name];
    if (value === before[name] || name === "key" || name === "hold") continue;
    if (name.startsWith("on")) Reflect.set(element, name, value ?? null);
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, visible(String(value)));
  }
  shown.set(element, shape);
  patch(element, shape.children);
}

/**
 * Moving a node costs it its focus and selection, so the others are moved around one that has them.
 * @param {Element} parent
 * @param {ChildNode[]} nodes
 */
function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!wanted.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || node.contains(document.activeElement) || isSelected(node)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @param {Node} node */
function isSelected(node) {
  const selection = getSelection();
  return node.isConnected && selection?.isCollapsed === false && selection.getRangeAt(0).intersectsNode(node);
}

/** @param {string} text */
function visible(text) {
  return text.replace(UNSEEN, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
