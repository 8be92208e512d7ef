// Builds the page. Strings only ever become text nodes, so users' text cannot become markup.

export const byId = (id) => document.getElementById(id);

// Attributes and children that are null or false are left out.
export function element(tag, attributes, ...children) {
  const present = (value) => value !== null && value !== false;
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (present(value)) node.setAttribute(name, value);
  }
  node.append(...children.filter(present));
  return node;
}

// A name that a user chose. Right-to-left text in it cannot reorder its neighbours.
export const userText = (text) => element("bdi", { class: "clipped", title: text }, text);

export const empty = (...children) => element("p", { class: "empty" }, ...children);

// Gives `parent` these children. Nodes are kept where they can be, and with them the focus, the
// selection and a click that is under way.
export function show(parent, children) {
  const old = [...parent.childNodes];
  children.forEach((child, i) => {
    const fresh = typeof child === "string" ? new Text(child) : child;
    const node = old[i];
    if (!node) {
      parent.append(fresh);
    } else if (node.isEqualNode(fresh)) {
      return;
    } else if (node instanceof Element && node.nodeName === fresh.nodeName) {
      for (const name of node.getAttributeNames()) {
        if (!fresh.hasAttribute(name)) node.removeAttribute(name);
      }
      for (const { name, value } of fresh.attributes) node.setAttribute(name, value);
      show(node, [...fresh.childNodes]);
    } else {
      node.replaceWith(fresh);
    }
  });
  for (const node of old.slice(children.length)) node.remove();
}
