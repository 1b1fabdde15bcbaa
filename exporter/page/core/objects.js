/* The groups, slices and contexts of a scrape: their states, their labels and their problems. */

const KINDS = ["group", "slice", "context"];

/* A problem is {tone, what, detail}. The top of the page lists together all with one `what`. */
const TONES = ["good", "note", "warning", "bad"];
const severity = problems => highest(problems.map(({tone}) => TONES.indexOf(tone))) ?? 0;
const toneOf = problems => TONES[severity(problems)];

const objectKey = (kind, name) => `${kind}\0${name}`;

function ownerKey(labels) {
  const kind = KINDS.find(each => each in labels);
  return kind && objectKey(kind, labels[kind]);
}

/* What a host merely lacks is a note, or the page of every virtual machine would be in alarm. */
function gapProblems(gaps) {
  return [...by(gaps, "reason")].map(([reason, samples]) => ({
    tone: ["no_pmu", "unsupported"].includes(reason) ? "note" : "warning",
    reason, what: `Not measured (${reason})`,
    detail: some(samples.map(({labels}) => labels.item), 4),
    items: samples.map(({labels}) => labels.item)}));
}

function errorProblem(errors) {
  const counts = errors.map(({labels, value}) => `${value} on CPU ${labels.cpu}`);
  return {tone: "bad", what: "Wrong answers", detail: some(counts, 4)};
}

/* Also has an entry for any collector or NIC source that has a problem. */
function readObjects(family) {
  const objects = new Map();
  const find = (kind, name) => {
    const key = objectKey(kind, name);
    if (!objects.has(key)) objects.set(key, {kind, name, labels: {}, info: {}, problems: []});
    return objects.get(key);
  };
  for (const kind of KINDS) {
    for (const {labels: {[kind]: name, state, ...labels}} of family(`${kind}_state`))
      Object.assign(find(kind, name), {state, labels});
    for (const {labels: {[kind]: name, ...info}} of family(`${kind}_info`))
      find(kind, name).info = info;
  }
  for (const [name, errors] of by(family("slice_errors_total").filter(each => each.value), "slice"))
    find("slice", name).problems.push(errorProblem(errors));
  for (const gaps of by(family("unavailable"), "kind", "name").values())
    find(gaps[0].labels.kind, gaps[0].labels.name).problems.push(...gapProblems(gaps));
  for (const {labels, value} of family("scrape_collector_success"))
    if (!value) find("collector", labels.collector).problems.push(
      {tone: "bad", what: "Collector failing"});
  for (const object of objects.values())
    if (object.state === "pending")
      object.problems.push({tone: "note", what: "Waiting for its target"});
  return objects;
}

const isRunning = object => (object?.state ?? "running") === "running";

/* Labels as the filter sees them, so that both `web` and `team=web` find one. */
const labelText = labels => Object.entries(labels).map(pair => pair.join("=")).join(" ");

/* The user's own labels, and those parts of the spec that are not defaults. */
const objectFacts = ({info, labels}) => Object.entries({...info, ...labels})
  .filter(([name, value]) => Object.hasOwn(labels, name) || !/^(all|include|none)$/.test(value));

/* What it measures and how often, as [field, text]. A preset's events are known from its series. */
function specFacts({kept, kind, counts}) {
  const spec = kept?.spec ?? {}, named = spec.events || spec.sets || kind !== "group";
  const text = value => Array.isArray(value) ?
    value.map(text).join(value.some(Array.isArray) ? "; " : ", ") : value;
  return [...!named && counts?.size ? [["events", some([...counts], 16)]] : [],
    ...Object.entries(spec).map(([field, value]) => [field, text(value)])];
}

const objectText = object => !object ? "" : object.text ??= [object.kind, object.name, object.state,
  ...objectFacts(object).map(pair => pair.join("=")), ...object.problems.map(({what}) => what),
].join(" ");
