/* Building and updating elements. Strings only ever become text nodes and attribute values. */

const byId = id => document.getElementById(id);

/* Children may be nested lists. A child or an attribute that is false or undefined is left out. */
function element(tag, attributes, ...children) {
  const space = ["svg", "g", "path"].includes(tag) ? "2000/svg" : "1999/xhtml";
  const node = document.createElementNS(`http://www.w3.org/${space}`, tag);
  for (const [name, value] of Object.entries(attributes))
    if (value !== false && value !== undefined) node.setAttribute(name, value);
  for (const child of children.flat(Infinity))
    if (child) node.append(child);
  return node;
}

const div = (name, ...children) => element("div", {class: name}, children);
const small = (...children) => element("small", {}, children);
const bold = (...children) => element("b", {}, children);
const badge = (tone, text) => element("span", {class: `state ${tone}`}, text);

const table = (heads, rows) => div("scroll", element("table", {},
  element("thead", {}, element("tr", {}, heads)),
  element("tbody", {}, rows.map(cells => element("tr", {}, cells)))));

/* A long name wraps at its separators before it wraps anywhere else. */
const breakable = name => name.length < 20 ? name :
  name.split(/(?<=[.:,/])/).map((part, i) => [i > 0 && element("wbr", {}), part]);

/* The daemon's remedies put commands between backticks. */
const prose = text =>
  text.split(/`([^`]*)`/).map((part, i) => i % 2 ? element("code", {}, part) : part);

/* Changes only what differs, so that focus, selection and scrolling outlast a poll. */
function update(parent, nodes) {
  const old = [...parent.childNodes];
  for (const extra of old.slice(nodes.length)) extra.remove();
  nodes.forEach((node, i) => {
    if (!old[i]) parent.append(node);
    else if (old[i].nodeName !== node.nodeName) old[i].replaceWith(node);
    else if (!old[i].isEqualNode(node)) updateNode(old[i], node);
  });
}

function updateNode(old, node) {
  if (node instanceof Text) return old.replaceWith(node);
  for (const name of old.getAttributeNames())
    if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of node.attributes) old.setAttribute(name, value);
  update(old, [...node.childNodes]);
}

const show = (id, ...children) => update(byId(id), [...div("", children).childNodes]);

/* Elements are reused, so one names its action in an attribute and has no listener of its own. */
const actions = {};
const action = (name, ...values) => ({"data-action": JSON.stringify([name, ...values])});

document.addEventListener("click", event => {
  const source = event.target.closest("[data-action]");
  if (!source || event.ctrlKey || event.metaKey) return;
  const [name, ...values] = JSON.parse(source.dataset.action);
  event.preventDefault();
  actions[name](source, ...values);
});
