// What the chosen service's backends have printed: lately, and when one last failed.

import { getOutput } from "./api.js";
import { byId, html, setText } from "./dom.js";
import { counted, moment } from "./format.js";
import { Poll } from "./poll.js";

const mostLines = 1000; // As many as rouse keeps.

const recent = byId("recent-output");
let followed = null;
let cursor;
let shownFailure;

// Colours and the like, which are meant for a terminal.
const withoutEscapes = (text) => text.replace(/\x1b\[[0-?]*[ -/]*[@-~]/g, "");

function scrollToEnd(box) {
  box.scrollTop = box.scrollHeight;
}

function showNote(text) {
  recent.hidden = text !== "";
  byId("no-output").hidden = text === "";
  setText(byId("no-output"), text);
}

function append({ lines, missed, cursor: next }) {
  // Whoever has scrolled up is reading, and is left there.
  const atEnd = recent.scrollHeight - recent.scrollTop - recent.clientHeight < 8;
  if (missed > 0 && cursor) {
    recent.append(html("div", { class: "faint" }, `… ${counted(missed, "line")} left out`));
  }
  cursor = next;
  recent.append(...lines.map((line) => html("div", {}, withoutEscapes(line))));
  while (recent.childElementCount > mostLines) {
    recent.firstElementChild.remove();
  }
  showNote(recent.childElementCount > 0 ? "" : "Nothing yet.");
  if (atEnd) {
    scrollToEnd(recent);
  }
}

const outputPoll = new Poll({
  ask: () => getOutput(followed, cursor),
  onAnswer: append,
  onError({ status, message }) {
    if (status === 403) {
      outputPoll.stop();
      showNote(message);
    }
  },
});

export function followOutput(name, delayMs) {
  if (name === followed) {
    return;
  }
  followed = name;
  cursor = undefined;
  recent.replaceChildren();
  showNote("…");
  byId("output-part").hidden = name === null;
  if (name === null) {
    outputPoll.stop();
  } else {
    outputPoll.start(delayMs);
  }
}

function hasRecovered({ state, last_failure: failure, last_wake: wake }) {
  const wokeSince = wake?.result === "ready" && Date.parse(wake.time) + 1000 * wake.seconds > Date.parse(failure.time);
  return state !== "failing" && (state === "awake" || wokeSince);
}

// A failure that the service has got over is folded away.
export function showFailure(status) {
  const failure = status?.last_failure;
  const box = byId("failure");
  box.hidden = !failure;
  if (!failure) {
    shownFailure = undefined;
    return;
  }
  const past = hasRecovered(status);
  box.dataset.state = past ? "asleep" : "failing";
  setText(byId("failed-at"), `${past ? "Last failed" : "Failed"} at ${moment(failure.time)}`);
  setText(byId("cause"), failure.cause);
  const { cause, output } = failure;
  if (shownFailure?.cause !== cause || shownFailure.output !== output || shownFailure.past !== past) {
    shownFailure = { cause, output, past };
    box.open = !past;
    byId("output").hidden = output === "";
    setText(byId("output"), withoutEscapes(output));
    scrollToEnd(byId("output"));
  }
}

byId("failure").addEventListener("toggle", () => scrollToEnd(byId("output")));
