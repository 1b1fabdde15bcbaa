/* One scrape, with the rates that it and the one before it can vouch for. */

let generations = 0;

/*
 * An object that is replaced keeps its name, and some of its new totals may already have passed
 * the old ones. It is known by a change in what it measures, or by any one total that fell.
 */
function findReplaced(scrape, before) {
  const replaced = new Set();
  for (const [series, {family, labels, value}] of scrape.samples)
    if (family.endsWith("_total") && value < before.samples.get(series)?.value)
      replaced.add(ownerKey(labels));
  for (const [key, {signature, counts}] of scrape.objects) {
    const old = before.objects.get(key);
    if (signature !== old?.signature || [...counts].some(name => !old.counts.has(name)))
      replaced.add(key);
  }
  return replaced;
}

function addRates(scrape, before) {
  const seconds = (scrape.time - before.time) / 1000;
  for (const [series, sample] of scrape.samples) {
    if (!sample.family.endsWith("_total")) continue;
    const key = ownerKey(sample.labels), now = scrape.objects.get(key);
    const then = before.objects.get(key), change = sample.value - before.samples.get(series)?.value;
    if (change >= 0 && isRunning(now) && isRunning(then) && now?.generation === then?.generation)
      sample.rate = divide(change, seconds);
  }
}

/*
 * `before` is the scrape before, if any. Unless this one is `continuous` with it, there are no
 * rates. An object keeps its `generation` until it is replaced.
 */
function readScrape(answer, before, continuous) {
  const samples = parseSamples(answer.text, before?.samples);
  const families = gather(samples.values(), sample => sample.family);
  const family = name => families.get(name) ?? [];
  if (!family("exporter_build_info").length) throw foreignAnswer();

  // Groups are read first, so a NIC that holds up the answer must not bend their rates.
  const time = answer.time - 1000 * (sumOfValues(family("scrape_collector_duration_seconds")) ?? 0);
  const objects = readObjects(family), ownerOf = labels => objects.get(ownerKey(labels));
  const running = name => family(name).filter(({labels}) => isRunning(ownerOf(labels)));
  const scrape = {time, wall: answer.wall, continuous, samples, objects, family, running,
    ownerOf};
  for (const object of objects.values()) {
    object.signature = labelText({...object.info, ...object.labels});
    object.counts = new Set();
  }
  for (const {labels} of ["group_events_total", "nic_mmr_total", "tile_mmr_total"].flatMap(family))
    ownerOf(labels)?.counts.add(labels.event ?? labels.mmr);

  const replaced = before && findReplaced(scrape, before);
  for (const [key, object] of objects) {
    // What it has ever counted is kept, so that a starved event which returns is no change.
    const {generation, counts} = before && !replaced.has(key) ? before.objects.get(key)
      : {generation: ++generations, counts: object.counts};
    Object.assign(object, {generation, counts});
  }
  if (continuous) addRates(scrape, before);
  return scrape;
}
