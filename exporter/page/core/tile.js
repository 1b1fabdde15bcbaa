/* Tiles: a figure, and its recent past. */

/*
 * A tile is {title, note, unit, values}, and may have an `owner` (its object), `labels` to be found
 * by, `problems`, a `badge`, `marks` for its values, other `asides`, and `cpus`. One with a period
 * has the `peak` of its window, from /metrics, and its `steps` (see peakSteps).
 *
 * A view with this as its `read` keeps the points of each tile that makeTiles(scrape) gives.
 */
function withHistory(makeTiles) {
  let histories = new Map();
  return scrape => {
    const past = histories, tiles = makeTiles(scrape);
    const {afterGap, interval} = scrape, time = scrape.wall + clockAhead;
    for (const id of past.keys()) chartedTiles.delete(id);
    histories = new Map();
    for (const tile of tiles) {
      tile.id = JSON.stringify([tile.title, tile.note, tile.unit, tile.owner?.generation]);
      const earlier = (past.get(tile.id) ?? []).slice(1 - CHART_POINTS)
        .filter(point => point.time < time && time - point.time < 2 * CHART_POINTS * interval);
      tile.points = [...earlier, {time, afterGap, values: tile.values}];
      tile.period = tile.owner?.kept?.spec.period ?? "one period";
      tile.activity = sum([...tile.points.flatMap(point => point.values),
        ...(tile.steps ?? []).map(step => step.value)]) ?? 0;
      tile.problems ??= tile.owner?.problems ?? [];
      tile.text = [tile.title, tile.note, labelText(tile.labels ?? {}), objectText(tile.owner),
        ...tile.problems.map(({what}) => what)].join(" ");
      histories.set(tile.id, tile.points);
      chartedTiles.set(tile.id, tile);
    }
    return tiles;
  };
}

const busiestFirst = tiles => [...tiles].sort((a, b) => b.activity - a.activity);

const problemText = ({what, detail}) => detail ? `${what}: ${detail}` : what;
const problemLines = problems => problems.map(problem =>
  element("p", {class: `problem ${problem.tone}`}, problemText(problem)));

const MOST_CAUSES = 3;
const causeLine = ({detail, hint}) =>
  element("small", {class: "cause"}, prose(detail), hint && [". Remedy: ", prose(hint)]);

/* The same, with the cause and the remedy of each gap. */
const explainedLines = problems => problems.map(problem =>
  [problemLines([problem]), problem.causes?.slice(0, MOST_CAUSES).map(causeLine)]);

/* The steps tell when, but /metrics is first to know of a burst, and may look further back. */
function peakText({peak, steps = [], unit, period, owner, points}) {
  const most = highest(steps.map(step => step.value));
  const top = steps.findLast(step => step.value === most);
  if (!top || peak > top.value * 1.001) return peak !== undefined &&
    `peak ${quantity(peak, unit)} for ${period} in the last ${owner?.kept?.spec.window ?? "1m"}`;
  const span = duration((points.at(-1).time - steps[0].from) / 1000);
  return `peak ${quantity(top.value, unit)} for ${period} in the last ${span}` +
    (top.value > 0 ? `, at ${stepTimes(top)}` : "");
}

function drawTile(tile, ...below) {
  const {title, note, unit, values, marks = [""], cpus, problems} = tile;
  const figures = values.map((value, i) =>
    element("span", {class: "figure"}, marks[i] + quantity(value, unit)));
  const asides = dotted(peakText(tile), tile.asides);
  return div(`tile ${toneOf(problems)}`, tile.badge && badge(...tile.badge),
    bold(breakable(title)), small(note), div("wrap", figures, asides && small(asides)),
    timeChart(tile), cpus?.length > 1 && cpuBars(cpus, unit),
    problemLines(problems.filter(({tone, detail}) => tone !== "note" && detail)), below);
}

const drawTiles = (name, most, tiles, draw = drawTile) =>
  shortened(name, most, troubleFirst(tiles), shown => div("tiles", shown.map(tile => draw(tile))));
