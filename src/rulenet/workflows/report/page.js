"use strict";

const element = (id) => document.getElementById(id);
const dataOf = (id) => element(id) && JSON.parse(element(id).textContent);
const percent = (share) => `${+(100 * share).toPrecision(3)}%`;
const count = (rows) => Math.round(rows).toLocaleString("en");
const figure = (value) => value.toLocaleString("en", { maximumSignificantDigits: 6 });
const signed = (value) => (value > 0 ? "+" : "") + figure(+value.toPrecision(4));
const clip = (value, low, high) => Math.min(Math.max(value, low), high);

// Whole numbers of many digits would merge as floats.
const exact = (value) => (/^-?\d{16,}$/.test(value) ? BigInt(value) : Number(value));

// These follow the classes of the same names in ruleset/conditions.py.
const TRUTHS = {
  Bound: (test, x) => x > exact(test.threshold) === test.is_above,
  Slope: (test, x) => clip((Number(x) - test.start) / (test.end - test.start), 0, 1),
  Among: (test, x) => test.values.some((v) => exact(v) == x) !== test.is_negated,
  Interval: (test, x) =>
    (test.includes_low ? x >= exact(test.low) : x > exact(test.low)) &&
    (test.includes_high ? x <= exact(test.high) : x < exact(test.high)),
};

const DATE_PARTS = {
  time: (date) => date.getTime() / 86400000,
  month: (date) => date.getUTCMonth() + 1,
  day: (date) => date.getUTCDate(),
  weekday: (date) => date.getUTCDay() || 7,
  hour: (date) => date.getUTCHours(),
};

// Give the value that tests see of a variable, or null if it is missing.
function cellOf(model, column) {
  const source = model.sources[column];
  const text = element(`field${source.column}`).value.trim();
  if (!text) return model.usual[column];
  if (!source.part) return exact(text);
  return DATE_PARTS[source.part](new Date(text.includes("T") ? `${text}Z` : text));
}

function strengthOf(model, rule) {
  let strength = 1;
  for (const test of rule.tests) {
    const cell = cellOf(model, test.column);
    strength *= cell === null ? test.if_missing : TRUTHS[test.kind](test, cell);
  }
  return strength;
}

// Word the answer, and give the place of the score that stands for it.
function decide(model, scores) {
  if (!model.labels) {
    return [`Prediction: ${figure(clip(scores[0], +model.low, +model.high))}`, 0];
  }
  if (scores.length === 1) {
    const second = 1 / (1 + Math.exp(-scores[0]));
    const chance = percent(model.event ? second : 1 - second);
    const label = model.labels[scores[0] > model.limit + 1e-9 ? 1 : 0];
    const words = `The probability of ${model.labels[model.event]} is ${chance}.`;
    return [`Prediction: ${label}. ${words}`, 0];
  }
  const top = Math.max(...scores);
  const best = scores.findIndex((score) => score > top - 1e-9);
  const total = scores.reduce((sum, score) => sum + Math.exp(score - top), 0);
  const words = `Its probability is ${percent(1 / total)}.`;
  return [`Prediction: ${model.labels[best]}. ${words}`, best];
}

function tryRow(model) {
  const body = element("holding");
  body.replaceChildren();
  if (!element("row").checkValidity()) {
    element("answer").textContent = "Write a number as 1234.5, or leave it blank.";
    return;
  }
  const strengths = model.rules.map((rule) => strengthOf(model, rule));
  const scores = Array(model.outputs).fill(0);
  model.rules.forEach((rule, number) => {
    for (const place in rule.outputs) scores[place] += strengths[number] * rule.outputs[place];
  });
  const [words, place] = decide(model, scores);
  element("answer").textContent = words;
  const addLine = (number, text, points) => {
    const line = body.insertRow();
    line.insertCell().textContent = number;
    Object.assign(line.insertCell(), { textContent: text, className: "text" });
    line.insertCell().textContent = signed(points);
  };
  model.rules.forEach((rule, number) => {
    const points = strengths[number] * (rule.outputs[place] ?? 0);
    if (points) addLine(number, rule.words, points);
  });
  addLine("", "sum", scores[place]);
}

function showCutOff(test) {
  const at = +element("level").value;
  const [level, flagged, found] = [test.levels[at], test.flagged[at], test.found[at]];
  element("outcome").textContent =
    `Above ${percent(level)}, it flags ${count(flagged)} of ${count(test.rows)} rows. ` +
    `It finds ${count(found)} of the ${count(test.events)} that are ${test.label}, ` +
    `and raises ${count(flagged - found)} false alarms.`;
  element("option").textContent = `--cut-off ${test.quoted}=${level}`;
  element("marker").setAttribute("transform", `translate(${test.across[at]})`);
}

// The expected cost is least where flagging and not flagging cost the same.
function followCost(test) {
  const cost = +element("cost").value;
  if (!(cost > 0)) return;
  const gaps = test.levels.map((level) => Math.abs(level - 1 / (1 + cost)));
  element("level").value = gaps.indexOf(Math.min(...gaps));
  showCutOff(test);
  element("option").textContent = `--cost ${test.quoted}=${cost}`;
}

const model = dataOf("model");
if (model) {
  element("row").addEventListener("input", () => tryRow(model));
  element("row").addEventListener("submit", (event) => event.preventDefault());
  tryRow(model);
}
const test = dataOf("test");
if (test) {
  element("level").addEventListener("input", () => showCutOff(test));
  element("cost").addEventListener("input", () => followCost(test));
  showCutOff(test);
}
