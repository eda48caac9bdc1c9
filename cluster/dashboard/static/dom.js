// Building the page. A string only ever becomes a text node or an attribute's value, never markup.

/** h("a.row.chosen", {href}, "text", …). Children may be nested arrays; null and false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const { style = {}, classes: chosen = {}, ...plain } = attributes;
  for (const name of [...classes, ...Object.keys(chosen).filter((name) => chosen[name])]) {
    element.classList.add(name);
  }
  for (const [name, value] of Object.entries(plain)) element.setAttribute(name, value);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

/** Changes only what differs, so that focus, selection, scrolling and tooltips outlast a refresh. */
export function show(id, ...children) {
  patchChildren(document.getElementById(id), h("div", children));
}

function patchChildren(old, fresh) {
  const [had, wanted] = [[...old.childNodes], [...fresh.childNodes]];
  for (const surplus of had.slice(wanted.length)) surplus.remove();
  wanted.forEach((node, index) => (had[index] ? patch(had[index], node) : old.append(node)));
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || !(old instanceof Element)) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    // The security policy refuses a style attribute, and allows the same through the object model.
    if (name === "style") old.style.cssText = value;
    else if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

export const percent = (part, whole = 1) =>
  `${(whole ? Math.min(100, (100 * part) / whole) : 0).toFixed(2)}%`;

/** A bar of [class, amount] parts. */
export const meter = (whole, ...parts) =>
  h(
    ".meter",
    parts.map(([kind, amount]) => h(`i.${kind}`, { style: { width: percent(amount, whole) } })),
  );

export const empty = (...message) => h("p.empty", message);
