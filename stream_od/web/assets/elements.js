// Elements, and numbers and times as text. A string given as a child is always a text node.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const whole = formatter({ maximumFractionDigits: 0 });
const tenths = formatter({ minimumFractionDigits: 1, maximumFractionDigits: 1 });
const brief = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const percent = formatter({ style: "percent", maximumSignificantDigits: 2 });
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const moment = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19).replace("T", " ");
const shown = (value) => String(typeof value === "number" && value % 1 ? +value.toPrecision(6) : (value ?? "missing"));

function heading(title) {
  document.title = `${title} · stream-od`;
  document.querySelector("h1").replaceChildren(title);
}

const pill = (text, tone = "") => html("span", { class: `pill ${tone}` }, text);
const muted = (text) => html("span", { class: "muted" }, text);
const empty = (text) => html("p", { class: "empty" }, text);
const columns = (layout, ...cards) => html("div", { class: `columns ${layout}` }, ...cards);
const meter = (share) => html("span", { class: "meter" }, html("i", { style: { width: `${100 * share}%` } }));

const tile = (label, figure, note, tone = "") =>
  html("div", { class: `tile ${tone}` }, muted(label), html("b", {}, figure), html("small", {}, note));

const card = (title, note, ...body) =>
  html("section", { class: "card" }, html("h2", {}, title), note && html("p", { class: "note" }, note), ...body);

const legend = (entries) =>
  html(
    "div",
    { class: "legend" },
    Object.entries(entries).map(([tone, text]) => html("span", { class: tone }, text)),
  );

// `layout` holds a [title, cell of a row, class] for each column.
function table(layout, rows) {
  const cells = (tag, content) => layout.map((column) => html(tag, { class: column[2] ?? "" }, content(column)));
  const head = html(
    "tr",
    {},
    cells("th", ([title]) => title),
  );
  const body = rows.map((row) =>
    html(
      "tr",
      {},
      cells("td", ([, cell]) => cell(row)),
    ),
  );
  return html("div", { class: "scroll" }, html("table", {}, html("thead", {}, head), html("tbody", {}, body)));
}
