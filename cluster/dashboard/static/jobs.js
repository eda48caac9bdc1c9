// The list of jobs, and one job in full.

import { chosen, choosing } from "./choices.js";
import { empty, h, meter } from "./dom.js";
import { describeAttempt, timeline } from "./timeline.js";
import { count, duration, moment, number, size, sum } from "./words.js";

const TONES = { running: "busy", succeeded: "good", failed: "bad", killed: "warn" };
const TIERS = { node: "own node", rack: "same rack", remote: "another rack" };
const MOST_COUNTERS = 500;

export function jobsPanel(jobs, shown, job, logs, racks) {
  if (!jobs)
    return empty("The job master cannot list its jobs. Those that it had accepted go on when it is back.");
  if (!shown) return empty("No job has run yet. Try ", h("code", "mapred run wordcount FILE"), ".");
  const newestFirst = jobs.toReversed().sort((a, b) => (b.state === "running") - (a.state === "running"));
  return [
    h(
      "nav",
      { "aria-label": "Jobs" },
      h(
        ".rows",
        newestFirst.map((each) => jobRow(each, each === shown)),
      ),
    ),
    h(
      ".detail",
      job.data?.id === shown.id ? jobDetail(job.data, logs, racks) : empty(job.error ?? "Loading…"),
    ),
  ];
}

function jobRow(job, isShown) {
  return h(
    "a.row",
    { href: choosing({ job: job.id, attempt: null }), title: job.id, "aria-current": isShown },
    h("span.name", h(`i.dot.${TONES[job.state]}`), job.name),
    h("small", job.state === "succeeded" ? duration(job.seconds) : job.state),
  );
}

function jobDetail(job, logs, racks) {
  const facts = [job.id, job.user, moment(job.submitted_ms), job.output && `writes ${job.output}`].filter(
    Boolean,
  );
  const state = job.phase === "publishing" ? job.phase : job.state;
  return [
    h(
      "h3",
      job.name,
      h(`span.badge.${TONES[job.state]}`, state),
      h("small", duration(job.seconds)),
      h("small.facts", facts.join(" · ")),
    ),
    h(
      ".notes",
      job.error && h("pre.error", job.error),
      job.notes.map((note) => h("p", note)),
    ),
    h(
      ".phases",
      job.phases.map((phase) => phaseBar(phase, job.steps)),
    ),
    timeline(job, racks),
    h(".columns", h("div", locality(job)), h("div", counters(job)), h(".logs", logText(job, logs))),
  ];
}

function phaseBar({ step, phase, total, running, completed, progress }, steps) {
  const tally = total
    ? `${number(completed)} of ${number(total)}${running ? `, ${running} running` : ""}`
    : "to come";
  return h(
    "div",
    h("p", steps > 1 ? `step ${step + 1} ${phase}` : phase, h("small", tally)),
    meter(1, ["held", progress]),
  );
}

function locality({ locality: maps, bytes_read: bytes, attempts }) {
  const tiers = Object.keys(TIERS);
  const mishaps = [
    ["failed", "failed"],
    ["lost", "lost"],
    ["backup", "backup"],
  ]
    .filter(([kind]) => attempts[kind])
    .map(([kind, words]) => `${number(attempts[kind])} ${words}`);
  const row = (tier) =>
    h(
      "tr",
      h("td", h(`i.swatch.at-${tier}`), TIERS[tier]),
      h("td", count(maps[tier], "map")),
      h("td", size(bytes[tier])),
    );
  return [
    h("h4", "Input was read from"),
    meter(
      sum(tiers, (tier) => maps[tier]),
      ...tiers.map((tier) => [`at-${tier}`, maps[tier]]),
    ),
    h("table.numbers", tiers.map(row)),
    mishaps.length > 0 && h("small", `Attempts: ${mishaps.join(", ")}`),
  ];
}

function counters({ counters: all, steps, state }) {
  const row = ({ step, group, name, value }) =>
    h(
      "tr",
      h("td", h("small", steps > 1 && `step ${step + 1} · `, group, " · "), name),
      h("td", number(BigInt(value))),
    );
  return [
    h("h4", "Counters"),
    all.length
      ? h(".scroll", h("table.numbers.counters", all.slice(0, MOST_COUNTERS).map(row)))
      : h("small", state === "running" ? "None so far." : "None."),
    all.length > MOST_COUNTERS && h("small", `“mapred status” has all ${number(all.length)}.`),
  ];
}

function logText(job, logs) {
  const attempt = job.timeline.find((each) => String(each.index) === chosen().attempt);
  const text = logs.error ?? logs.data?.text;
  return [
    h("h4", "Logs", attempt && h("a", { href: choosing({ attempt: null }) }, "show all")),
    h("small", attempt ? describeAttempt(attempt, job) : "Pick a bar above for one attempt's log."),
    h(
      "pre.scroll",
      { tabindex: 0 },
      logs.data?.cut && "[only the end is shown]\n",
      text || "Nothing was printed.",
    ),
  ];
}
