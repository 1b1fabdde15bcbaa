/* What the daemon has kept and /metrics does not say: specs, causes of gaps, the recent past. */

const OVERVIEW_PERIOD = 10000;  // its peaks move on that often
const OVERVIEW_REST = 20;       // one that is dear is followed by this many times its cost in rest

let overview = {objects: new Map(), gaps: new Map()};
let clockAhead = 0;  // the node's clock against the browser's, since times shown are the node's

/* Changes whenever an object is armed or replaced, or a kind of problem comes or goes. */
const overviewSubject = ({objects}) => [...objects.values()].map(({generation, state, problems}) =>
  [generation, state, problems.map(({what}) => what)]).join();

const gapKey = gap => keyOf(gap, "kind", "name", "reason");

async function fetchOverview(scrape) {
  const answer = await getOnce("api/v1/overview"), body = parseJson(answer.text);
  if (!body?.objects) throw foreignAnswer();
  clockAhead = 1000 * body.time_seconds - answer.wall;
  overview = {subject: overviewSubject(scrape),
    due: Date.now() + Math.max(OVERVIEW_PERIOD, OVERVIEW_REST * answer.cost),
    gaps: gather(body.unavailable, gapKey),
    objects: new Map(body.objects.map(object => {
      const key = objectKey(object.kind, object.name);
      return [key, {...object, generation: scrape.objects.get(key)?.generation}];
    }))};
}

/* Gives each object of the scrape what is `kept` of it, and each of its gaps their `causes`. */
async function addOverview(scrape) {
  const isCurrent = scrape.continuous && Date.now() < overview.due &&
    overview.subject === overviewSubject(scrape);
  // The figures do not depend on it, so a failure is no loss of contact.
  if (!isCurrent) await fetchOverview(scrape).catch(() => {});
  for (const [key, object] of scrape.objects) {
    const kept = overview.objects.get(key);
    if (kept?.generation === object.generation) object.kept = kept;
    for (const problem of object.problems) {
      const gaps = overview.gaps.get(gapKey({...object, ...problem})) ?? [];
      problem.causes = [...gather(gaps, gap => gap.hint).values()].map(([first]) => first);
    }
  }
}

/* One series' highest rate in each step, as {from, to, value}. `name` is as in a history. */
function peakSteps(object, name, scale = 1) {
  const peaks = object?.kept?.peaks, names = Object.keys(name);
  const series = peaks?.series.find(each => keyOf(each, ...names) === keyOf(name, ...names));
  if (!series) return [];
  const step = 1000 * peaks.step_seconds;
  const start = 1000 * peaks.end_seconds - step * series.values.length;
  return series.values.flatMap((value, i) => value === null ? [] :
    {from: start + i * step, to: start + (i + 1) * step, value: value * scale});
}
