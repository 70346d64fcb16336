// Charts in SVG. A layer is a function from the two projections, x and y, to what it draws.

const MARGIN = { left: 52, right: 14, top: 10, bottom: 24 };
const POOL_PIXELS = 3;

function projection(scale, [low, high], from, to) {
  const [start, length] = [scale.bend(low), scale.bend(high) - scale.bend(low) || 1];
  const project = (value) => +(from + clamp((scale.bend(value) - start) / length, -1e4, 1e4) * (to - from)).toFixed(1);
  const ticks = (room) => (high > low ? scale.ticks(low, high, room) : [low]);
  return Object.assign(project, {
    from,
    to,
    ticks,
    valueAt: (pixel) => start + ((pixel - from) / (to - from)) * length,
  });
}

const points = (xs, ys, x, y) => xs.map((value, index) => `${x(value)},${y(ys[index])}`);

const line =
  (xs, ys, tone = "") =>
  (x, y) =>
    svg("polyline", { class: `line ${tone}`, points: points(xs, ys, x, y) });

const area =
  (xs, lows, highs, tone = "") =>
  (x, y) =>
    svg("polygon", {
      class: `area ${tone}`,
      points: [...points(xs, highs, x, y), ...points(xs, lows, x, y).reverse()],
    });

// Where points crowd, each few pixels show the extremes of theirs.
const pooled = (series, draw) => (x, y) => {
  const pools = [...Map.groupBy(series.x.keys(), (index) => Math.floor(x(series.x[index]) / POOL_PIXELS)).values()];
  const extremes = (extreme, values) => pools.map((pool) => extreme(...pool.map((index) => values[index])));
  const middles = pools.map((pool) => series.x[pool[pool.length >> 1]]);
  const layers = draw(middles, extremes(Math.min, series.low), extremes(Math.max, series.high));
  return svg(
    "g",
    {},
    layers.map((layer) => layer(x, y)),
  );
};

const band = (low, high, ends) => (x, y) => {
  const [left, right] = ends?.map(x) ?? [x.from, x.to];
  const [top, bottom] = [high === null ? y.to : y(high), low === null ? y.from : y(low)];
  return svg("rect", { class: "band", x: left, width: right - left, y: top, height: Math.max(bottom - top, 1) });
};

const stretch = (start, end, tone) => (x, y) =>
  svg("rect", { class: `stretch ${tone}`, x: x(start), width: x(end) - x(start), y: y.to, height: y.from - y.to });

const level = (value) => (x, y) => svg("path", { class: "limit", d: `M${x.from},${y(value)}H${x.to}` });
const upright = (value) => (x, y) => svg("path", { class: "limit", d: `M${x(value)},${y.from}V${y.to}` });

const dot =
  (across, up, tone, title, attributes = {}) =>
  (x, y) =>
    svg("circle", { class: `dot ${tone}`, cx: x(across), cy: y(up), r: 4.5, ...attributes }, svg("title", {}, title));

function axes(x, y, scaleX, scaleY) {
  const [across, up] = [x.ticks(Math.max((x.to - x.from) / 90, 2)), y.ticks((y.from - y.to) / 22)];
  return svg(
    "g",
    { class: "axes" },
    up.map((tick) => svg("path", { d: `M${x.from},${y(tick)}H${x.to}` })),
    up.map((tick) => svg("text", { class: "up", x: x.from - 8, y: y(tick) + 4 }, scaleY.label(tick, up))),
    across.map((tick) => svg("text", { x: x(tick), y: y.from + 18 }, scaleX.label(tick, across))),
  );
}

// `across` and `up` are each a [scale, range]. `readout` is [ascending x values, the text for an index].
function chart({ name, height, across: [scaleX, wholeRange], up: [scaleY, rangeY], layers, readout, zooms }) {
  const picture = svg("svg", { role: "img", "aria-label": name, height });
  const [cursor, tip] = [html("div", { class: "cursor" }), html("div", { class: "tip" })];
  const frame = html("div", { class: "chart" }, picture, cursor, readout && tip);
  let rangeX = wholeRange,
    dragStart = null,
    x;

  function draw() {
    const width = frame.clientWidth;
    if (!width) return;
    x = projection(scaleX, rangeX, MARGIN.left, width - MARGIN.right);
    const y = projection(scaleY, rangeY, height - MARGIN.bottom, MARGIN.top);
    const box = { x: x.from - 5, y: 0, width: x.to - x.from + 10, height: y.from + 5 };
    const plot = svg(
      "svg",
      { ...box, viewBox: Object.values(box).join(" ") },
      layers.map((layer) => layer(x, y)),
    );
    picture.replaceChildren(axes(x, y, scaleX, scaleY), plot);
  }

  const pixelOf = (event) => clamp(event.clientX - frame.getBoundingClientRect().left, x.from, x.to);

  function follow(event) {
    const pixel = pixelOf(event),
      start = dragStart ?? pixel;
    Object.assign(cursor.style, { left: `${Math.min(start, pixel)}px`, width: `${Math.abs(pixel - start) + 1}px` });
    if (!readout?.[0].length) return;
    const distances = readout[0].map((value) => Math.abs(x(value) - pixel));
    tip.replaceChildren(readout[1](distances.indexOf(Math.min(...distances))));
    tip.style.left = `${clamp(pixel + 10, 0, frame.clientWidth - tip.offsetWidth)}px`;
  }

  function zoom(range) {
    rangeX = range;
    draw();
  }

  fill(frame, { onpointermove: follow, onpointerleave: () => (dragStart = null) }, []);
  if (zooms) {
    frame.onpointerdown = (event) => (dragStart = pixelOf(event));
    frame.ondblclick = () => zoom(wholeRange);
    frame.onpointerup = (event) => {
      const ends = [dragStart ?? pixelOf(event), pixelOf(event)].sort((a, b) => a - b);
      if (ends[1] - ends[0] > 8) zoom(ends.map(x.valueAt));
      dragStart = null;
    };
  }
  new ResizeObserver(draw).observe(frame);
  return frame;
}
