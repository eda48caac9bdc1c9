// The file browser, and the nodes that hold each chunk of a file.

import { chosen, choosing } from "./choices.js";
import { empty, h } from "./dom.js";
import { count, moment, size } from "./words.js";

const opening = (path, after = null) => choosing({ path, after, offset: null });

export function filesPanel({ data, error }, racks) {
  if (!data) return empty(error ?? "Loading…", error && [" ", h("a", { href: opening("/") }, "Go to /")]);
  const { folder, entries, more, file } = data;
  return [
    h(
      "nav",
      { "aria-label": "Files" },
      crumbs(folder),
      h(
        ".rows",
        entries.length ? entries.map((entry) => entryRow(entry, file)) : empty("This folder is empty."),
        more && h("a.row.more", { href: opening(folder, entries.at(-1).path) }, "Next page"),
      ),
    ),
    h(".detail", file ? fileDetail(file, racks) : empty("Pick a file to see where its copies are.")),
  ];
}

function crumbs(folder) {
  const names = folder.split("/").filter(Boolean);
  const crumb = (name, index) => [
    h("a", { href: opening(`/${names.slice(0, index + 1).join("/")}`) }, name),
    "/",
  ];
  return h("p.crumbs", h("a", { href: opening("/") }, "dfs://"), "/", names.map(crumb));
}

function entryRow({ path, is_folder: isFolder, length, children }, file) {
  return h(
    "a.row",
    {
      href: opening(path, isFolder ? null : chosen().after),
      title: path,
      "aria-current": path === file?.path,
    },
    h("span.name", { classes: { folder: isFolder } }, path.split("/").at(-1), isFolder && "/"),
    h("small", isFolder ? count(children, "item") : size(length)),
  );
}

function fileDetail(file, racks) {
  const facts = `${size(file.length)} · replication ${file.replication} · ${moment(file.modified_ms)}`;
  const title = h("h3", file.path, h("small.facts", facts));
  if (!file.extents.length) return [title, empty("An empty file has no chunks.")];
  const [start, last] = [file.extents[0].offset, file.extents.at(-1)];
  const end = last.offset + last.length;
  const holds = (node) =>
    file.extents.some((each) => [...each.replicas, ...each.fallbacks].includes(node.name));
  const lines = racks.flatMap((rack) =>
    rack.nodes.filter(holds).map((node, index) => nodeLine(node, file, !index)),
  );
  return [
    title,
    h(
      ".replicas",
      { style: { "--chunks": file.extents.length } },
      h(".lines", lines),
      h(
        ".line.first.tally",
        h("small", "copies"),
        h(
          ".cells",
          file.extents.map((each) => tally(each, file, racks)),
        ),
      ),
    ),
    h(
      ".legend",
      h("small", `One column for each chunk, from ${size(start)} to ${size(end)}`),
      h("small", h("i.swatch.held"), "a good copy"),
      h("small", h("i.swatch.away"), "out of reach or damaged"),
      start > 0 && h("a", { href: choosing({ offset: null }) }, "First chunks"),
      end < file.length && h("a", { href: choosing({ offset: end }) }, "Next chunks"),
    ),
  ];
}

function nodeLine(node, file, first) {
  const cell = ({ offset, length, replicas, fallbacks }) => {
    const held = replicas.includes(node.name) && !node.down;
    const away = !held && [...replicas, ...fallbacks].includes(node.name);
    return h("i", { classes: { held, away }, title: `${size(length)} at ${size(offset)}` });
  };
  return h(
    ".line",
    { classes: { down: node.down, first } },
    h("small", { title: `${node.name} in ${node.rack}` }, node.name),
    h(".cells", file.extents.map(cell)),
  );
}

function tally({ replicas }, file, racks) {
  const copies = racks
    .flatMap((rack) => rack.nodes)
    .filter((node) => !node.down && replicas.includes(node.name));
  return h("small", { classes: { short: copies.length < file.replication } }, String(copies.length));
}
