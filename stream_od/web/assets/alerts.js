// A sortable list of alerts, each of which opens to its reasons.

const SEVERITIES = ["info", "warning", "critical"];
const ROWS_AT_ONCE = 12;

function usualOf(usual) {
  if (Array.isArray(usual)) return usual.map(shown).join(", ");
  if (!usual) return "";
  if (usual.low === null) return `at most ${shown(usual.high)}`;
  return usual.high === null ? `at least ${shown(usual.low)}` : `${shown(usual.low)} to ${shown(usual.high)}`;
}

function expectationOf({ expected, given = {} }) {
  const grounds = Object.entries(given).map(([field, value]) => `${field} ${shown(value)}`);
  return expected === undefined ? "" : [shown(expected), ...grounds].join(", given ");
}

function reasonsOf({ reasons, source, keys }) {
  const unit = (reason, text) => (text && reason.field === "time" && reason.detector === "rhythm" ? `${text} s` : text);
  const layout = [
    ["Field", (reason) => reason.field, "name"],
    ["Value", (reason) => html("b", {}, unit(reason, shown(reason.value)))],
    ["Usual", (reason) => unit(reason, usualOf(reason.usual))],
    ["Expected", (reason) => unit(reason, expectationOf(reason))],
    ["Share", (reason) => [meter(reason.share), percent(reason.share)], "tight"],
  ].filter(([, cell]) => reasons.some(cell));
  const place = source.topic === null ? "Record" : `${source.topic}[${source.partition}], offset`;
  return html(
    "div",
    {},
    reasons.length > 0 && table(layout, reasons),
    html("p", { class: "note" }, `${place} ${source.offset}`, keys && ` · Keys: ${keys.join(", ")}`),
  );
}

const outcomeOf = (alert) => alert.resolution ?? alert.status;
const timeOf = (alert) => (alert.time ? moment(Date.parse(alert.time) / 1000) : `record ${whole(alert.source.offset)}`);

// For each column: its class, what it sorts by, and its cell.
const ALERT_COLUMNS = {
  Severity: ["tight", (alert) => SEVERITIES.indexOf(alert.severity), (alert) => pill(alert.severity, alert.severity)],
  Status: ["tight", outcomeOf, (alert) => pill(outcomeOf(alert), alert.resolution === "recovered" ? "good" : "")],
  When: ["tight muted", (alert) => Date.parse(alert.time) || alert.source.offset, timeOf],
  "What happened": ["summary", (alert) => alert.summary, (alert) => alert.summary],
  Kind: ["tight muted", (alert) => alert.kind, (alert) => alert.kind],
  Flagged: ["figure", (alert) => alert.count, (alert) => whole(alert.count)],
  Score: ["figure", (alert) => alert.score, (alert) => tenths(alert.score)],
};

// It keeps its order and its open rows when it is given new alerts.
class AlertList {
  element = html("div", { class: "scroll" });
  #alerts = [];
  #opened = new Set();
  #rows = ROWS_AT_ONCE;
  #direction = -1;

  constructor({ titles, sortBy, whenEmpty, identify, illustrate = () => null }) {
    Object.assign(this, { titles, sortBy, whenEmpty, identify, illustrate });
  }

  show(alerts) {
    if (this.element.firstChild && JSON.stringify(alerts) === JSON.stringify(this.#alerts)) return;
    this.#alerts = alerts;
    this.#draw();
  }

  reveal(alert) {
    const index = this.#sorted().indexOf(alert);
    this.#opened.add(this.identify(alert));
    this.#rows = Math.max(this.#rows, index + 1);
    this.#draw();
    this.element.querySelectorAll("tr.alert")[index].scrollIntoView({ block: "center" });
  }

  #sorted() {
    if (!this.sortBy) return this.#alerts;
    const rank = ALERT_COLUMNS[this.sortBy][1];
    return this.#alerts.toSorted((a, b) => this.#direction * ((rank(a) > rank(b)) - (rank(a) < rank(b))));
  }

  #draw() {
    if (!this.#alerts.length) return this.element.replaceChildren(empty(this.whenEmpty));
    const head = html(
      "thead",
      {},
      html(
        "tr",
        {},
        this.titles.map((title) => this.#header(title)),
      ),
    );
    const body = html(
      "tbody",
      {},
      this.#sorted()
        .slice(0, this.#rows)
        .flatMap((alert) => this.#row(alert)),
    );
    this.element.replaceChildren(html("table", { class: "alerts" }, head, body));
    const hidden = this.#alerts.length - this.#rows;
    const onclick = () => {
      this.#rows = Infinity;
      this.#draw();
    };
    if (hidden > 0) this.element.append(html("button", { class: "more", onclick }, `Show ${whole(hidden)} more`));
  }

  #header(title) {
    const order = title !== this.sortBy ? "none" : this.#direction > 0 ? "ascending" : "descending";
    const onclick = () => {
      [this.sortBy, this.#direction] = [title, order === "descending" ? 1 : -1];
      this.#draw();
      this.element.querySelectorAll("th button")[this.titles.indexOf(title)].focus();
    };
    return html("th", { class: ALERT_COLUMNS[title][0], "aria-sort": order }, html("button", { onclick }, title));
  }

  #row(alert) {
    const id = this.identify(alert);
    const cells = this.titles.map((title) =>
      html("td", { class: ALERT_COLUMNS[title][0] }, ALERT_COLUMNS[title][2](alert)),
    );
    const [row, details] = [html("tr", { class: "alert", tabindex: 0 }, cells), html("tr", { class: "details" })];
    const contents = () =>
      html("td", { colspan: cells.length }, html("div", {}, reasonsOf(alert), this.illustrate(alert)));
    const unfold = () => {
      row.ariaExpanded = this.#opened.has(id);
      details.replaceChildren(...(this.#opened.has(id) ? [contents()] : []));
    };
    row.onclick = () => {
      if (!this.#opened.delete(id)) this.#opened.add(id);
      unfold();
    };
    row.onkeydown = (event) => event.key === "Enter" && row.click();
    unfold();
    return [row, details];
  }
}
