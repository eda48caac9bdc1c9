// Follows the server's views, and draws the page again whenever one of them or the viewer's choice changes.

import { chosen } from "./choices.js";
import { show } from "./dom.js";
import { Feed } from "./feed.js";
import { filesPanel } from "./files.js";
import { jobsPanel } from "./jobs.js";
import { rackCards, racksOf } from "./racks.js";
import { masters, summary } from "./summary.js";

const TICK_MS = 100;
const TROUBLES = {
  unreachable: "The dashboard's server does not answer, so this is no longer live.",
  "logged out": "This session has ended, so this is no longer live.",
};

const cluster = new Feed("cluster", 700, draw);
const job = new Feed("job", 700, draw);
const logs = new Feed("logs", 2000, draw);
const path = new Feed("path", 1500, draw);

/** The one chosen, else the newest that runs, else the newest. */
function shownJob() {
  const jobs = cluster.data?.jobs ?? [];
  const running = jobs.findLast((each) => each.state === "running");
  return jobs.find((each) => each.id === chosen().job) ?? running ?? jobs.at(-1);
}

function follow() {
  if (document.hidden) return;
  const { attempt, path: at = "/", after, offset } = chosen();
  const shown = shownJob();
  const ended = shown?.state !== "running";
  cluster.follow({});
  job.follow(shown && { job: shown.id }, ended);
  logs.follow(shown && { job: shown.id, attempt }, ended);
  path.follow({ path: at, after, offset });
}

function draw() {
  const trouble = TROUBLES[cluster.trouble];
  show("connection", trouble && `${trouble} Run “cluster dashboard” for a new address.`);
  document.body.classList.toggle("stale", Boolean(trouble));
  if (!cluster.data) return;
  const racks = racksOf(cluster.data);
  show("masters", masters(cluster.data));
  show("summary", summary(cluster.data, racks));
  show("racks", rackCards(racks));
  show("jobs", jobsPanel(cluster.data.jobs, shownJob(), job, logs, racks));
  show("files", filesPanel(path, racks));
}

addEventListener("hashchange", () => (follow(), draw()));
setInterval(follow, TICK_MS);
follow();
