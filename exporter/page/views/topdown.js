/* Top-down: how a core's issue slots were spent, as a stacked bar. */

const TOPDOWN = {retiring: "Retiring", bad_speculation: "Bad speculation",
  frontend_bound: "Front-end bound", backend_bound: "Back-end bound"};
const isTopdown = ({labels}) => Object.hasOwn(TOPDOWN, labels.metric);

/* The four shares of some scopes together. An idle CPU has few slots, and so little `weight`. */
function topdownShares(samples, weight = () => 1) {
  const metrics = by(samples, "metric");
  return Object.keys(TOPDOWN).map(metric => {
    const scopes = (metrics.get(metric) ?? []).filter(({value}) => Number.isFinite(value));
    return divide(sum(scopes.map(scope => scope.value * weight(scope))), sum(scopes.map(weight)));
  });
}

/* Weighs a scope by its slots or cycles, if the group counts either. */
function cycleWeight(events) {
  const clocks = [...by(events, "event", "set").values()];
  const clock = [/\bslots\b/i, /^(cpu[-_])?cycles\b|clk_unhalted\.thread\b|not_halted_cyc/i]
    .map(name => clocks.find(([{labels}]) => name.test(labels.event))).find(Boolean);
  if (!clock) return undefined;
  const scopes = by(clock, "cpu", "socket"), total = sumOfRates(clock) ? sumOfRates : sumOfValues;
  return ({labels}) => total(scopes.get(keyOf(labels, "cpu", "socket")));
}

function stackedBar(shares, withFigures) {
  const parts = Object.entries(TOPDOWN)
    .map(([metric, title], i) => ({metric, title, share: shares[i]}));
  const text = parts.map(({title, share}) => `${title} ${quantity(share, "%")}`).join(", ");
  return element("div", {class: "stack", role: "img", title: text}, parts.map(({metric, share}) =>
    share > 0 && element("div", {class: metric, style: `width: ${(100 * share).toFixed(1)}%`},
      withFigures && share >= .12 && `${Math.round(100 * share)}%`)));
}

const topdownLegend = (shares = []) => div("wrap legend", Object.entries(TOPDOWN)
  .map(([metric, title], i) => element("span", {class: metric}, title,
    shares.length > 0 && [" ", bold(quantity(shares[i], "%"))])));

const scopeName = ({cpu, socket}) => cpu ? `CPU ${cpu}` : `socket ${socket}`;

function readTopdown({running, ownerOf}) {
  const events = by(running("group_events_total"), "group", "pmu");
  const metrics = running("group_metric").filter(each => isTopdown(each) && !each.labels.cgroup);
  return [...by(metrics, "group", "pmu")].map(([key, samples]) => {
    const {group, pmu} = samples[0].labels, owner = ownerOf(samples[0].labels);
    const scopes = [...by(samples, "cpu", "socket").values()]
      .map(scope => ({name: scopeName(scope[0].labels), shares: topdownShares(scope)}));
    return {key, group, pmu, problems: owner?.problems ?? [],
      text: `top-down topdown ${group} ${pmu ?? ""} ${objectText(owner)}`,
      shares: topdownShares(samples, cycleWeight(events.get(key) ?? [])),
      scopes: scopes.length > 1 ? scopes.sort((a, b) => byName(a.name, b.name)) : []};
  });
}

const drawTopdown = ({key, group, pmu, shares, scopes, problems}) => div("card",
  bold(group), " ", small(dotted(pmu, "share of issue slots")),
  stackedBar(shares, true), topdownLegend(shares), explainedLines(problems),
  shortened(`topdown ${key}`, 4, scopes, shown =>
    div("scopes", shown.map(scope => [small(scope.name), stackedBar(scope.shares)]))));

const topdownView = {id: "topdown", read: readTopdown, draw: items =>
  shortened("topdown", 4, troubleFirst(items), shown => div("", shown.map(drawTopdown)))};
