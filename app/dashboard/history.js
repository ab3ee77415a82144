// The chosen service's history: the plot's span, and the timeline.

import { getHistory } from "./api.js";
import { byId, html, svg } from "./dom.js";
import { duration, moment } from "./format.js";
import { showPlot } from "./plot.js";
import { Poll } from "./poll.js";
import { shorten } from "./sentences.js";
import { ShortList } from "./short_list.js";

// For each kind of entry: its title, and the state whose colour it has.
const kinds = {
  wake: ["Wake", "awake"],
  start: ["Start", "awake"],
  sleep: ["Sleep", "asleep"],
  doze: ["Doze", "dozing"],
  resume: ["Resume", "awake"],
  crash: ["Crash", "failing"],
  failure: ["Failure", "failing"],
  order: ["Order", "order"],
};

const timeline = new ShortList(byId("timeline"), byId("more-timeline"), 6);
const spanButtons = [...byId("spans").children];
let followed;
let span = "10m";

const hasFailed = ({ failed, wake }) => failed || (wake !== null && wake.result !== "ready");
const toneOf = (entry) => (hasFailed(entry) ? "failing" : (kinds[entry.kind]?.[1] ?? "asleep"));

function wakeBar({ result, seconds, phases }, longest) {
  const percent = (time) => `${(100 * time) / longest}%`;
  const titles = Object.entries(phases).map(([phase, time]) => `${phase} ${duration(time)}`);
  let elapsed = 0;
  const parts = Object.entries(phases).map(([phase, time], place) => {
    const box = { class: result === "ready" ? phase : "failed", x: percent(elapsed), width: percent(time), height: "100%" };
    elapsed += time;
    return svg("rect", box, svg("title", {}, titles[place]));
  });
  const outcome = result === "ready" ? "ready" : { error: "failed", timeout: "timed out" }[result] ?? result;
  return html(
    "div",
    { class: "wake" },
    svg("svg", { class: "bar", role: "img", "aria-label": titles.join(", ") }, ...parts),
    html("span", {}, `${outcome} after ${duration(seconds)}`),
  );
}

function timelineItem(entry, longestWake) {
  const { time, kind, text, by, wake } = entry;
  const title = kind === "wake" && hasFailed(entry) ? "Failed wake" : (kinds[kind]?.[0] ?? kind);
  const words = text ? `${kind === "wake" ? " for" : ":"} ${shorten(text)}` : kind === "sleep" && " by someone else";
  return html(
    "li",
    { "data-kind": kind, "data-state": toneOf(entry) },
    html("time", { class: "faint", datetime: time, title: new Date(time).toLocaleString() }, moment(time)),
    html(
      "div",
      { class: "event" },
      html("p", { title: text }, html("b", {}, title), words, by && html("span", { class: "faint" }, ` by ${by}`)),
      wake && wakeBar(wake, longestWake),
    ),
  );
}

function show(history) {
  const entries = history.timeline.toReversed();
  const longestWake = Math.max(0.001, ...entries.map(({ wake }) => wake?.seconds ?? 0));
  timeline.show(entries, (entry) => timelineItem(entry, longestWake), "Nothing has happened since rouse started.");
  const marks = history.timeline.map((entry) => ({ time: Date.parse(entry.time), kind: entry.kind, tone: toneOf(entry) }));
  showPlot({ ...history, marks });
}

const historyPoll = new Poll({ ask: () => getHistory(followed, span), onAnswer: show });

export function followHistory(name, delayMs) {
  followed = name;
  timeline.reset();
  showPlot(null);
  byId("history").hidden = name === null;
  if (name === null) {
    historyPoll.stop();
  } else {
    historyPoll.start(delayMs);
  }
}

for (const pressed of spanButtons) {
  pressed.addEventListener("click", () => {
    span = pressed.value;
    for (const button of spanButtons) {
      button.ariaPressed = String(button === pressed);
    }
    historyPoll.hurry();
  });
}

document.addEventListener("order", () => historyPoll.hurry());
