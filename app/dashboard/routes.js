// The routes that lead to the chosen service.

import { getRoutes } from "./api.js";
import { byId, faint, html } from "./dom.js";
import { amount } from "./format.js";
import { Poll } from "./poll.js";
import { ShortList } from "./short_list.js";

const list = new ShortList(byId("routes"), byId("more-routes"), 4);
let followed;

function destination({ kind, host, path, via }) {
  if (kind === "tcp") {
    return [html("b", {}, via ?? "any connection")];
  }
  return [host === null ? faint("any host ") : html("b", {}, host), path];
}

function routeItem(route) {
  const tags = [
    { tcp: "TCP", passthrough: "TLS passthrough" }[route.kind],
    { exact: "exact path", regex: "pattern" }[route.match],
    route.kind !== "tcp" && route.via && `via ${route.via}`,
    route.methods.join(", "),
    ...route.headers.map((name) => `header ${name}`),
    ...route.query.map((name) => `query ${name}`),
    ...route.models.map((name) => `model ${name}`),
    route.share < 1 && `${amount(100 * route.share)}% of requests`,
    route.mirror && "copies only",
  ];
  return html(
    "li",
    {},
    html("code", {}, ...destination(route)),
    ...tags.filter(Boolean).map((tag) => html("span", { class: "tag" }, tag)),
    ...route.guards.map((guard) => html("span", { class: "tag", "data-state": "dozing" }, guard)),
  );
}

const routesPoll = new Poll({
  ask: () => getRoutes(followed),
  onAnswer: ({ routes }) => list.show(routes, routeItem, "No route leads here."),
  intervalMs: 5000,
});

export function followRoutes(name, delayMs) {
  followed = name;
  list.reset();
  byId("routes-part").hidden = name === null;
  if (name === null) {
    routesPoll.stop();
  } else {
    routesPoll.start(delayMs);
  }
}
