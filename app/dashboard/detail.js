// The chosen service, and its buttons.

import { getService, order } from "./api.js";
import { byId, html, setChildren, setFigures, setState, setText } from "./dom.js";
import { duration, savings } from "./format.js";
import { samplesOf } from "./history.js";
import { drawPlot } from "./plot.js";

let shown = null;
const draining = new Set(); // The names of those whose sleep has not been answered yet.

function wakeItem(wake, longest) {
  const phases = Object.entries(wake.phases).map(([phase, seconds]) => {
    const part = html("span", { class: phase, title: `${phase} ${duration(seconds)}` });
    part.style.width = `${(100 * seconds) / longest}%`;
    return part;
  });
  const began = new Date(wake.time);
  const today = began.toDateString() === new Date().toDateString();
  const failed = wake.result !== "ready";
  return html(
    "li",
    {},
    html("time", { class: "faint", datetime: wake.time }, today ? began.toLocaleTimeString() : began.toLocaleString()),
    html("div", { class: "bar", role: "img", "aria-label": phases.map(({ title }) => title).join(", ") }, ...phases),
    html(
      "span",
      { class: "number", ...(failed && { "data-state": "failing" }) },
      `${failed ? `${wake.result} after ` : ""}${duration(wake.seconds)}`,
    ),
  );
}

function backendItem(backend) {
  const facts = [
    `${backend.in_flight} in flight`,
    backend.busy && `busy: ${backend.busy_reading}`,
    backend.draining && "draining",
    backend.dozing && "dozing",
  ];
  return html("li", {}, `${backend.address} `, html("span", { class: "faint" }, facts.filter(Boolean).join(", ")));
}

const orNone = (items, words) => (items.length > 0 ? items : [html("li", { class: "faint" }, words)]);

function drawWakes(wakes) {
  const longest = Math.max(...wakes.map(({ seconds }) => seconds));
  const items = wakes.map((wake) => wakeItem(wake, longest)).reverse();
  setChildren(byId("wakes"), orNone(items, "None since rouse started."));
}

// The list has only each service's last wake.
async function loadWakes({ name }) {
  const service = await getService(name).catch(() => null); // The list's refresh reports trouble.
  if (service && shown?.name === name) {
    drawWakes(service.recent_wakes);
  }
}

function showSleepButton() {
  const waiting = draining.has(shown?.name);
  byId("sleep").ariaDisabled = String(waiting);
  setText(byId("sleep"), waiting ? "Draining…" : "Sleep");
}

export function showDetail(service) {
  const another = service?.name !== shown?.name;
  shown = service;
  byId("detail").hidden = !service;
  if (!service) {
    return;
  }
  if (another) {
    byId("refusal").hidden = true;
    drawWakes(service.last_wake ? [service.last_wake] : []);
  }
  if (service.last_wake) {
    loadWakes(service);
  }
  setText(byId("name"), service.name);
  setState(byId("state"), service.state);
  setText(byId("why"), service.why);
  byId("orders").hidden = !service.scaled;
  showSleepButton();
  const output = (service.state === "failing" && service.last_failure?.output) || "";
  byId("output").hidden = output === "";
  setText(byId("output"), output);
  drawPlot(byId("plot"), samplesOf(service.name));
  setFigures(byId("saved"), savings([service]));
  setChildren(byId("backends"), orNone(service.backends.map(backendItem), "None is ready."));
}

async function give(name, action) {
  byId("refusal").hidden = true;
  try {
    await order(name, action);
  } catch (error) {
    setText(byId("reason"), `${name}: ${error.message}`);
    byId("force").hidden = !error.needsForce || shown?.name !== name;
    byId("refusal").hidden = false;
  }
  document.dispatchEvent(new Event("order"));
}

async function putToSleep(query) {
  const { name } = shown;
  if (!draining.has(name)) {
    draining.add(name);
    showSleepButton();
    await give(name, `sleep${query}`);
    draining.delete(name);
    showSleepButton();
  }
}

byId("wake").addEventListener("click", () => {
  const pin = byId("pin").value;
  give(shown.name, pin ? `wake?for=${pin}` : "wake");
});
byId("sleep").addEventListener("click", () => putToSleep(""));
byId("force").addEventListener("click", () => putToSleep("?force=true"));
