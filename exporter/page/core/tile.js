/* Tiles: a figure, and its recent past. */

/*
 * A tile is {title, note, unit, values}, and may have an `owner` (its object), `labels` to be found
 * by, `problems`, a `badge`, `marks` for its values, a `peak`, other `asides`, and `cpus`.
 *
 * A view with this as its `read` keeps the points of each tile that makeTiles(scrape) gives.
 */
function withHistory(makeTiles) {
  let histories = new Map();
  return scrape => {
    const past = histories, tiles = makeTiles(scrape);
    histories = new Map();
    for (const tile of tiles) {
      const key = [tile.title, tile.note, tile.unit, tile.owner?.generation].join("\0");
      const earlier = (past.get(key) ?? []).slice(1 - CHART_POINTS)
        .filter(point => scrape.time - point.time < 2 * CHART_POINTS * scrape.interval);
      const {time, afterGap} = scrape;
      tile.points = [...earlier, {time, afterGap, values: tile.values}];
      tile.activity = sum(tile.points.flatMap(point => point.values)) ?? 0;
      tile.problems ??= tile.owner?.problems ?? [];
      tile.text = [tile.title, tile.note, labelText(tile.labels ?? {}), objectText(tile.owner),
        ...tile.problems.map(({what}) => what)].join(" ");
      histories.set(key, tile.points);
    }
    return tiles;
  };
}

const busiestFirst = tiles => [...tiles].sort((a, b) => b.activity - a.activity);

const problemText = ({what, detail}) => detail ? `${what}: ${detail}` : what;
const problemLines = problems => problems.map(problem =>
  element("p", {class: `problem ${problem.tone}`}, problemText(problem)));

function drawTile(tile, ...below) {
  const {title, note, unit, values, marks = [""], peak, cpus, problems} = tile;
  const figures = values.map((value, i) =>
    element("span", {class: "figure"}, marks[i] + quantity(value, unit)));
  const asides = dotted(peak !== undefined && `peak ${quantity(peak, unit)}`, tile.asides);
  return div(`tile ${toneOf(problems)}`, tile.badge && badge(...tile.badge),
    bold(breakable(title)), small(note), div("wrap", figures, asides && small(asides)),
    timeChart(tile.points), cpus?.length > 1 && cpuBars(cpus, unit),
    problemLines(problems.filter(({tone, detail}) => tone !== "note" && detail)), below);
}

const drawTiles = (name, most, tiles, draw = drawTile) =>
  shortened(name, most, troubleFirst(tiles), shown => div("tiles", shown.map(tile => draw(tile))));
