// A job's attempts: time runs to the right, and each node has as many lanes as it ran attempts at once.

import { chosen, choosing } from "./choices.js";
import { h, percent } from "./dom.js";
import { colourOf } from "./racks.js";
import { duration, naturally, number } from "./words.js";

const TICK_STEPS_S = [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600];
const MOST_TICKS = 6;
const INPUTS = { node: "on its own node", rack: "in its rack", remote: "on another rack" };
const OUTCOMES = { killed: "stopped, no longer needed" };
const LEGEND = [
  ["at-node", "map, input on its node"],
  ["at-rack", "in its rack"],
  ["at-remote", "on another rack"],
  ["reduce", "reduce"],
  ["plain.failed", "failed"],
  ["plain.lost", "lost"],
  ["plain.wasted", "output lost"],
  ["plain.again", "run again"],
  ["plain.backup", "backup"],
  ["plain.killed", "stopped"],
];

// Only the job master's clock is used: the browser's may differ.
const endOf = (attempt, job) => attempt.ended_ms || job.submitted_ms + job.seconds * 1000;

/** A map's output stays on its node until the reduces have fetched it. */
const isWasted = (attempt) => attempt.redone && attempt.outcome === "succeeded";

export function describeAttempt(attempt, job) {
  const kind = attempt.backup ? " (a backup)" : attempt.again ? " (run again)" : "";
  return [
    `${job.steps > 1 ? `step ${attempt.step + 1}, ` : ""}${attempt.phase} ${attempt.task}${kind} on ${attempt.node}`,
    attempt.locality && `input ${INPUTS[attempt.locality]}`,
    isWasted(attempt) ? "succeeded, but had to run again" : (OUTCOMES[attempt.outcome] ?? attempt.outcome),
    duration(Math.max(0, endOf(attempt, job) - attempt.started_ms) / 1000),
  ]
    .filter(Boolean)
    .join(" · ");
}

export function timeline(job, racks) {
  const spanS = Math.max(job.seconds, 0.01);
  const stepS =
    TICK_STEPS_S.find((step) => spanS / step <= MOST_TICKS) ?? 3600 * Math.ceil(spanS / 3600 / MOST_TICKS);
  const ticks = Array.from({ length: Math.ceil((0.95 * spanS) / stepS) }, (_, index) => index * stepS);
  // What is down now says nothing of a job that has ended.
  const present = job.state === "running" ? racks.flatMap((rack) => rack.nodes) : [];
  const down = new Set(present.filter((node) => node.down && !node.worker).map((node) => node.name));
  const rows = [...Map.groupBy(job.timeline, (attempt) => attempt.node)]
    .map(([node, attempts]) => ({ node, attempts, rack: attempts[0].rack }))
    .sort((a, b) => naturally(a.rack, b.rack) || naturally(a.node, b.node));
  const row = ({ node, attempts, rack }, index) =>
    h(
      ".line",
      { classes: { down: down.has(node), first: rack !== rows[index - 1]?.rack } },
      h("small", { title: `${node} in ${rack}` }, node),
      track(attempts, job, spanS * 1000),
    );
  const left = job.attempt_count - job.timeline.length;
  return h(
    ".timeline",
    { style: { "--tick": percent(stepS, spanS) } },
    h(".lines", rows.map(row)),
    h(
      ".line.axis",
      h("small"),
      h(
        "div",
        ticks.map((s) => h("small", { style: { left: percent(s, spanS) } }, duration(s))),
      ),
    ),
    h(
      ".legend",
      LEGEND.map(([kind, words]) => h("small", h(`i.bar.${kind}`), words)),
      left > 0 && h("small", `${number(left)} earlier attempts are left out`),
    ),
  );
}

function track(attempts, job, spanMs) {
  const [freeAtMs, picked, address] = [[], chosen().attempt, choosing({ job: job.id, attempt: null })];
  const bars = attempts.map((attempt) => {
    const vacant = freeAtMs.findIndex((ms) => ms <= attempt.started_ms);
    const lane = vacant < 0 ? freeAtMs.length : vacant;
    freeAtMs[lane] = endOf(attempt, job);
    return h(`a.bar.${colourOf(attempt)}.${attempt.outcome}`, {
      href: `${address}&attempt=${attempt.index}`,
      title: describeAttempt(attempt, job),
      classes: {
        backup: attempt.backup,
        again: attempt.again,
        wasted: isWasted(attempt),
        picked: String(attempt.index) === picked,
      },
      style: {
        left: percent(Math.max(0, attempt.started_ms - job.submitted_ms), spanMs),
        width: percent(Math.max(0, freeAtMs[lane] - attempt.started_ms), spanMs),
        "--lane": lane,
      },
    });
  });
  return h(".track", { style: { "--lanes": freeAtMs.length } }, bars);
}
