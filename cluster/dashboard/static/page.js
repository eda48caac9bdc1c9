// Asks for all the views together and then draws once, so that the panels tell of the same moment.

import { chosen } from "./choices.js";
import { show } from "./dom.js";
import { Feed } from "./feed.js";
import { filesPanel } from "./files.js";
import { jobsPanel } from "./jobs.js";
import { rackCards, racksOf } from "./racks.js";
import { masters, summary } from "./summary.js";

const ROUND_MS = 600;
const LONGEST_REST_MS = 5000;
const LOGS_LAST_MS = 3000;
const TROUBLES = {
  unreachable: "The dashboard's server does not answer, so this is no longer live.",
  "logged out": "This session has ended, so this is no longer live.",
};

const [cluster, job, logs, path] = ["cluster", "job", "logs", "path"].map((view) => new Feed(view));
let wake = () => {};

/** The one chosen, else the newest that runs, else the newest. */
function shownJob() {
  const jobs = cluster.data?.jobs ?? [];
  const running = jobs.findLast((each) => each.state === "running");
  return jobs.find((each) => each.id === chosen().job) ?? running ?? jobs.at(-1);
}

function refresh() {
  const { attempt, path: at = "/", after, offset } = chosen();
  const shown = shownJob();
  const ended = shown?.state !== "running";
  return Promise.all([
    cluster.refresh({}),
    job.refresh(shown && { job: shown.id }, ended ? Infinity : 0),
    logs.refresh(shown && { job: shown.id, attempt }, ended ? Infinity : LOGS_LAST_MS),
    path.refresh({ path: at, after, offset }),
  ]);
}

function draw() {
  const trouble = TROUBLES[cluster.trouble];
  show("connection", trouble ? `${trouble} Run “cluster dashboard” for a new address.` : cluster.error);
  document.body.classList.toggle("stale", Boolean(trouble ?? cluster.error));
  if (!cluster.data) return;
  const racks = racksOf(cluster.data);
  show("masters", masters(cluster.data));
  show("summary", summary(cluster.data, racks));
  show("racks", rackCards(racks));
  show("jobs", jobsPanel(cluster.data.jobs, shownJob(), job, logs, racks));
  show("files", filesPanel(path, racks));
}

async function round() {
  const subject = () => `${location.hash} ${shownJob()?.id}`;
  const [startedMs, asked] = [performance.now(), subject()];
  if (!document.hidden) await refresh().then(draw).catch(reportError);
  if (asked !== subject()) return;
  // A large or busy cluster is asked less often.
  const restMs = Math.min(LONGEST_REST_MS, Math.max(ROUND_MS, performance.now() - startedMs));
  await new Promise((resolve) => setTimeout((wake = resolve), restMs));
}

addEventListener("hashchange", () => wake());
while (cluster.trouble !== "logged out") await round();
