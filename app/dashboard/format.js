// Numbers, times and spans of time, for people.

const threeDigits = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
  notation: "compact",
});

export const amount = (value) => threeDigits.format(Math.round(value * 100) / 100);
export const count = (value) => value.toLocaleString("en");
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const sum = (items, valueOf) => items.reduce((total, item) => total + valueOf(item), 0);

const toTheMinute = new Intl.DateTimeFormat([], { timeStyle: "short" });
const toTheSecond = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const monthAndDay = new Intl.DateTimeFormat([], { month: "short", day: "numeric" });

export const minuteOf = (time) => toTheMinute.format(new Date(time));

// With the day, unless that is today.
export function moment(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return today ? toTheSecond.format(date) : `${monthAndDay.format(date)}, ${toTheMinute.format(date)}`;
}

const spans = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];

// As `why` has them: "250 ms", "1.4 s", "4 min 48 s".
export function duration(seconds) {
  if (seconds < 1) {
    return `${Math.floor(seconds * 1000)} ms`;
  }
  if (seconds < 60) {
    return `${seconds < 10 ? Math.floor(seconds * 10) / 10 : Math.floor(seconds)} s`;
  }
  const place = spans.findIndex(([length]) => seconds >= length);
  const [[length, name], [smaller, smallerName]] = spans.slice(place);
  const rest = Math.floor((seconds % length) / smaller);
  return `${Math.floor(seconds / length)} ${name}${rest > 0 ? ` ${rest} ${smallerName}` : ""}`;
}

// What a resource is counted in, and how much of it that is.
function unitOf(resource) {
  if (/^(memory|ephemeral-storage|hugepages-.*)$/.test(resource)) {
    return [resource === "memory" ? "GiB" : `${resource} GiB`, 2 ** 30];
  }
  const names = new Map([["backends", "backend"], ["cpu", "core"], ["nvidia.com/gpu", "GPU"]]);
  return [names.get(resource) ?? resource, 1];
}

function resourceFigure(resource, total) {
  const [unit, size] = unitOf(resource);
  const minutes = total / size / 60;
  return minutes < 60 ? [amount(minutes), `${unit}-min`] : [amount(minutes / 60), `${unit}-hours`];
}

// What the services have saved together, as figures.
export function savings(services) {
  const totals = new Map();
  for (const service of services) {
    for (const [resource, seconds] of Object.entries(service.saved)) {
      totals.set(resource, (totals.get(resource) ?? 0) + seconds);
    }
  }
  if (totals.size === 0) {
    totals.set("backends", 0);
  }
  return [...totals.keys()].sort().map((resource) => resourceFigure(resource, totals.get(resource)));
}
