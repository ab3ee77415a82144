// Keeps the page up to date, shows why it cannot, and joins the list to the chosen service.

import { getList, hasToken, setToken } from "./api.js";
import { Catalog } from "./catalog.js";
import { choose, chosenKey, isPlainClick, keyOf, narrowScreen } from "./choice.js";
import { closeDetail, showDetail } from "./detail.js";
import { byId, setText } from "./dom.js";
import { moment } from "./format.js";
import { bestMatch, focusRow, markChosen, searchFor, showList } from "./list.js";
import { forgetRefusals } from "./orders.js";
import { Poll } from "./poll.js";
import { showReplicas, showSummary } from "./summary.js";

const main = document.querySelector("main");
const listPoll = new Poll({ ask: getList, onAnswer: show, onError: showTrouble });
let catalog;
let processes = []; // When each replica started.
let lastAnswer = null;
let suggestedKey = ""; // What a wide screen shows until something is chosen.
let shownKey = "";

// The chosen service is read every second, whatever this is.
const listIntervalMs = (services) => Math.max(1000, services.length / 2);

function showChoice() {
  // A refresh keeps the suggestion, so that no other service slips under a button.
  suggestedKey = (catalog.find(suggestedKey) ?? bestMatch())?.key ?? "";
  shownKey = chosenKey() || (narrowScreen.matches ? "" : suggestedKey);
  const entry = catalog.find(shownKey);
  main.classList.toggle("has-choice", shownKey !== "");
  byId("unknown").hidden = shownKey === "" || entry !== undefined;
  setText(byId("unknown-name"), shownKey);
  document.title = chosenKey() && entry ? `${entry.name} · rouse` : "rouse";
  if (entry) {
    showDetail(entry, markChosen);
  } else {
    closeDetail();
    markChosen(undefined);
  }
}

// The focus goes to the row, or to the panel that has taken the list's place.
function followChoice() {
  if (main.hidden) {
    return;
  }
  const left = shownKey;
  showChoice();
  if (narrowScreen.matches && shownKey !== "") {
    scrollTo(0, 0);
    byId(byId("detail").hidden ? "unknown" : "name").focus({ preventScroll: true });
  } else {
    focusRow(catalog.find(shownKey || left)?.key);
  }
}

function showConnection(words, state, trouble = "") {
  setText(byId("connection"), words);
  byId("connection").dataset.state = state;
  setText(byId("trouble"), trouble);
  byId("trouble").hidden = trouble === "";
  document.body.classList.toggle("stale", state !== "awake");
}

function show(list) {
  // What another process has said no longer holds.
  if (!processes.includes(list.replicas[0].started)) {
    forgetRefusals();
    closeDetail();
  }
  processes = list.replicas.map(({ started }) => started);
  lastAnswer = new Date();
  listPoll.intervalMs = listIntervalMs(list.services);
  catalog = new Catalog(list, catalog);
  byId("login").hidden = true;
  main.hidden = false;
  showConnection("Live", "awake");
  showReplicas(list.replicas);
  showSummary(catalog.services);
  showList(catalog);
  showChoice();
}

function askForToken() {
  listPoll.stop();
  closeDetail();
  showReplicas([]);
  showConnection("Locked", "asleep");
  main.hidden = true;
  byId("login").hidden = false;
  byId("wrong-token").hidden = !hasToken();
  byId("token").focus();
}

function showTrouble({ status, message }) {
  if (status === 401) {
    askForToken();
    return;
  }
  processes = []; // Whatever answers next is read afresh.
  listPoll.intervalMs = listIntervalMs([]);
  const age = lastAnswer ? ` This is how things stood at ${moment(lastAnswer)}.` : "";
  showConnection(status === 403 ? "Refused" : "Unreachable", "failing", `${message}. Trying again.${age}`);
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(byId("token").value);
  byId("token").value = "";
  listPoll.start();
});

byId("states").addEventListener("click", (event) => {
  const state = event.target.closest("button")?.dataset.state;
  if (state) {
    searchFor(byId("search").value === state ? "" : state);
  }
});

byId("panel").addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (link && isPlainClick(event)) {
    event.preventDefault();
    choose(keyOf(link));
  }
});

document.addEventListener("keydown", (event) => {
  if (main.hidden || event.target.matches("input") || (event.key !== "/" && event.key !== "Escape")) {
    return;
  }
  event.preventDefault();
  if (narrowScreen.matches) {
    choose("");
  }
  if (event.key === "/") {
    byId("search").focus();
    byId("search").select();
  } else {
    focusRow(catalog.find(shownKey)?.key);
  }
});

document.addEventListener("filter", () => {
  suggestedKey = "";
  showChoice();
});
document.addEventListener("choice", followChoice);
document.addEventListener("order", () => listPoll.hurry());
addEventListener("hashchange", followChoice);
narrowScreen.addEventListener("change", () => main.hidden || showChoice());
listPoll.start();
