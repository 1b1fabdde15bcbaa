/* Counter groups: a tile for IPC, and for each metric and event. */

const MOST_TILES = 20;

/* How to show the rate of an event: its unit, and the factor that leads there. */
function rateUnit({event, unit = ""}) {
  if (/^(cpu|task)-clock\b/.test(event)) return {unit: "CPUs", scale: 1e-9};
  if (/^(runqueue-wait|throttled-time|(user|system|duration)_time)\b/i.test(event))
    return {unit: "s/s", scale: 1e-9};
  if (unit === "Joules") return {unit: "W", scale: 1};
  if (unit === "MiB") return {unit: "B/s", scale: 2 ** 20};
  return {unit: `${unit}/s`, scale: 1};
}

const scaled = (value, scale) => value === undefined ? undefined : value * scale;

/* A measure is {title, unit, lists, value}: value(...lists of samples) gives its figure. */
function eventMeasure(samples) {
  const {event, set} = samples[0].labels, {unit, scale} = rateUnit(samples[0].labels);
  return {title: event, set, unit, scale, lists: [samples],
    value: list => scaled(sumOfRates(list), scale)};
}

/* None if either event is counted in several ways, since any pair would be a guess. */
function ipcMeasures(events) {
  const lists = ["instructions", "cycles"].map(name =>
    events.filter(({labels}) => labels.event.split(":")[0].replace(/^cpu-/, "") === name));
  return !lists.every(list => by(list, "event", "set").size === 1) ? [] : [{title: "IPC",
    unit: "IPC", lists, value: (above, below) => divide(sumOfRates(above), sumOfRates(below))}];
}

function metricMeasure(samples) {
  const {metric, unit = ""} = samples[0].labels;
  return {title: metric, unit: unit === "ratio" ? "%" : unit, lists: [samples], isMean: true,
    value: meanOfValues};
}

function levelMeasure(samples) {
  const {event, set, unit = ""} = samples[0].labels;
  return {title: event, set, unit, lists: [samples], value: sumOfValues};
}

/* {owner, measures, topdown} for each running group, from those of its samples that are wanted. */
function groupMeasures({running, ownerOf}, wanted) {
  const all = ["group_events_total", "group_metric", "group_snapshot"].flatMap(running);
  return [...by(all.filter(wanted), "group")].map(([group, samples]) => {
    const families = gather(samples, sample => sample.family);
    const events = families.get("group_events_total") ?? [];
    const metrics = families.get("group_metric") ?? [];
    const levels = families.get("group_snapshot") ?? [];
    return {group, owner: ownerOf({group}), samples, events, topdown: metrics.filter(isTopdown),
      measures: [...ipcMeasures(events),
        ...[...by(metrics.filter(each => !isTopdown(each)), "metric").values()].map(metricMeasure),
        ...[...by(events, "event", "set").values()].map(eventMeasure),
        ...[...by(levels, "event", "set").values()].map(levelMeasure)]};
  });
}

/* The measure's figure for each value of one label. */
function measureBy({lists, value}, label) {
  const split = lists.map(list => by(list, label));
  return new Map([...split[0].keys()].map(key => [key, value(...split.map(map => map.get(key)))]));
}

function groupTiles(scrape) {
  const peaks = by(scrape.running("group_peak_rate"), "group", "event", "set");
  const groups = groupMeasures(scrape, ({labels}) => !labels.cgroup);
  return groups.flatMap(({group, owner, measures, topdown}) =>
    measures.map(measure => {
      const {title, set, unit, scale, lists, isMean} = measure, scopes = lists[0].length;
      const peak = scale && peaks.get(keyOf({group, title, set}, "group", "title", "set"));
      return {title, unit, owner, values: [measure.value(...lists)],
        feedsTopdown: Boolean(scale) && topdown.length > 0,
        note: dotted(group, set && `set ${set}`, isMean && scopes > 1 && `mean of ${scopes}`),
        peak: scaled(highest((peak || []).map(({value}) => value)), scale),
        steps: scale && peakSteps(owner, {event: title, set}, scale),
        cpus: [...measureBy(measure, "cpu")].map(([cpu, value]) => ({cpu, value}))};
    }));
}

/* A group's tiles stay together and in their order, but groups that count nothing go last. */
function idleLast(tiles) {
  const active = new Set(tiles.filter(tile => tile.activity).map(tile => tile.owner));
  return [...tiles].sort((a, b) => active.has(b.owner) - active.has(a.owner));
}

/* The events behind a top-down bar say less than the bar, so they wait to be asked for. */
function drawGroups(tiles) {
  const main = tiles.filter(tile => !tile.feedsTopdown);
  const most = filterWords.length ? MOST_TILES : Math.min(MOST_TILES, main.length);
  return drawTiles("groups", most, [...idleLast(main), ...tiles.filter(tile => tile.feedsTopdown)]);
}

const groupsView = {id: "groups", read: withHistory(groupTiles), draw: drawGroups};
