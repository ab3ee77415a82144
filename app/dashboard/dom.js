// Text only ever enters the page as a text node. The Content-Security-Policy forbids innerHTML.

export const byId = (id) => document.getElementById(id);

const isGiven = (value) => value !== null && value !== undefined && value !== false;

// An attribute or a child that is null or false is left out.
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (isGiven(value)) {
      node.setAttribute(name, value);
    }
  }
  node.append(...children.filter(isGiven));
  return node;
}

export const html = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function update(node, model) {
  if (node.nodeName !== model.nodeName) {
    node.replaceWith(model);
  } else if (node instanceof Text) {
    node.data = model.data;
  } else {
    for (const name of node.getAttributeNames().filter((name) => !model.hasAttribute(name))) {
      node.removeAttribute(name);
    }
    for (const { name, value } of model.attributes) {
      node.setAttribute(name, value);
    }
    setChildren(node, [...model.childNodes]);
  }
}

// Changes only what differs, so that a refresh takes away no focus, click or selected text.
export function setChildren(node, children) {
  const present = [...node.childNodes];
  const wanted = children.filter(isGiven).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((child, place) => {
    if (place >= present.length) {
      node.append(child);
    } else if (!child.isEqualNode(present[place])) {
      update(present[place], child);
    }
  });
  for (const surplus of present.slice(wanted.length)) {
    surplus.remove();
  }
}

export const setText = (node, text) => setChildren(node, [text]);

export const badge = (state) => html("span", { class: "state", "data-state": state }, state);
export const faint = (...children) => html("span", { class: "faint" }, ...children);
export const figure = ([amount, label]) => html("span", {}, html("b", {}, amount), ` ${label}`);
