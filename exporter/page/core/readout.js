/* The value of a chart under the pointer. */

const chartedTiles = new Map();  // by id: those of the latest scrape

/* What was measured at that time. A point is a rate since the point before, or a level. */
function readoutLines({points, steps = [], unit, marks = [""], period}, time) {
  const step = steps.find(({from, to}) => from < time && time <= to);
  const point = points.find(each => each.time >= time);
  const isKnown = point && !point.afterGap && point !== points[0] &&
    point.values.some(Number.isFinite);
  const figures = values => values.map((value, i) => marks[i] + quantity(value, unit)).join(" ");
  const lines = [
    isKnown && `${figures(point.values)} at ${timeOfDay(point.time)}`,
    step && `peak ${quantity(step.value, unit)} for ${period} at ${stepTimes(step)}`,
  ].filter(Boolean);
  return lines.length ? lines : [`no figure for ${timeOfDay(time)}`];
}

const stepTimes = ({from, to}) => `${timeOfDay(from)}\u2013${timeOfDay(to)}`;

function showReadout(event) {
  const plot = event.target.closest?.(".plot"), readout = byId("readout");
  const tile = plot && chartedTiles.get(plot.dataset.tile);
  readout.hidden = !tile;
  if (!tile) return;
  const box = plot.getBoundingClientRect(), {start, end} = chartExtent(tile);
  const time = start + (end - start) * Math.min(1, (event.clientX - box.left) / box.width);
  show("readout", readoutLines(tile, time).map(line => div("", line)));
  const room = document.documentElement.clientWidth - readout.offsetWidth;
  const left = Math.max(0, Math.min(room, event.clientX - readout.offsetWidth / 2));
  readout.style.translate = `${left}px ${box.bottom}px`;
}

document.addEventListener("pointermove", showReadout);
document.addEventListener("pointerdown", showReadout);
document.addEventListener("scroll", () => byId("readout").hidden = true);
