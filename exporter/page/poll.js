/* Polling: when to ask the daemon, and when to stop believing what it last said. */

const PERIOD = 2000;       // between polls; each asks for the status, and scrapes if that is due
const PATIENCE = 3000;     // how much longer than usual an answer may take before it is late
const REST_FACTOR = 5;     // a scrape that is dear is followed by this many times its cost in rest
const CATALOGUE_POLLS = 15, CATALOGUE_REST = 50, DRIVER_SCRAPES = 60;

const SCRAPE_HEADERS = {
  "X-Status-Page": "1",                        // has an allowance apart from the scrapers'
  "X-Prometheus-Scrape-Timeout-Seconds": "2.5" // a NIC that hangs is then a gap, and no stall
};

let latest;                // the last scrape
let started;               // the daemon's start time
let continuous = false;    // whether the next scrape may take its rates from the last
let wasLate = false;
let costs = [0, 0];        // of the last two scrapes: the lower counts, since one stall is no trend
let scrapes = 0, pollsToScrape = 0, pollsToCatalogue = 0;

function breakContinuity() {
  continuous = false;
  pollsToScrape = 0;
}

/* Driver statistics are dear and not charted, so they are read only to see that they can be. */
function scrapePath() {
  const troubled = ["collector", "source"].some(kind =>
    latest?.objects.has(objectKey(kind, "ethtool")));
  const whole = troubled || !continuous || scrapes % DRIVER_SCRAPES === 0;
  return byId("metrics").getAttribute("href") + (whole ? "" : "?exclude[]=ethtool");
}

async function scrapeNow(status) {
  const answer = await get(scrapePath(), SCRAPE_HEADERS);
  const scrape = readScrape(answer, latest, continuous);
  await addOverview(scrape);
  costs = [costs[1], answer.cost];
  const rest = Math.max(PERIOD, REST_FACTOR * Math.min(...costs),
    status.scrapes_per_second && 1000 / status.scrapes_per_second);
  pollsToScrape = Math.ceil(rest / PERIOD);
  latest = Object.assign(scrape, {interval: rest, afterGap: wasLate || !continuous});
  render(scrape, status);
  scrapes++;
  continuous = true;
  wasLate = false;
}

/* The daemon tries every preset to answer this, which on a slow host is worth doing rarely. */
async function readCatalogue() {
  const began = Date.now();
  if (await refreshCatalogue())
    pollsToCatalogue = Math.max(CATALOGUE_POLLS, CATALOGUE_REST * (Date.now() - began) / PERIOD);
  presetsView.items = presetsView.read();
  draw();
}

async function poll() {
  const status = await getJson("status", "start_time_seconds");
  if (status.start_time_seconds !== started) {
    started = status.start_time_seconds;
    pollsToCatalogue = 0;
    breakContinuity();
  }
  if (--pollsToScrape <= 0 || wasLate) await scrapeNow(status);
  if (--pollsToCatalogue <= 0) await readCatalogue();
}

async function pollWithWatchdog() {
  const watchdog = setTimeout(() => {
    wasLate = true;
    showStale("the daemon does not answer");
  }, PATIENCE + Math.min(...costs));
  try {
    await poll();
    showLive();
  } catch (error) {
    if (error.status !== 429) breakContinuity();
    wasLate = true;
    showStale(error.message);
  }
  clearTimeout(watchdog);
}

async function keepPolling() {
  for (;;) {
    await pollWithWatchdog();
    const due = Date.now() + PERIOD;
    await sleep(PERIOD);
    // A hidden tab asks for nothing, and a laptop may have slept.
    if (document.hidden || Date.now() > due + PATIENCE) {
      breakContinuity();
      showAsleep();
    }
    while (document.hidden)
      await new Promise(wake => document.addEventListener("visibilitychange", wake, {once: true}));
  }
}

keepPolling();
