/* Slices: each CPU's run time, errors and preempted runs, with the outliers marked and first. */

const FEWEST_RUNS = 3;
const SLOW = 1.25;           // times the median CPU's run time, as in the PmcSlowCore alert
const OFTEN_PREEMPTED = .25; // of its runs, beyond the median CPU's share
const SLICE_TOTALS =
  ["runs", "tsc_ticks", "instructions", "cycles", "errors", "preempted", "skipped"];

/* The daemon keeps each CPU's totals of half a minute and three runs ago, or more. */
function recentGains(owner, cpu, totals) {
  const earlier = owner.kept?.earlier_totals?.[cpu] ?? {};
  return Object.fromEntries(SLICE_TOTALS.map(name => [name, totals[name] - (earlier[name] ?? 0)]));
}

function markOutliers(cpus) {
  const usualTime = median(cpus.map(cpu => cpu.time));
  const usualShare = median(cpus.map(cpu => cpu.preemptedShare));
  for (const cpu of cpus) {
    cpu.slowdown = cpu.time / usualTime;
    cpu.isSlow = cpu.recent.runs >= FEWEST_RUNS && cpu.slowdown > SLOW;
    cpu.isPreempted = cpu.recent.preempted >= FEWEST_RUNS &&
      cpu.preemptedShare > usualShare + OFTEN_PREEMPTED;
    cpu.isUnjudged = cpu.recent.runs < FEWEST_RUNS && !cpu.isPreempted;
    cpu.tone = cpu.errors ? "bad" : cpu.isSlow || cpu.isPreempted ? "warning" : undefined;
  }
}

function outlierProblems(cpus) {
  const problem = (what, found, describe) => found.length > 0 &&
    {tone: "warning", what, detail: some(found.map(cpu => `CPU ${cpu.cpu}, ${describe(cpu)}`), 3)};
  const unjudged = cpus.filter(cpu => cpu.isUnjudged).map(({cpu}) => `CPU ${cpu}`);
  return [
    cpus.length > 1 && unjudged.length > 0 &&
      {tone: "note", what: "Too few runs to judge", detail: some(unjudged, 3), isUnknown: true},
    problem("Slow core", cpus.filter(cpu => cpu.isSlow).sort((a, b) => b.time - a.time),
      cpu => `${cpu.slowdown.toFixed(1)}\u00d7 the median`),
    problem("Often preempted", cpus.filter(cpu => cpu.isPreempted),
      cpu => `${Math.round(100 * cpu.preemptedShare)}% of runs`),
  ].filter(Boolean);
}

function sliceCpus(owner, samples, {family}) {
  const hertz = family("tsc_frequency_hertz")[0]?.value ?? 1;
  const gaps = new Set(owner.problems.filter(({what}) => what.includes("offline"))
    .flatMap(({items}) => items));
  return [...by(samples, "cpu")].map(([cpu, list]) => {
    const totals = Object.fromEntries(list.map(({family: name, value}) =>
      [name.replace(/^slice_|_total$/g, ""), value]));
    const measured = isRunning(owner) && !gaps.has(`cpu${cpu}`);
    const recent = measured ? recentGains(owner, cpu, totals) : {};
    return {cpu, recent, errors: totals.errors, preempted: totals.preempted,
      time: divide(recent.tsc_ticks / hertz, recent.runs),
      ipc: divide(recent.instructions, recent.cycles),
      clock: measured ? totals.clock_hertz : undefined,
      preemptedShare: divide(recent.preempted, recent.runs + recent.preempted)};
  });
}

function sliceTile(owner, cpus, timeUnit) {
  const {workload, variant} = owner.info, observes = workload === "observe";
  const gained = name => sum(cpus.map(cpu => cpu.recent[name]));
  const ipc = divide(gained("instructions"), gained("cycles"));
  const showsIpc = observes && !owner.problems.some(({items}) => items?.includes("ipc"));
  if (!observes) markOutliers(cpus);
  const outliers = outlierProblems(cpus), clock = median(cpus.map(cpu => cpu.clock));
  const meaning = showsIpc ? "IPC" : observes ? "time between visits" : "median time for one run";
  return {title: owner.name, note: `${dotted(workload, variant)}: ${meaning}`, owner, outliers,
    problems: [...owner.problems, ...outliers], unit: showsIpc ? "IPC" : timeUnit,
    badge: !isRunning(owner) && [owner.state, owner.state],
    values: [showsIpc ? ipc : median(cpus.map(cpu => cpu.time))],
    asides: [clock && `clock ${quantity(clock, "Hz")}`,
      !observes && ipc && `IPC ${quantity(ipc, "IPC")}`],
    cpus: observes && !showsIpc ? [] :
      cpus.map(cpu => ({...cpu, value: showsIpc ? cpu.ipc : cpu.time})),
    observes};
}

function sliceTiles(scrape) {
  const timeUnit = scrape.family("tsc_frequency_hertz").length ? "s" : "ticks";
  const samples = [...SLICE_TOTALS.map(name => `slice_${name}_total`), "slice_clock_hertz"]
    .flatMap(scrape.family);
  return [...by(samples, "slice")].map(([slice, list]) => {
    const owner = scrape.ownerOf({slice});
    return sliceTile(owner, sliceCpus(owner, list, scrape), timeUnit);
  });
}

function cpuTable({title, unit, cpus}) {
  const columns = [
    ["CPU", "cpu", String], ["run time", "time", time => quantity(time, unit), "isSlow"],
    ["clock", "clock", clock => quantity(clock, "Hz")], ["IPC", "ipc", ipc => quantity(ipc, "IPC")],
    ["errors", "errors", String, "errors"], ["preempted", "preempted", String, "isPreempted"],
  ].filter(([, field]) => field === "time" || cpus.some(cpu => cpu[field] !== undefined));
  const cell = cpu => ([, field, format, mark]) =>
    element("td", {class: Boolean(cpu[mark]) && (mark === "errors" ? "bad" : "warning")},
      cpu[field] === undefined ? ABSENT : format(cpu[field]));
  const rank = cpu => TONES.indexOf(cpu.tone);
  const ordered = [...cpus].sort((a, b) => rank(b) - rank(a) || a.cpu - b.cpu);
  return shortened(`slice ${title}`, 4, ordered, shown => table(
    columns.map(([head]) => element("th", {}, head)), shown.map(cpu => columns.map(cell(cpu)))));
}

const slicesView = {id: "slices", read: withHistory(sliceTiles),
  problems: tile => problemsOf(tile.title, tile.outliers),
  draw: tiles => drawTiles("slices", 6, [...tiles].sort((a, b) => a.observes - b.observes),
    tile => drawTile(tile, problemLines(tile.outliers.filter(({isUnknown}) => isUnknown)),
      !tile.observes && cpuTable(tile)))};
