// The map of the racks.

import { empty, h, meter, percent } from "./dom.js";
import { choosing } from "./choices.js";
import { count, naturally, size } from "./words.js";

const MOST_SQUARES = 64;

/** Both masters' nodes, by rack. A node has `store` if the filesystem knows it, `worker` if jobs do. */
export function racksOf({ filesystem, workers }) {
  const nodes = new Map();
  for (const [side, members] of [
    ["store", filesystem?.nodes],
    ["worker", workers],
  ]) {
    for (const member of members ?? []) {
      nodes.set(member.name, {
        name: member.name,
        rack: member.rack,
        ...nodes.get(member.name),
        [side]: member,
      });
    }
  }
  const sorted = [...nodes.values()].sort((a, b) => naturally(a.rack, b.rack) || naturally(a.name, b.name));
  for (const node of sorted) node.down = Boolean(node.store) && node.store.state !== "up";
  return [...Map.groupBy(sorted, (node) => node.rack)].map(([name, members]) => ({
    name,
    nodes: members,
    down: members.every((node) => node.down),
  }));
}

/** A map is coloured by how far its input travelled. */
export const colourOf = (attempt) =>
  attempt.phase === "map" ? `at-${attempt.locality || "remote"}` : "reduce";

export function rackCards(racks) {
  if (!racks.length) return empty("No node is known.");
  return racks.map((rack) => {
    const up = rack.nodes.filter((node) => !node.down).length;
    return h(
      "article.card.rack",
      { classes: { down: rack.down }, "aria-label": rack.name },
      h("h3", rack.name, h("small", rack.down ? "down" : `${up} of ${rack.nodes.length} up`)),
      rack.nodes.map(nodeRow),
    );
  });
}

function nodeRow(node) {
  const [word, tone, meaning] = stateOf(node);
  const { store, worker } = node;
  return h(
    ".node",
    { classes: { down: node.down } },
    h(
      ".name",
      { title: store?.address ?? "" },
      h(`i.dot.${tone}`),
      node.name,
      h(`span.${tone}`, { title: meaning }, word),
    ),
    h(".slots", worker ? slots(worker) : !node.down && h("small", "no worker")),
    store && room(store, node.down),
  );
}

function room(store, down) {
  return h(
    ".room",
    meter(store.capacity_bytes, ["held", store.used_bytes], ["other", taken(store)]),
    h(
      "small",
      `${size(store.used_bytes)} stored, ${down ? "out of reach" : `${size(store.free_bytes)} free`}`,
    ),
  );
}

/** What is neither replicas nor free: other programs' files, and the reserve. */
export const taken = (store) => Math.max(0, store.capacity_bytes - store.used_bytes - store.free_bytes);

function stateOf({ store }) {
  if (!store) return ["unknown", "warn", "The filesystem master has not told of it."];
  if (store.maintenance_until_ms) return ["maintenance", "warn", "It gets no new work, and is not replaced."];
  if (store.state === "suspect") return ["silent", "warn", "Its chunks are copied if it stays away."];
  if (store.state === "dead") return ["down", "bad", "It has been silent for longer than the repair delay."];
  const failed = store.disks.filter((disk) => disk.failed).map((disk) => disk.path);
  if (failed.length) return [count(failed.length, "failed disk"), "bad", failed.join("\n")];
  return store.draining ? ["draining", "warn", "Its chunks are moving to other nodes."] : ["up", "good", ""];
}

function slots({ slots: total, attempts }) {
  if (total > MOST_SQUARES) return h("small", `${attempts.length} of ${total} slots busy`);
  const busy = attempts.map((attempt) =>
    h(`a.slot.${colourOf(attempt)}`, {
      href: choosing({ job: attempt.job, attempt: null }),
      title: `${attempt.phase} ${attempt.task} of ${attempt.job}`,
      style: { "--done": percent(attempt.progress) },
    }),
  );
  return [busy, Array.from({ length: total - attempts.length }, () => h("i.slot", { title: "a free slot" }))];
}
