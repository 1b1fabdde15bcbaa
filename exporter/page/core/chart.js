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

/* A line for each of a point's values, from zero to their common peak, newest on the right. */
function timeChart(points) {
  const peak = highest(points.flatMap(point => point.values)) || 1, now = points.at(-1).time;
  const span = Math.max(SHORTEST_CHART, now - points[0].time);
  const x = time => (100 - 100 * (now - time) / span).toFixed(2);
  const y = value => (1 - Math.max(0, value / peak)).toFixed(3);
  const trace = run => `M${run.map(([time, value]) => `${x(time)} ${y(value)}`).join("L")}h0`;
  return drawing("chart", 100, points[0].values.map((_, line) => {
    const runs = stretches(points, line);
    return element("g", {}, element("path", {class: "line", d: runs.map(trace).join("")}),
      element("path", {class: "area",
        d: runs.map(run => `${trace(run)}V1H${x(run[0][0])}Z`).join("")}));
  }));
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
