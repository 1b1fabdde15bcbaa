/* Groups with `cgroups`: a table for each, with a row for each cgroup, that sorts by any column. */

const NAME_COLUMN = "cgroup";
const sortOrders = new Map();  // by group: {column, ascending}

function cgroupTitle({cgroup, container_id, pod_uid, slurm_job_id, systemd_unit}) {
  if (container_id) return `container ${container_id.slice(0, 12)}`;
  if (pod_uid) return `pod ${pod_uid}`;
  if (slurm_job_id) return `job ${slurm_job_id}`;
  return systemd_unit ?? cgroup.slice(cgroup.lastIndexOf("/", cgroup.length - 2) + 1);
}

const columnTitle = ({title, set}) => set ? `${title} (set ${set})` : title;

/* The column that says best how busy a cgroup is. */
function busyColumn(measures) {
  const events = measures.filter(({scale}) => scale);
  return events.find(({unit}) => unit === "CPUs") ??
    events.find(({title}) => /cycles|slots/i.test(title)) ?? events[0] ?? measures[0];
}

function readCgroups(scrape) {
  return groupMeasures(scrape, ({labels}) => labels.cgroup).flatMap(each => {
    const {group, owner, samples, measures} = each, busy = busyColumn(measures);
    const ordered = busy ? [busy, ...measures.filter(measure => measure !== busy)] : [];
    const columns = ordered.map(measure =>
      ({title: columnTitle(measure), unit: measure.unit, values: measureBy(measure, "cgroup")}));
    const topdown = by(each.topdown, "cgroup"), parent = {group, owner, columns, topdown};
    return [...by(samples, "cgroup")].map(([path, [{labels}]]) => {
      const {event, metric, unit, set, cpu, socket, pmu, ...identity} = labels;
      return {parent, path, title: cgroupTitle(labels),
        text: `${labelText(identity)} ${objectText(owner)}`};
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

function drawCgroups(rows) {
  const {group, owner, columns, topdown} = rows[0].parent;
  const order = sortOrders.get(group) ?? {title: columns[0]?.title, ascending: false};
  const sorted = columns.find(({title}) => title === order.title);
  const peak = sorted && highest(rows.map(({path}) => sorted.values.get(path)));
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
  const row = ({path, title}) => withTopdown(
    [element("th", {scope: "row"}, title, small(breakable(path))),
      ...columns.map(each => cell(each, path))],
    element("td", {}, topdown.has(path) ? topdownBars(topdown.get(path)) : ABSENT));
  return div("card", bold(group), " ", small(counted(rows.length, "cgroup")),
    problemLines(owner?.problems ?? []), topdown.size > 0 && topdownLegend(),
    shortened(`cgroups ${group}`, 10, sortRows(rows, sorted, order.ascending), shown =>
      table(withTopdown(heads, element("th", {}, "top-down")), shown.map(row))));
}

function drawCgroupTables(rows) {
  const tables = [...gather(rows, row => row.parent)]
    .map(([{owner}, list]) => ({list, problems: owner?.problems}));
  return shortened("cgroups", 4, troubleFirst(tables), shown =>
    div("", shown.map(({list}) => drawCgroups(list))));
}

const cgroupsView = {id: "cgroups", read: readCgroups, draw: drawCgroupTables};
