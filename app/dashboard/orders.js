// The buttons of the chosen service, its pin, and what rouse has refused.

import { order } from "./api.js";
import { byId, setText } from "./dom.js";
import { moment } from "./format.js";

const readingTimeMs = 4000;
const withoutObstacleMs = 15_000;
// A pin of `never` is kept as a distant date.
const beyondAnyPinMs = 20 * 365 * 86_400_000;

let shown; // The status whose name stands beside the buttons.
const draining = new Set(); // The names of those whose sleep has not been answered yet.
const refusals = new Map(); // By name, since a drain can fail after another service was chosen.

// A refusal gets the time to be read. That of a sleep then stays for as long as its obstacle does.
function hasPassed(refusal, { state, sleep_obstacle: phrase }) {
  const obstacle = refusal.ofSleep ? phrase?.replace(/ \(.*|[\d.:]+|s$/g, "") : undefined; // Without its figures.
  refusal.shownAt ??= performance.now();
  const shownMs = performance.now() - refusal.shownAt;
  if (shownMs < readingTimeMs) {
    refusal.obstacle = obstacle ?? refusal.obstacle;
    return refusal.obstacle !== undefined && obstacle === undefined && state === "asleep";
  }
  return refusal.obstacle === undefined ? shownMs > withoutObstacleMs : obstacle !== refusal.obstacle;
}

// `status` must be newer than the refusal.
export function reviewRefusal(status) {
  if (refusals.has(status.name) && hasPassed(refusals.get(status.name), status)) {
    refusals.delete(status.name);
  }
}

function showPin(until) {
  byId("pinned").hidden = until === null;
  if (until !== null) {
    const endless = new Date(until) - Date.now() > beyondAnyPinMs;
    setText(byId("pinned-until"), `Pinned awake until ${endless ? "it is put to sleep" : moment(until)}`);
  }
}

export function showOrders(status) {
  shown = status;
  const { name, members, environment, shadowed } = status;
  byId("orders").hidden = !status.scaled || shadowed;
  showPin(shadowed ? null : status.pinned_until);
  // Members sleep only together.
  byId("sleep").hidden = !members && environment !== null;
  byId("sleep").ariaDisabled = String(draining.has(name));
  setText(byId("sleep"), draining.has(name) ? "Draining…" : "Sleep");
  for (const id of ["wake", "sleep", "force", "unpin"]) {
    byId(id).ariaLabel = `${byId(id).textContent}: ${name}`;
  }
  const refusal = shadowed ? undefined : refusals.get(name);
  byId("refusal").hidden = !refusal;
  byId("force").hidden = !refusal?.needsForce;
  setText(byId("reason"), refusal?.text ?? "");
}

export function resetOrders() {
  shown = undefined;
  byId("pin").value = "";
}

export const forgetRefusals = () => refusals.clear();

async function give(action) {
  const { name } = shown;
  const sleeps = action.startsWith("sleep");
  if (sleeps && draining.has(name)) {
    return;
  }
  refusals.delete(name);
  if (sleeps) {
    draining.add(name);
  }
  showOrders(shown);
  try {
    await order(name, action);
  } catch ({ status, message, needsForce }) {
    refusals.set(name, { text: message, needsForce, ofSleep: sleeps && status === 409 });
  }
  if (sleeps) {
    draining.delete(name);
  }
  document.dispatchEvent(new Event("order"));
  if (shown) {
    showOrders(shown);
  }
}

byId("wake").addEventListener("click", () => {
  // "Until idle" takes the place of a pin, as any other choice does.
  const pin = byId("pin").value || (shown.pinned_until && "0");
  give(pin ? `wake?for=${pin}` : "wake");
});
byId("sleep").addEventListener("click", () => give("sleep"));

// Each of these two buttons goes away, and would take the focus with it.
for (const [id, action] of [["unpin", "wake?for=0"], ["force", "sleep?force=true"]]) {
  byId(id).addEventListener("click", () => {
    byId("name").focus({ preventScroll: true });
    give(action);
  });
}
