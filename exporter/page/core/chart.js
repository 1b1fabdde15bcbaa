/* Charts: values over time, and a bar for each CPU. */

const CHART_POINTS = 60, SHORTEST_CHART = 30000;

const drawing = (name, width, ...children) =>
  element("svg", {class: name, viewBox: `0 0 ${width} 1`, preserveAspectRatio: "none",
    "aria-hidden": "true"}, children);

/* Runs of [time, value], broken wherever a value is missing or contact was lost. */
function stretches(points, line) {
  const runs = [[]];
  for (const {time, values, afterGap} of points) {
    if (afterGap || values[line] === undefined) runs.push([]);
    if (values[line] !== undefined) runs.at(-1).push([time, values[line]]);
  }
  return runs.filter(run => run.length);
}

/* The times that a tile's chart runs between, and the value at its top. */
function chartExtent({points, steps = []}) {
  const end = points.at(-1).time;
  return {end, start: Math.min(end - SHORTEST_CHART, points[0].time, steps[0]?.from ?? end),
    top: highest([...points.flatMap(point => point.values), ...steps.map(step => step.value)])};
}

/*
 * A line for each of a point's values, newest on the right. Behind them, where the object has a
 * period, is a bar for the highest sample of each step.
 */
function timeChart(tile) {
  const {points, steps = [], unit} = tile, {start, end, top} = chartExtent(tile);
  const x = time => Math.min(100, 100 * (time - start) / (end - start)).toFixed(2);
  const y = value => (1 - Math.max(0, value / (top || 1))).toFixed(3);
  const trace = run => `M${run.map(([time, value]) => `${x(time)} ${y(value)}`).join("L")}h0`;
  const bar = ({from, to, value}) => `M${x(from)} 1V${y(value)}H${x(to)}V1Z`;
  const lines = points[0].values.map((_, line) => {
    const runs = stretches(points, line);
    return element("g", {}, element("path", {class: "line", d: runs.map(trace).join("")}),
      element("path", {class: "area",
        d: runs.map(run => `${trace(run)}V1H${x(run[0][0])}Z`).join("")}));
  });
  const bars = steps.length > 0 && element("path", {class: "steps", d: steps.map(bar).join("")});
  return element("div", {class: "plot", "data-tile": tile.id},
    element("span", {class: "scale"}, top > 0 && quantity(top, unit)),
    drawing("chart", 100, bars, lines),
    element("span", {}, timeOfDay(start)), element("span", {}, timeOfDay(end)));
}

/* `cpus` are {cpu, value, tone}. One path holds all bars of a tone, however many there are. */
function cpuBars(cpus, unit) {
  const peak = highest(cpus.map(({value}) => value));
  const bars = [...cpus].sort((a, b) => a.cpu - b.cpu).map(({value, tone}, i) => {
    const height = tone === "bad" ? 1 : Math.max(0, value / peak || 0);
    return {tone, d: `M${i + .05} 1v-${height.toFixed(2)}h.9V1Z`};
  });
  const paths = gather(bars, ({tone}) => tone ?? "usual");
  const top = cpus.find(({value}) => value === peak);
  return [
    drawing("cpus", cpus.length, ["usual", "warning", "bad"].map(tone => paths.has(tone) &&
      element("path", {class: tone, d: paths.get(tone).map(({d}) => d).join("")}))),
    peak > 0 && small(`highest: CPU ${top.cpu}, ${quantity(peak, unit)}`)];
}
