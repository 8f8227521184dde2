// Views describe elements with h(), and a renderer makes the document match. Elements that stay
// keep their focus, selection and scroll position. A string only ever becomes a text node.

/**
 * @typedef {Record<string, any>} Props Attributes, and also `key`, `style` as an object, `on…`
 *   handlers, and `ref`, which is called with the element after each render.
 * @typedef {{tag: string, props: Props, children: (Tree | string)[]}} Tree
 * @typedef {Tree | string | number | null | undefined | false | Children} Child
 * @typedef {Child[]} Children
 * @typedef {{tree: Tree | string, node: Element | Text, children: Mounted[]}} Mounted
 */

const SVG_TAGS = new Set(["svg", "path"]);
const LIVE_PROPERTIES = new Set(["value", "checked"]);

/**
 * @param {string} selector A tag and its classes, such as `p.muted.small`.
 * @param {Props | null} [props]
 * @param {Children} children
 * @returns {Tree}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  if (classes.length > 0) {
    props = { ...props, class: [...classes, props?.class].filter(Boolean).join(" ") };
  }
  return { tag, props: props ?? {}, children: flatten(children, []) };
}

/**
 * An absent child keeps its place as empty text, so that its siblings do not shift.
 * @param {Children} children
 * @param {(Tree | string)[]} into
 */
function flatten(children, into) {
  for (const child of children) {
    if (Array.isArray(child)) flatten(child, into);
    else if (typeof child === "number") into.push(String(child));
    else into.push(child || "");
  }
  return into;
}

/**
 * Caches a view by the identity of its argument. The renderer skips a tree that it already has.
 * @template {object} T
 * @template R
 * @param {(subject: T) => R} view
 * @returns {(subject: T) => R}
 */
export function memo(view) {
  /** @type {WeakMap<T, R>} */
  const cache = new WeakMap();
  return (subject) => {
    if (!cache.has(subject)) cache.set(subject, view(subject));
    return /** @type {R} */ (cache.get(subject));
  };
}

/**
 * @param {Element} root
 * @returns {(...children: Children) => void}
 */
export function renderer(root) {
  /** @type {Mounted[]} */
  let mounted = [];
  return (...children) => {
    /** @type {(() => void)[]} */
    const refs = [];
    const focused = document.activeElement;
    mounted = patchChildren(root, mounted, flatten(children, []), refs);
    // An element loses the focus when it is moved, as in a list whose order has changed.
    if (focused instanceof HTMLElement && focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
    for (const ref of refs) ref();
  };
}

/**
 * @param {Element} parent
 * @param {Mounted[]} before
 * @param {(Tree | string)[]} trees
 * @param {(() => void)[]} refs
 * @returns {Mounted[]}
 */
function patchChildren(parent, before, trees, refs) {
  const oldNames = identities(before.map((old) => old.tree));
  const unused = new Map(before.map((old, index) => [oldNames[index], old]));
  const after = identities(trees).map((name, index) => {
    const old = unused.get(name);
    unused.delete(name);
    return patch(old ?? create(trees[index]), trees[index], refs);
  });
  for (const old of unused.values()) old.node.remove();
  let next = parent.firstChild;
  for (const { node } of after) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  return after;
}

/**
 * Names each sibling by its tag, class and key, and by how many such came before it.
 * @param {(Tree | string)[]} trees
 */
function identities(trees) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  return trees.map((tree) => {
    const kind = typeof tree === "string" ? "" : `${tree.tag}.${tree.props.class?.split(" ", 1)[0]}#${tree.props.key}`;
    const count = seen.get(kind) ?? 0;
    seen.set(kind, count + 1);
    return `${count} ${kind}`;
  });
}

/**
 * @param {Tree | string} tree
 * @returns {Mounted}
 */
function create(tree) {
  if (typeof tree === "string") return { tree, node: new Text(tree), children: [] };
  const { tag } = tree;
  const node = SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  return { tree: { tag, props: {}, children: [] }, node, children: [] };
}

/**
 * @param {Mounted} old
 * @param {Tree | string} tree
 * @param {(() => void)[]} refs
 * @returns {Mounted}
 */
function patch(old, tree, refs) {
  if (old.tree === tree) return old;
  if (typeof tree === "string") {
    old.node.nodeValue = tree;
    return { ...old, tree };
  }
  const element = /** @type {HTMLElement} */ (old.node);
  // Children first: a select takes its value only once it has its options.
  const children = patchChildren(element, old.children, tree.children, refs);
  const before = /** @type {Tree} */ (old.tree).props;
  for (const name in { ...before, ...tree.props }) setProp(element, name, before[name], tree.props[name]);
  if (tree.props.ref) refs.push(() => tree.props.ref(element));
  return { tree, node: element, children };
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {any} before
 * @param {any} value
 */
function setProp(element, name, before, value) {
  if (name === "key" || name === "ref") return;
  if (LIVE_PROPERTIES.has(name) || name.startsWith("on")) {
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
  } else if (name === "style") {
    // The content security policy forbids the attribute, but not the object model.
    for (const property in { ...before, ...value }) element.style.setProperty(property, value?.[property] ?? null);
  } else if (value !== before) {
    const isFlag = typeof value === "boolean" && !name.startsWith("aria-");
    if (isFlag) element.toggleAttribute(name, value);
    else if (value === undefined || value === null) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
}

/** @param {Event} event An event of an input, a select or a textarea. */
export function field(event) {
  return /** @type {HTMLInputElement} */ (event.target);
}
