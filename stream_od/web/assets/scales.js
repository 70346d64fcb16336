// A scale bends values onto a straight line, and chooses and labels the ticks between two of them.

const MINUTE = 60,
  HOUR = 3600,
  DAY = 86400;
const TIME_STEPS = [
  ...[1, 5, 15, 30].flatMap((count) => [count, count * MINUTE]),
  ...[1, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14, 30, 91, 182].map((count) => count * DAY),
].sort((a, b) => a - b);

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

function multiples(step, low, high) {
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, index) => (first + index) * step);
}

const tickNumber = formatter({ maximumSignificantDigits: 8 });
const tickCompact = formatter({ notation: "compact", maximumSignificantDigits: 5 });

function tickLabel(value) {
  const size = Math.abs(value);
  if (size >= 1e15 || (size && size < 1e-4)) return value.toExponential(1);
  return size >= 1e4 ? tickCompact(value) : tickNumber(value + 0);
}

const linear = {
  bend: (value) => value,
  ticks: (low, high, room) => multiples(roundStep((high - low) / room), low, high),
  label: tickLabel,
};

const counts = { ...linear, ticks: (...range) => linear.ticks(...range).filter(Number.isInteger) };
const shares = { ...linear, label: percent };

const logarithmic = {
  bend: Math.log10,
  ticks(low, high, room) {
    const [least, most] = [low, high].map(Math.log10);
    return multiples(Math.ceil((most - least) / room), least, most).map((power) => 10 ** power);
  },
  label: tickLabel,
};

// Keeps the threshold in sight beside a score of hundreds.
const scores = {
  bend: (value) => Math.asinh(value / 4),
  ticks: (low, high) => [0, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 1e4].filter((tick) => tick >= low && tick <= high),
  label: tickLabel,
};

const times = {
  ...linear,
  ticks(low, high, room) {
    const least = (high - low) / room;
    return multiples(TIME_STEPS.find((step) => step >= least) ?? 365 * DAY * Math.ceil(least / 365 / DAY), low, high);
  },
  label(value, ticks) {
    if (value % DAY === 0) return moment(value).slice(0, 10);
    return moment(value).slice(11, ticks.some((tick) => tick % MINUTE) ? 19 : 16);
  },
};

// From the least to the greatest of some values, with a margin.
function around(values, margin = 0.08) {
  const known = values.filter(Number.isFinite).map((value) => clamp(value, -1e300, 1e300)); // or their span overflows
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const room = margin * (high - low) || Math.abs(high) / 10 || 1;
  return [low - room, high + room];
}
