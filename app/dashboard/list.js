// The table of services: search, order, and the choice of one. The choice is the URL's fragment.

import { byId, setState, setText } from "./dom.js";
import { count, duration } from "./format.js";
import { samplesOf } from "./history.js";
import { drawTrend } from "./plot.js";

// So that a refresh costs the same however many services there are.
const rowsAtATime = 50;

export const statesByUrgency = ["failing", "waking", "stopping", "awake", "dozing", "asleep"];

const sortKeys = {
  name: (service) => service.name,
  state: (service) => statesByUrgency.indexOf(service.state),
  load: (service) => samplesOf(service.name).at(-1).load,
  ready: (service) => service.ready,
  wake: (service) => service.last_wake?.seconds ?? -1,
  slept: (service) => service.asleep_seconds,
};

const body = byId("rows");
const search = byId("search");
let services = [];
let rows = new Map();
let limit = rowsAtATime;
let order = { key: "name", ascending: true };

const linkTo = (name) => `#${encodeURIComponent(name)}`;

export const chosenService = () =>
  services.find(({ name }) => ["", linkTo(name), `#${name}`].includes(location.hash));

function matching() {
  const words = search.value.toLowerCase().split(/\s+/);
  const keyOf = sortKeys[order.key];
  const sign = order.ascending ? 1 : -1;
  // They come in order of name, and the sort is stable.
  return services
    .filter(({ name, state }) => words.every((word) => name.toLowerCase().includes(word) || state === word))
    .sort((a, b) => sign * (Number(keyOf(a) > keyOf(b)) - Number(keyOf(a) < keyOf(b))));
}

function newRow(name) {
  const row = byId("row").content.firstElementChild.cloneNode(true);
  Object.assign(row.querySelector("a"), { href: linkTo(name), textContent: name, title: name });
  return row;
}

function describeWake(wake) {
  if (!wake) {
    return "–";
  }
  return wake.result === "ready" ? duration(wake.seconds) : "failed";
}

function fillRow(row, service, chosen) {
  const part = (selector) => row.querySelector(selector);
  row.classList.toggle("chosen", chosen);
  part("a").ariaCurrent = String(chosen);
  part("a").tabIndex = chosen ? 0 : -1;
  part(".why").title = service.why;
  // The sentence begins with the state, which has a column of its own.
  setText(part(".why"), service.why.replace(/^awake: |^failing: /, ""));
  setState(part(".state"), service.state);
  setText(part(".ready-count"), `${service.ready} / ${service.desired}`);
  setText(part(".last-wake"), describeWake(service.last_wake));
  setText(part(".slept"), service.asleep_seconds >= 1 ? duration(service.asleep_seconds) : "–");
  drawTrend(part("svg"), samplesOf(service.name));
}

export function showList(latest = services) {
  services = latest;
  const found = matching();
  const chosen = chosenService();
  const focused = document.activeElement;
  const before = rows;
  rows = new Map();
  found.slice(0, limit).forEach((service, place) => {
    const row = before.get(service.name) ?? newRow(service.name);
    rows.set(service.name, row);
    if (body.children[place] !== row) {
      body.insertBefore(row, body.children[place] ?? null);
    }
    fillRow(row, service, service === chosen);
  });
  while (body.children.length > rows.size) {
    body.lastElementChild.remove();
  }
  // A row that moves loses the focus. Tab stops at one row only, and the arrows do the rest.
  if (body.contains(focused)) {
    focused.focus({ preventScroll: true });
  }
  if (rows.size > 0 && !rows.has(chosen?.name)) {
    body.querySelector("a").tabIndex = 0;
  }

  byId("more").hidden = found.length <= limit;
  const total = `${count(services.length)} service${services.length === 1 ? "" : "s"}`;
  setText(byId("matches"), found.length < services.length ? `${count(found.length)} of ${total}` : total);
  for (const button of document.querySelectorAll("[data-sort]")) {
    const direction = order.ascending ? "ascending" : "descending";
    button.parentElement.ariaSort = button.dataset.sort === order.key ? direction : null;
  }
}

function choose(row) {
  const link = row?.querySelector("a");
  if (link) {
    link.focus();
    location.replace(link.href);
  }
}

body.addEventListener("click", (event) => {
  choose(event.target.closest("tr"));
  // On a narrow screen it is above the list.
  if (byId("detail").getBoundingClientRect().top < 0) {
    byId("detail").scrollIntoView();
  }
});

body.addEventListener("keydown", (event) => {
  const row = event.target.closest("tr");
  const next = { ArrowDown: row.nextElementSibling, ArrowUp: row.previousElementSibling }[event.key];
  if (next !== undefined) {
    event.preventDefault();
    choose(next);
  }
});

search.addEventListener("input", () => {
  limit = rowsAtATime;
  showList();
});

search.addEventListener("keydown", (event) => {
  if (event.key === "Enter" || event.key === "ArrowDown") {
    event.preventDefault();
    choose(body.firstElementChild);
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input")) {
    event.preventDefault();
    search.focus();
    search.select();
  }
});

byId("more").addEventListener("click", () => {
  limit += rowsAtATime;
  showList();
});

for (const button of document.querySelectorAll("[data-sort]")) {
  button.addEventListener("click", () => {
    const key = button.dataset.sort;
    // Figures begin with the highest.
    order = { key, ascending: key === order.key ? !order.ascending : key === "name" || key === "state" };
    showList();
  });
}
