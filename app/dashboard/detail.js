// The chosen service or environment. Its parts ask rouse for themselves.

import { getStatus } from "./api.js";
import { environmentKey } from "./catalog.js";
import { linkTo } from "./choice.js";
import { badge, byId, faint, html, setChildren, setText } from "./dom.js";
import { count, duration, moment, savings } from "./format.js";
import { followHistory } from "./history.js";
import { resetOrders, reviewRefusal, showOrders } from "./orders.js";
import { followOutput, showFailure } from "./output.js";
import { Poll } from "./poll.js";
import { followRoutes } from "./routes.js";
import { briefWhy, describeRequest, shorten } from "./sentences.js";
import { ShortList } from "./short_list.js";

// While an arrow key is held, rouse is not asked about each service that passes by.
const settleMs = 60;
const mostBackends = 20;
// Until rouse has answered about this one alone.
const withoutDetails = { backends: [], pollers: [], unheard: [] };

const memberList = new ShortList(byId("members"), byId("more-members"), 20);
let listed; // The catalog's entry.
let own; // The latest answer about it alone.
let onShown;

const statusPoll = new Poll({
  ask: () => getStatus(listed.name),
  onAnswer(status) {
    own = status;
    reviewRefusal(status);
    draw();
  },
  // The list reports the trouble.
  onError() {
    own &&= { ...own, ...listed };
  },
});

function backendChip(backend) {
  const facts = [
    `${backend.in_flight} in flight`,
    backend.busy && `busy: ${backend.busy_reading}`,
    backend.draining && "draining",
    backend.dozing && "dozing",
  ];
  return html("li", {}, `${backend.address} `, faint(facts.filter(Boolean).join(", ")));
}

function backendChips(backends) {
  const more = backends.length > mostBackends && html("li", {}, faint(`and ${count(backends.length - mostBackends)} more`));
  return html("ul", { class: "chips" }, ...backends.slice(0, mostBackends).map(backendChip), more);
}

const memberItem = ({ key, name, state, why }) =>
  html("li", {}, html("a", { href: linkTo(key) }, name), badge(state), faint(briefWhy(why)));

function requestLine(request, when) {
  const text = describeRequest(request);
  return html("p", { title: text }, shorten(text), faint(` ${when}`));
}

// Each is [label, content]. One without content is left out.
function factsOf(entry) {
  const { members, environment, oldest_request: oldest, last_request: last, pollers, unheard } = entry;
  const pollerLine = ({ request, every_seconds: seconds }) => requestLine(request, `every ${duration(seconds)}`);
  return [
    ["Environment", !members && environment && html("a", { href: linkTo(environmentKey(environment)) }, environment)],
    ["Backends", entry.backends.length > 0 && backendChips(entry.backends)],
    ["Oldest open", oldest && requestLine(oldest, `since ${moment(oldest.time)}`)],
    ["Pollers", pollers.length > 0 && html("div", {}, ...pollers.map(pollerLine))],
    ["Last request", last && requestLine(last, `at ${moment(last.time)}`)],
    ["Saved", entry.scaled && savings(members ?? [entry]).map((figure) => figure.join(" ")).join(" · ")],
    ["Left out", unheard.length > 0 && `The requests of ${unheard.join(", ")}, which did not answer`],
  ].filter(([, content]) => content);
}

function draw() {
  const entry = { ...withoutDetails, ...listed, ...own };
  setText(byId("name"), entry.name);
  setText(byId("state"), entry.state);
  byId("state").dataset.state = entry.state;
  setText(byId("why"), shorten(entry.why));
  byId("why").title = entry.why;
  showOrders(entry);
  showFailure(entry);
  const fact = ([label, content]) => html("div", {}, html("dt", {}, label), html("dd", {}, content));
  setChildren(byId("facts"), factsOf(entry).map(fact));
  byId("members-part").hidden = !entry.members;
  memberList.show(entry.members ?? [], memberItem, "It has none.");
  followOutput(entry.has_output ? entry.name : null, settleMs);
  onShown(entry);
}

export function closeDetail() {
  listed = undefined;
  own = undefined;
  byId("detail").hidden = true;
  statusPoll.stop();
  resetOrders();
  memberList.reset();
  showFailure(null);
  for (const follow of [followHistory, followOutput, followRoutes]) {
    follow(null);
  }
}

// `callback` gets each newer status.
export function showDetail(entry, callback) {
  if (entry.key !== listed?.key) {
    closeDetail();
    byId("detail").hidden = false;
    byId("detail").scrollTop = 0;
    if (!entry.shadowed) {
      statusPoll.start(settleMs);
    }
    if (!entry.members) {
      followHistory(entry.name, settleMs);
      followRoutes(entry.name, settleMs);
    }
  }
  listed = entry;
  onShown = callback;
  draw();
}

document.addEventListener("order", () => statusPoll.hurry());
