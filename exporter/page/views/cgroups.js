/* Groups with `cgroups`: a table for each, with a row for each cgroup, that sorts by any column. */

const NAME_COLUMN = "cgroup";
const WAITS = "Waits for a neighbour", NOTABLE_WAIT = .1;
const sortOrders = new Map();  // by group: {column, ascending}

const lastPart = path => path.slice(path.lastIndexOf("/", path.length - 2) + 1);

/* `own` are the group's labels, which win over a pod's names and would be alike in every row. */
function cgroupTitle(labels, own) {
  const {cgroup, container_id, pod_uid, slurm_job_id, systemd_unit} = labels;
  const [namespace, pod, container] = ["namespace", "pod", "container"]
    .map(name => Object.hasOwn(own, name) ? undefined : labels[name]);
  if (pod) return [namespace, pod, container].filter(Boolean).join("/");
  if (container_id) return `container ${container_id.slice(0, 12)}`;
  if (pod_uid) return `pod ${pod_uid}`;
  if (slurm_job_id) return `job ${slurm_job_id}`;
  return systemd_unit ?? lastPart(cgroup);
}

/* Whom a cgroup waited for, longest first. A ratio is of one CPU, so many tasks can pass 100%. */
function waitTexts(samples = []) {
  return [...samples].sort((a, b) => b.value - a.value).map(({labels, value}) => {
    const {neighbour, neighbour_namespace, neighbour_pod} = labels;
    const name = neighbour_pod ? `${neighbour_namespace}/${neighbour_pod}` : lastPart(neighbour);
    return {ratio: value, text: `${Math.round(100 * value)}% for ${name}`};
  });
}

function waitProblems({title, waits: [longest]}) {
  return !(longest?.ratio >= NOTABLE_WAIT) ? [] :
    [{tone: "note", what: WAITS, name: title, detail: longest.text}];
}

const columnTitle = ({title, set}) => set ? `${title} (set ${set})` : title;

/* The column that says best how busy a cgroup is. */
function busyColumn(measures) {
  const events = measures.filter(({scale}) => scale);
  return events.find(({unit}) => unit === "CPUs") ??
    events.find(({title}) => /cycles|slots/i.test(title)) ?? events[0] ?? measures[0];
}

function readCgroups(scrape) {
  const waitedFor = by(scrape.running("group_waited_for_ratio"), "group", "cgroup");
  return groupMeasures(scrape, ({labels}) => labels.cgroup).flatMap(each => {
    const {group, owner, samples, measures} = each, busy = busyColumn(measures);
    const ordered = busy ? [busy, ...measures.filter(measure => measure !== busy)] : [];
    const columns = ordered.map(measure =>
      ({title: columnTitle(measure), unit: measure.unit, values: measureBy(measure, "cgroup")}));
    const topdown = by(each.topdown, "cgroup"), parent = {group, owner, columns, topdown};
    const gone = new Set(owner?.kept?.gone);
    return [...by(samples, "cgroup")].map(([path, [{labels}]]) => {
      const {event, metric, unit, set, cpu, socket, pmu, ...identity} = labels;
      const title = cgroupTitle(labels, owner?.labels ?? {}), isGone = gone.has(path);
      const waits = waitTexts(waitedFor.get(keyOf(labels, "group", "cgroup")));
      return {parent, path, title, isGone, waits,
        text: dotted(title, labelText(identity), objectText(owner), isGone && "gone",
          waits.length > 0 && WAITS, waits.map(({text}) => text))};
    });
  });
}

/* A cgroup with no figure goes last, whichever way the column runs. */
function sortRows(rows, column, ascending) {
  const sign = ascending ? 1 : -1;
  const named = (a, b) => byName(a.title, b.title) || byName(a.path, b.path);
  if (!column) return rows.sort((a, b) => sign * named(a, b));
  const rank = ({path}) => sign * (column.values.get(path) ?? sign * Infinity);
  return rows.sort((a, b) => rank(a) - rank(b) || named(a, b));
}

/* A hybrid CPU has a bar for each kind of core. */
const topdownBars = samples => [...by(samples, "pmu")]
  .map(([pmu, list]) => [pmu && small(pmu), stackedBar(topdownShares(list))]);

const cgroupHead = ({path, title, isGone, waits}) => element("th", {scope: "row"},
  title, isGone && [" ", badge("note", "gone")], small(breakable(path)),
  waits.length > 0 && element("small", {class: "problem warning"},
    `waits ${waits.map(({text}) => text).join(", ")}`));

function drawCgroups(rows) {
  const {group, owner, columns, topdown} = rows[0].parent;
  const order = sortOrders.get(group) ?? {title: columns[0]?.title, ascending: false};
  const sorted = columns.find(({title}) => title === order.title);
  const peak = sorted && highest(rows.map(({path}) => sorted.values.get(path)));
  const goneCount = rows.filter(({isGone}) => isGone).length;
  const head = title => {
    const active = title === (sorted?.title ?? NAME_COLUMN);
    const next = {title, ascending: active ? !order.ascending : title === NAME_COLUMN};
    return element("th", {"aria-sort": active && (order.ascending ? "ascending" : "descending")},
      element("button", action("sort", group, next), breakable(title)));
  };
  const cell = (column, path) => {
    const value = column.values.get(path), share = column === sorted && divide(value, peak);
    return element("td", {}, quantity(value, column.unit), column === sorted &&
      element("div", {class: "share", style: `width: ${(100 * (share ?? 0)).toFixed(0)}%`}));
  };
  // Top-down comes third, so that it is in view before a table scrolls sideways.
  const withTopdown = (cells, added) =>
    [cells.slice(0, 2), topdown.size > 0 && added, cells.slice(2)];
  const heads = [NAME_COLUMN, ...columns.map(({title}) => title)].map(head);
  const row = item => withTopdown(
    [cgroupHead(item), ...columns.map(each => cell(each, item.path))],
    element("td", {}, topdown.has(item.path) ? topdownBars(topdown.get(item.path)) : ABSENT));
  return div("card", bold(group), " ",
    small(dotted(counted(rows.length, "cgroup"), goneCount > 0 && `${goneCount} gone`)),
    explainedLines(owner?.problems ?? []), topdown.size > 0 && topdownLegend(),
    shortened(`cgroups ${group}`, 10, sortRows(rows, sorted, order.ascending), shown =>
      table(withTopdown(heads, element("th", {}, "top-down")), shown.map(row))));
}

function drawCgroupTables(rows) {
  const tables = [...gather(rows, row => row.parent)]
    .map(([{owner}, list]) => ({list, problems: owner?.problems}));
  return shortened("cgroups", 4, troubleFirst(tables), shown =>
    div("", shown.map(({list}) => drawCgroups(list))));
}

const cgroupsView = {id: "cgroups", read: readCgroups, problems: waitProblems,
  draw: drawCgroupTables};
