// What concerns all services: the totals, the replicas, and a refused reload.

import { statesByUrgency } from "./catalog.js";
import { byId, figure, html, setChildren } from "./dom.js";
import { count, moment, savings, sum } from "./format.js";

export function showSummary(services) {
  const total = (field) => count(sum(services, (service) => service[field]));
  const byState = Map.groupBy(services, ({ state }) => state);
  const stateButton = (state) =>
    html(
      "button",
      { "data-state": state, title: `Search for “${state}”`, hidden: !byState.has(state) && !/^(awake|asleep)$/.test(state) },
      figure([count(byState.get(state)?.length ?? 0), state]),
    );
  setChildren(byId("states"), statesByUrgency.map(stateButton));
  const ready = total("ready");
  const traffic = [[ready, ready === "1" ? "backend" : "backends"], [total("in_flight"), "in flight"], [total("held"), "held"]];
  setChildren(byId("traffic"), traffic.map(figure));
  setChildren(byId("all-saved"), savings(services).map(figure));
}

function refusedReloadNotice(errors, refusers, replicas) {
  const who = replicas.length > 1 ? refusers.map(({ name }) => name).join(", ") : "rouse";
  return html(
    "div",
    { class: "notice refused-reload" },
    html("b", {}, `${who} refused a reload at ${moment(refusers[0].refused_reload.time)}.`),
    " The earlier settings stay in force until the files are fixed.",
    errors !== "" && html("pre", { tabindex: 0 }, errors),
  );
}

const unheardNotice = ({ name, error }) =>
  html(
    "p",
    { class: "notice unheard", "data-state": "waking" },
    html("b", {}, `Replica ${name} cannot be heard`),
    `: ${error}. Its requests are missing from this page.`,
  );

export function showReplicas(answered) {
  // They come with the one that was asked first, and a load balancer varies that.
  const replicas = answered.toSorted((a, b) => a.name.localeCompare(b.name));
  const refusals = Map.groupBy(
    replicas.filter((replica) => replica.refused_reload),
    (replica) => replica.refused_reload.errors.join("\n"),
  );
  const unheard = replicas.filter(({ error }) => error !== null);
  setChildren(byId("notices"), [
    ...[...refusals].map(([errors, refusers]) => refusedReloadNotice(errors, refusers, replicas)),
    ...unheard.map(unheardNotice),
  ]);
  const heard = unheard.length > 0 ? `${replicas.length - unheard.length} of ` : "";
  setChildren(byId("replicas"), [replicas.length > 1 && `${heard}${replicas.length} replicas`]);
  byId("replicas").title = replicas.map(({ name, leader }) => (leader ? `${name} (leader)` : name)).join("\n");
}
