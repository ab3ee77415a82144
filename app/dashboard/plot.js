// Load, backends and requests over time: large for the chosen service, and small for a row.

import { byId, html, setChildren, svg } from "./dom.js";
import { amount, count, minuteOf, moment, sum } from "./format.js";

const gridSteps = 2;
const tickMinutes = [2, 5, 10, 15, 30, 240, 360, 720];
const tickWidth = 72;
const margin = { left: 34, right: 24 };
// From the top: the timeline's marks, load and backends, requests, and the times.
const marksAt = 6;
const upper = { top: 20, bottom: 124 };
const lower = { top: 138, bottom: 166 };
const timesAt = 183;

const picture = byId("plot");
let history = null;
let pointedAt = null; // The index of the step that the legend tells of, or null for all.

// The top of an axis whose steps are round numbers, and no smaller than `least`.
function axisTop(values, least) {
  const step = Math.max(Math.max(...values) / gridSteps, least);
  const magnitude = 10 ** Math.floor(Math.log10(step));
  return gridSteps * magnitude * [1, 2, 3, 4, 5, 6, 8, 10].find((round) => round * magnitude >= step);
}

// One path for all. However small a value is, its bar can be seen.
function bars(series, values, top, { left, stepWidth, bottom, height }) {
  const width = stepWidth > 3 ? stepWidth - 1 : stepWidth;
  const bar = (value, step) =>
    value > 0 ? `M${left + step * stepWidth},${bottom}v${-Math.max((height * value) / top, 2)}h${width}V${bottom}z` : "";
  return svg("path", { class: `bars ${series}`, d: values.map(bar).join("") });
}

export function trend(load) {
  const box = { left: 0, stepWidth: 7, bottom: 27, height: 26 };
  return svg(
    "svg",
    { width: 84, height: 28, role: "img", "aria-label": `Load up to ${amount(Math.max(0, ...load))}` },
    svg("path", { class: "grid", d: "M0,27.5H83" }),
    bars("load", load, Math.max(1, ...load), box),
  );
}

function scales() {
  const steps = history.load.length;
  const right = picture.getBoundingClientRect().width - margin.right;
  const stepWidth = (right - margin.left) / steps;
  const start = Date.parse(history.start);
  const stepMs = 1000 * history.step_seconds;
  const xOfStep = (step) => margin.left + step * stepWidth;
  return { steps, right, stepWidth, start, stepMs, xOfStep, xOfTime: (time) => xOfStep((time - start) / stepMs) };
}

const label = (series, x, y, anchor, text) => svg("text", { class: series, x, y, "text-anchor": anchor }, text);
const gridLine = (y, right) => svg("path", { class: "grid", d: `M${margin.left},${y + 0.5}H${right}` });

function timeAxis({ steps, right, start, stepMs, xOfTime }) {
  const spanMs = steps * stepMs;
  const room = (right - margin.left) / tickWidth;
  const tickMs = 60_000 * (tickMinutes.find((minutes) => spanMs / (60_000 * minutes) <= room) ?? tickMinutes.at(-1));
  const zoneMs = 60_000 * new Date(start).getTimezoneOffset();
  const ticks = [];
  for (let time = Math.ceil((start - zoneMs) / tickMs) * tickMs + zoneMs; time < start + spanMs; time += tickMs) {
    ticks.push(label("", xOfTime(time), timesAt, "middle", minuteOf(time)));
  }
  return ticks;
}

function loadAndBackends({ right, xOfStep }) {
  const loadTop = axisTop(history.load, 0.5);
  const backendsTop = axisTop(history.backends, 1);
  const y = (share) => upper.bottom - (upper.bottom - upper.top) * share;
  const axes = Array.from({ length: gridSteps + 1 }, (_, line) => line / gridSteps).flatMap((share) => [
    gridLine(y(share), right),
    label("load", margin.left - 6, y(share) + 4, "end", amount(loadTop * share)),
    label("backends", right + 6, y(share) + 4, "start", amount(backendsTop * share)),
  ]);
  const points = history.load.map((load, step) => `L${xOfStep(step + 0.5)},${y(load / loadTop)}`);
  const load = `M${margin.left},${y(history.load[0] / loadTop)}${points.join("")}H${right}`;
  const stairs = history.backends.map((backends, step) => `V${y(backends / backendsTop)}H${xOfStep(step + 1)}`);
  return [
    ...axes,
    svg("path", { class: "load area", d: `${load}V${upper.bottom}H${margin.left}Z` }),
    svg("path", { class: "load line", d: load }),
    svg("path", { class: "backends line", d: `M${margin.left},${y(history.backends[0] / backendsTop)}${stairs.join("")}` }),
  ];
}

// Refused requests are not among `requests`, and failed ones are, so the bars overlap in this order.
function requestBars({ right, stepWidth }) {
  const { requests, refused, failed } = history;
  const all = requests.map((number, step) => number + refused[step]);
  const top = Math.max(1, ...all, ...failed);
  const box = { left: margin.left, stepWidth, bottom: lower.bottom, height: lower.bottom - lower.top };
  return [
    gridLine(lower.bottom, right),
    label("", margin.left - 6, lower.top + 8, "end", amount(top)),
    bars("refused", all.map((number, step) => (refused[step] > 0 ? number : 0)), top, box),
    bars("requests", requests, top, box),
    bars("failed", failed, top, box),
  ];
}

// Over the whole span, or in the step that is pointed at.
function drawLegend(scale) {
  const step = pointedAt;
  const peak = (values) => (step === null ? Math.max(...values) : values[step]);
  const total = (values) => (step === null ? sum(values, Number) : values[step]);
  const upTo = step === null ? "up to " : "";
  const item = (series, before, number, after) => html("li", { class: series }, before, html("b", {}, number), ` ${after}`);
  setChildren(byId("readings"), [
    step !== null && html("li", { class: "when" }, moment(scale.start + step * scale.stepMs)),
    item("load", upTo, amount(Math.ceil(100 * peak(history.load)) / 100), "at once"),
    item("backends", upTo, count(peak(history.backends)), "ready"),
    item("requests", "", count(total(history.requests)), total(history.requests) === 1 ? "request" : "requests"),
    ...["failed", "refused"].map(
      (series) => history[series].some(Boolean) && item(series, "", count(total(history[series])), series),
    ),
  ]);
}

function draw() {
  if (!history || !picture.checkVisibility()) {
    setChildren(picture, []);
    setChildren(byId("readings"), []);
    return;
  }
  const scale = scales();
  pointedAt &&= Math.min(pointedAt, scale.steps - 1);
  const mark = ({ time, kind, tone }) =>
    svg("circle", { cx: scale.xOfTime(time), cy: marksAt, r: 3.5, "data-state": tone }, svg("title", {}, `${kind} at ${moment(time)}`));
  setChildren(picture, [
    ...loadAndBackends(scale),
    ...requestBars(scale),
    ...timeAxis(scale),
    ...history.marks.filter(({ time }) => time >= scale.start).map(mark),
    pointedAt !== null && svg("path", { class: "pointer", d: `M${scale.xOfStep(pointedAt + 0.5)},${upper.top}V${lower.bottom}` }),
  ]);
  drawLegend(scale);
}

// `latest` is an answer to /history with `marks`, or null.
export function showPlot(latest) {
  history = latest;
  pointedAt = latest && pointedAt;
  draw();
}

function pointAt(step) {
  pointedAt = step === null || !history ? null : Math.max(0, Math.min(step, history.load.length - 1));
  draw();
}

for (const type of ["pointerdown", "pointermove"]) {
  picture.addEventListener(type, ({ clientX }) => {
    const x = clientX - picture.getBoundingClientRect().left - margin.left;
    pointAt(history && Math.floor(x / scales().stepWidth));
  });
}
picture.addEventListener("pointerleave", ({ pointerType }) => pointerType === "touch" || pointAt(null));
picture.addEventListener("focusout", () => pointAt(null));
picture.addEventListener("keydown", ({ key }) => {
  if (key === "ArrowLeft" || key === "ArrowRight") {
    pointAt((pointedAt ?? Infinity) + (key === "ArrowLeft" ? -1 : 1));
  }
});
new ResizeObserver(draw).observe(picture);
