// The state of the cluster in a sentence or two, and in four figures.

import { h, meter } from "./dom.js";
import { taken } from "./racks.js";
import { count, listed, number, size, sum } from "./words.js";

export function masters({ filesystem, workers, masters: several }) {
  const group = (kind, label, answers, duty) => {
    const members = several.filter((each) => each.kind === kind);
    if (members.length) return h("span.several", { title: duty }, `${label}s`, members.map(oneOfSeveral));
    const dot = h(`i.dot.${answers ? "good" : "bad"}`);
    return h("span", { title: duty }, dot, label, !answers && " does not answer");
  };
  return [
    group("dfs-master", "Filesystem master", filesystem, "Knows every file's chunks, and orders their repair."),
    group("mapred-master", "Job master", workers, "Hands tasks to the nodes that hold their input."),
  ];
}

function oneOfSeveral({ name, standing }) {
  const tone = { leader: "good", standby: "standby" }[standing] ?? "bad";
  return h("span", { title: name }, h(`i.dot.${tone}`), standing ?? "silent");
}

export function summary(cluster, racks) {
  const [tone, headline, explanation] = verdict(cluster, racks);
  const nodes = racks.flatMap((rack) => rack.nodes);
  return [
    h(`.verdict.${tone}`, h("strong", { role: "status" }, headline), h("p", explanation)),
    h(".figures", nodesFigure(nodes, racks), spaceFigure(nodes), repairFigure(cluster), slotsFigure(cluster)),
  ];
}

function verdict({ filesystem, health, workers, masters: several }, racks) {
  if (!filesystem) {
    return ["bad", "The filesystem master does not answer.", "No file can be opened until it is back."];
  }
  const absent = racks.flatMap((rack) => (rack.down ? [rack] : rack.nodes.filter((node) => node.down)));
  const names = absent.map((each) => each.name);
  const who = names.length
    ? `${listed(names)} ${names.length > 1 ? "are" : "is"} down.`
    : "Every node is up.";
  const [tone, data, explanation] = safety(filesystem, health, names.length > 0);
  const workerless = racks
    .flatMap((rack) => rack.nodes)
    .filter((node) => !node.down && !node.worker)
    .map((node) => node.name);
  const silent = several.filter((each) => !each.standing).map((each) => each.name);
  const asides = [
    silent.length && `${listed(silent)} ${silent.length > 1 ? "do" : "does"} not answer.`,
    filesystem.nodes.some((node) => node.disks.some((disk) => disk.failed)) && "A disk has failed.",
    filesystem.collection_paused && "No space is reclaimed until the restore is confirmed.",
    workers && workerless.length && `No tasks run on ${listed(workerless)}: the worker is missing.`,
    !workers && "No job master answers, so jobs cannot run.",
  ].filter(Boolean);
  const troubled = tone === "good" && names.length + asides.length > 0;
  return [troubled ? "warn" : tone, `${who} ${data}`, [explanation, ...asides].join(" ")];
}

function safety(filesystem, health, someAbsent) {
  if (filesystem.safe_mode)
    return ["warn", "The master is starting.", "It waits for nodes to say what they hold."];
  if (!health) return ["good", "", "The chunks are being counted."];
  if (health.missing) {
    const headline = `${count(health.missing, "chunk")} cannot be read.`;
    return [
      "bad",
      headline,
      "No node that is up has a copy. Bring those nodes back; “dfs fsck” names the files.",
    ];
  }
  const spare = health.rack_losses_tolerated;
  const margin = spare
    ? `The data would survive the loss of ${spare > 1 ? `any ${spare} racks` : someAbsent ? "one more rack" : "any one rack"}.`
    : "Some chunks are on one rack only.";
  if (!health.chunks) return ["good", "Nothing is stored yet.", "“dfs put FILE /” stores a file."];
  if (!health.endangered) return ["good", "Every chunk has all its copies.", margin];
  const lack = `${count(health.endangered, "chunk")} ${health.endangered > 1 ? "need" : "needs"} a new copy.`;
  const headline = health.corrupt ? "Some copies are damaged." : "Every file can still be read.";
  return ["warn", headline, `${lack} ${remedy(filesystem)} ${margin}`];
}

function remedy({ copies_running: running, repair_backlog: queued, nodes }) {
  if (running + queued) return "The nodes are making them from the copies that remain.";
  const mayReturn = nodes.some((node) => node.state === "suspect" || node.maintenance_until_ms);
  return mayReturn
    ? "Copying waits a little, in case the nodes come back."
    : "Copying waits for a node with room.";
}

const figure = (label, value, unit, bar, note) =>
  h(".card.figure", h("small", label), h("p", h("b", value), " ", unit), bar, h("small", note));

const unknown = (label, why = "not known") => figure(label, "–", "", meter(1), why);

function nodesFigure(nodes, racks) {
  if (!nodes.some((node) => node.store)) return unknown("Nodes");
  const up = nodes.filter((node) => !node.down).length;
  const bar = meter(nodes.length, ["good", up], ["bad", nodes.length - up]);
  const racksUp = racks.filter((rack) => !rack.down).length;
  return figure(
    "Nodes",
    number(up),
    `of ${number(nodes.length)} up`,
    bar,
    `on ${racksUp} of ${count(racks.length, "rack")}`,
  );
}

function spaceFigure(nodes) {
  const stores = nodes.filter((node) => node.store && !node.down).map((node) => node.store);
  if (!stores.length) return unknown("Space");
  const [capacity, used, free] = ["capacity", "used", "free"].map((part) =>
    sum(stores, (s) => s[`${part}_bytes`]),
  );
  const bar = meter(capacity, ["held", used], ["other", sum(stores, taken)]);
  return figure("Space", size(used), "in copies", bar, `${size(free)} free`);
}

function repairFigure({ filesystem, health }) {
  if (!health) return unknown("Repair", filesystem ? "counting…" : "not known");
  const { endangered, most_endangered: most, chunks } = health;
  if (!endangered) {
    const note = filesystem.rebalancing
      ? "evening out the nodes"
      : `${number(filesystem.copies_ordered)} copies ordered so far`;
    return figure(
      "Repair",
      number(chunks),
      `${chunks === 1 ? "chunk" : "chunks"}, all whole`,
      meter(1, ["good", 1]),
      note,
    );
  }
  const bar = meter(most, ["good", most - endangered], ["warn", endangered]);
  const note = `${number(filesystem.copies_running)} being copied, ${number(filesystem.repair_backlog)} queued`;
  return figure("Repair", number(most - endangered), `of ${count(most, "chunk")} mended`, bar, note);
}

function slotsFigure({ workers, jobs }) {
  if (!jobs) return unknown("Tasks");
  const [busy, slots] = [
    sum(workers, (worker) => worker.attempts.length),
    sum(workers, (worker) => worker.slots),
  ];
  const running = jobs.filter((job) => job.state === "running").length;
  return figure(
    "Tasks",
    number(busy),
    `of ${count(slots, "slot")} busy`,
    meter(slots, ["held", busy]),
    `${count(running, "job")} running`,
  );
}
