// The table of services: its pages, its search box, and the keys that move through it.

import { lastWakeFailed } from "./catalog.js";
import { choose, isPlainClick, keyOf, linkTo, narrowScreen } from "./choice.js";
import { badge, byId, faint, html, setChildren, setText } from "./dom.js";
import { count, counted, duration } from "./format.js";
import { trend } from "./plot.js";
import { briefWhy } from "./sentences.js";

// So that a refresh costs the same however many services there are.
const rowsOnAPage = 50;

const body = byId("rows");
const search = byId("search");
const folded = new Set(); // The keys of environments.
let catalog;
let found = []; // The services that match the search.
let rows = []; // The entries of all pages.
let page = 0;
let order = { key: "name", ascending: true };
let chosen; // Its status is newer than the catalog's.

const isFolded = ({ key }) => folded.has(key) && search.value.trim() === "";
const placeOf = (key) => rows.findIndex((entry) => entry.key === key);
const keyOfRow = (element) => keyOf(element.closest("tr").querySelector("a"));
const focusedKey = () => (body.contains(document.activeElement) ? keyOfRow(document.activeElement) : undefined);

function nameCell(entry, isTabStop) {
  const { key, name, members, environment } = entry;
  const prefix = !members && name.startsWith(`${environment}/`) ? `${environment}/` : "";
  const link = { href: linkTo(key), tabindex: isTabStop ? 0 : -1, "aria-current": key === chosen?.key };
  const fold = { class: "fold", tabindex: -1, "aria-label": `Members of ${name}`, "aria-expanded": `${!isFolded(entry)}` };
  return html(
    "td",
    { class: "name" },
    html("a", link, faint(prefix), name.slice(prefix.length)),
    members && html("button", fold, counted(members.length, "member")),
    entry.pinned_until && html("span", { class: "tag" }, "pinned"),
  );
}

function serviceCells(service) {
  const failed = lastWakeFailed(service);
  const wake = service.last_wake ? duration(service.last_wake.seconds) : "–";
  return [
    html("td", { class: "number optional last-wake", "data-state": failed && "failing" }, failed ? "failed" : wake),
    html("td", { class: "number optional" }, service.asleep_seconds >= 1 ? duration(service.asleep_seconds) : "–"),
    html("td", { class: "trend optional" }, trend(service.recent_load)),
  ];
}

function row(entry, isTabStop) {
  const kind = entry.members ? "environment" : catalog.environmentOf(entry) ? "member" : "service";
  return html(
    "tr",
    { class: entry.key === chosen?.key ? `${kind} chosen` : kind },
    nameCell(entry, isTabStop),
    html("td", {}, badge(entry.state)),
    html("td", { class: "number optional" }, `${entry.ready} / ${entry.desired}`),
    ...(entry.members ? [] : serviceCells(entry)),
    html("td", { class: "why faint", title: entry.why }, briefWhy(entry.why)),
  );
}

function drawFrame(first, last) {
  const all = catalog.services.length;
  setText(byId("matches"), `${found.length < all ? `${count(found.length)} of ` : ""}${counted(all, "service")}`);
  byId("no-rows").hidden = rows.length > 0;
  setText(byId("no-rows"), all > 0 ? `Nothing matches “${search.value.trim()}”.` : "rouse has no services yet.");
  byId("pages").hidden = rows.length <= rowsOnAPage;
  setText(byId("page"), `Rows ${count(first + 1)}–${count(last)} of ${count(rows.length)}`);
  byId("previous").ariaDisabled = String(first === 0);
  byId("next").ariaDisabled = String(last === rows.length);
  for (const button of document.querySelectorAll("[data-sort]")) {
    const direction = order.ascending ? "ascending" : "descending";
    button.parentElement.ariaSort = button.dataset.sort === order.key ? direction : null;
  }
}

function turnTo(key) {
  const place = placeOf(key);
  if (place >= 0) {
    page = Math.floor(place / rowsOnAPage);
  }
}

// The focus stays with its service, also if that has moved to another row or page.
function draw(focused = focusedKey()) {
  turnTo(focused);
  page = Math.max(0, Math.min(page, Math.ceil(rows.length / rowsOnAPage) - 1));
  const first = page * rowsOnAPage;
  const entries = rows.slice(first, first + rowsOnAPage).map((entry) => (entry.key === chosen?.key ? chosen : entry));
  // Tab stops at one row only, and the arrows do the rest.
  const withKey = (wanted) => entries.find(({ key }) => key === wanted);
  const tabStop = withKey(focused) ?? withKey(chosen?.key) ?? entries[0];
  setChildren(body, entries.map((entry) => row(entry, entry === tabStop)));
  if (withKey(focused)) {
    body.querySelector("a[tabindex='0']").focus({ preventScroll: true });
  }
  drawFrame(first, first + entries.length);
}

function showPage(number) {
  page = number;
  draw(null);
  body.parentElement.scrollTop = 0;
}

function arrange() {
  found = catalog.search(search.value, order);
  rows = catalog.grouped(found, isFolded);
}

export function showList(latest) {
  catalog = latest;
  arrange();
  draw();
}

// What Enter in the search box chooses.
export function bestMatch() {
  const exact = catalog.find(search.value.trim());
  return exact && placeOf(exact.key) >= 0 ? exact : found[0];
}

export function markChosen(entry) {
  const another = entry?.key !== chosen?.key;
  chosen = entry;
  if (another) {
    turnTo(entry?.key);
  }
  draw();
  if (another) {
    body.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
  }
}

export function focusRow(key) {
  draw(key);
  body.querySelector("tr:focus-within")?.scrollIntoView({ block: "nearest" });
}

export function searchFor(text) {
  search.value = text;
  search.dispatchEvent(new Event("input"));
}

// On a narrow screen, to choose would hide the list.
function moveTo(entry) {
  if (entry) {
    focusRow(entry.key);
    if (!narrowScreen.matches) {
      choose(entry.key);
    }
  }
}

function setFolded(environment, fold) {
  folded[fold ? "add" : "delete"](environment.key);
  arrange();
  focusRow(environment.key);
}

body.addEventListener("click", (event) => {
  if (!isPlainClick(event) || !event.target.closest("tr")) {
    return;
  }
  event.preventDefault();
  const entry = catalog.find(keyOfRow(event.target));
  if (event.target.matches(".fold")) {
    setFolded(entry, !isFolded(entry));
  } else {
    focusRow(entry.key);
    choose(entry.key);
  }
});

body.addEventListener("keydown", (event) => {
  const place = placeOf(focusedKey());
  const environment = place >= 0 && catalog.environmentOf(rows[place]);
  const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, End: Infinity, Home: -Infinity };
  if (event.altKey || event.metaKey || event.ctrlKey) {
    return;
  }
  if (event.key in steps) {
    event.preventDefault();
    moveTo(rows[Math.max(0, Math.min(place + steps[event.key], rows.length - 1))]);
  } else if (environment && (event.key === "ArrowLeft" || event.key === "ArrowRight")) {
    setFolded(environment, event.key === "ArrowLeft");
    moveTo(environment);
  }
});

search.addEventListener("input", () => {
  arrange();
  showPage(0);
  document.dispatchEvent(new Event("filter"));
});

search.addEventListener("keydown", (event) => {
  const best = bestMatch();
  if (event.key === "ArrowDown") {
    event.preventDefault();
    moveTo(rows[0]);
  } else if (event.key === "Enter" && best) {
    event.preventDefault();
    focusRow(best.key);
    choose(best.key);
  }
});

for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => {
    if (byId(id).ariaDisabled === "false") {
      showPage(page + step);
      byId("list").scrollIntoView();
    }
  });
}

for (const button of document.querySelectorAll("[data-sort]")) {
  button.addEventListener("click", () => {
    const key = button.dataset.sort;
    // Figures begin with the highest.
    order = { key, ascending: key === order.key ? !order.ascending : key === "name" || key === "state" };
    arrange();
    showPage(0);
  });
}
