// The live page, drawn once a second from `State` in live/state.py.

const PHASES = {
  starting: ["Starting", ""],
  joining: ["Joining the group", "warning"],
  restoring: ["Restoring", "warning"],
  scoring: ["Live", "good"],
  disconnected: ["Waiting to reconnect", "critical"],
  finished: ["Finished", ""],
};

const main = document.querySelector("main");
const slots = Object.fromEntries(
  ["tiles", "throughput", "lag", "keys", "partitions"].map((name) => [name, html("div")]),
);
const openIncidents = new AlertList({
  titles: ["Severity", "What happened", "Flagged", "Score"],
  whenEmpty: "None in the partitions that this worker is scoring.",
  identify: (alert) => alert.incident,
});
const recentAlerts = new AlertList({
  titles: ["Severity", "When", "What happened", "Kind", "Score", "Status"],
  whenEmpty: "No alert since this worker started.",
  identify: (alert) => alert.id,
});

const sum = (partitions, name) => partitions.reduce((total, partition) => total + (partition[name] ?? 0), 0);
const known = (value, format) => (value === null ? "–" : format(value));
const mebibytes = (bytes) => `${tenths(bytes / 2 ** 20)} MiB`;
const announce = (...parts) => document.getElementById("state").replaceChildren(...parts);

function coverage({ partitions, topic_partitions }) {
  if (!partitions.length) return "This worker holds no partition";
  if (partitions.length === topic_partitions)
    return `Covers the whole topic: ${counted(topic_partitions, "partition")}`;
  const numbers = partitions.map((partition) => partition.number).join(", ");
  return `Covers partition${partitions.length > 1 ? "s" : ""} ${numbers} of ${topic_partitions}`;
}

function tiles({ phase, history, partitions, totals, open_incidents }) {
  const { records = 0, rejected = 0, flagged = 0, alerts = 0 } = totals;
  const latest = phase === "finished" ? [] : history.slice(-3);
  const pace = sum(latest, "records_per_second") / (latest.length || 1);
  const warm = partitions.filter((partition) => partition.warm_up === 1).length;
  const warmUp = warm === partitions.length ? "Done" : percent(sum(partitions, "warm_up") / partitions.length);
  const gravest = SEVERITIES.findLast((severity) => open_incidents.some((alert) => alert.severity === severity));
  const total = (name) =>
    partitions.some((partition) => partition[name] !== null) ? whole(sum(partitions, name)) : "–";
  return html(
    "div",
    { class: "tiles" },
    tile(
      "Records a second",
      (pace > 0 && pace < 10 ? tenths : whole)(pace),
      `${whole(records)} scored, ${whole(rejected)} rejected`,
    ),
    tile("Lag", total("lag"), "records still to be read"),
    tile("Warm-up", partitions.length ? warmUp : "–", `${warm} of ${counted(partitions.length, "partition")} warm`),
    tile("Open incidents", total("open_incidents"), `among ${counted(sum(partitions, "key_count"), "key")}`, gravest),
    tile("Alerts", whole(alerts), `from ${counted(flagged, "flagged record")}`),
  );
}

function trend({ history, time }, measure, name, tone) {
  const samples = history.filter((sample) => sample[measure] !== null);
  const [x, values] = ["time", measure].map((member) => samples.map((sample) => sample[member]));
  return chart({
    name,
    height: 120,
    across: [times, [Math.min(history[0]?.time ?? time, time - 10), time]],
    up: [counts, [0, 1.15 * Math.max(...values, 10)]],
    layers: [
      area(
        x,
        values.map(() => 0),
        values,
        tone,
      ),
      line(x, values, tone),
    ],
    readout: [x, (index) => `${moment(x[index]).slice(11)} · ${whole(values[index])}`],
  });
}

function noisiestKeys({ noisiest_keys: keys }) {
  const layout = [
    ["Key", ([key]) => key, "name"],
    ["Flagged", ([, flagged]) => [meter(flagged / keys[0][1]), whole(flagged)], "tight"],
  ];
  return keys.length ? table(layout, keys) : empty("No key has raised an alert.");
}

function partitionsTable({ partitions, time }) {
  const stage = ({ warm_up }) => {
    if (warm_up === null) return pill("restoring", "warning");
    return warm_up < 1 ? pill(`warming up, ${percent(warm_up)}`) : pill("scoring", "good");
  };
  const layout = [
    ["Partition", (held) => held.number, "name"],
    ["State", stage],
    ["Lag", (held) => known(held.lag, whole)],
    ["Keys", (held) => known(held.key_count, whole)],
    ["Open incidents", (held) => known(held.open_incidents, whole)],
    ["Memory", (held) => known(held.memory_bytes, mebibytes)],
    ["Last snapshot", (held) => known(held.snapshot_taken, (taken) => `${whole(Math.max(time - taken, 0))} s ago`)],
  ];
  return partitions.length ? table(layout, partitions) : empty("This worker holds no partition.");
}

function draw(state) {
  heading(state.topic);
  announce(muted(coverage(state)), pill(...(state.stalled ? ["Stalled", "critical"] : PHASES[state.phase])));
  openIncidents.show(state.open_incidents);
  recentAlerts.show(state.recent_alerts);
  slots.tiles.replaceChildren(tiles(state));
  slots.keys.replaceChildren(noisiestKeys(state));
  slots.partitions.replaceChildren(partitionsTable(state));
  // A chart holds still while it is being read.
  const redraw = (slot, ...trendOf) => slot.matches(":hover") || slot.replaceChildren(trend(state, ...trendOf));
  redraw(slots.throughput, "records_per_second", "Throughput", "");
  redraw(slots.lag, "lag", "Lag", "grey");
}

async function refresh() {
  const state = await fetch(new URL("state.json", location.href), { signal: AbortSignal.timeout(5000) })
    .then((response) => response.json())
    .catch(() => null);
  setTimeout(refresh, 1000);
  main.classList.toggle("stale", !state || state.stalled);
  if (state) draw(state);
  else announce(muted("These figures are out of date"), pill("The worker does not answer", "critical"));
}

main.append(
  slots.tiles,
  columns(
    "even",
    card("Throughput", "Records a second. Times are UTC.", slots.throughput),
    card("Lag", "Records still to be read: the most in each second.", slots.lag),
  ),
  columns(
    "aside",
    card("Open incidents", "The strongest first. Open one to see its reasons.", openIncidents.element),
    card("Noisiest keys", "In the open incidents and the last 1,000 alerts.", slots.keys),
  ),
  card("Recent alerts", "The newest first.", recentAlerts.element),
  card("Partitions", "Other workers of the group show theirs.", slots.partitions),
);
refresh();
