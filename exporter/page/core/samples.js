/* Prometheus's text format, and sums over its samples. A sample is {labels, value, rate}. */

const SAMPLE = /(?<=^|\n)((pmc_\w+)[^\n]*) (\S+)\n/g, LABEL = /(\w+)="((?:[^"\\]|\\[^])*)"/g;

function parseLabels(series) {
  const labels = Object.create(null);
  for (const [, name, quoted] of series.matchAll(LABEL))
    labels[name] = quoted.replace(/\\(.)/g, (_, letter) => letter === "n" ? "\n" : letter);
  return labels;
}

/* The samples by series. Those of the scrape before save parsing the same labels again. */
function parseSamples(text, before) {
  const samples = new Map();
  for (const [, series, name, number] of text.matchAll(SAMPLE)) {
    if (name === "pmc_nic_stat" || name.endsWith("_bucket")) continue;
    const labels = before?.get(series)?.labels ?? parseLabels(series);
    samples.set(series, {family: name.slice("pmc_".length), labels, value: +number});
  }
  return samples;
}

function gather(items, keyOf) {
  const lists = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!lists.get(key)?.push(item)) lists.set(key, [item]);
  }
  return lists;
}

const keyOf = (labels, ...names) => names.map(name => labels[name] ?? "").join("\0");
const by = (samples, ...names) => gather(samples, ({labels}) => keyOf(labels, ...names));

/* What was not measured is undefined, here and in all that is made from it. It is never zero. */
function sum(values) {
  const known = values.filter(Number.isFinite);
  return known.length ? known.reduce((a, b) => a + b) : undefined;
}

const divide = (above, below) => Number.isFinite(above / below) ? above / below : undefined;
const mean = values => divide(sum(values), values.filter(Number.isFinite).length);
const sumOfRates = (samples = []) => sum(samples.map(sample => sample.rate));
const sumOfValues = (samples = []) => sum(samples.map(sample => sample.value));
const meanOfValues = (samples = []) => mean(samples.map(sample => sample.value));

/* The lower of two in the middle, so that of two CPUs the slow one stands out. */
function median(values) {
  const known = values.filter(Number.isFinite).sort((a, b) => a - b);
  return known[(known.length - 1) >> 1];
}

const highest = values => values.reduce((a, b) => b > (a ?? -Infinity) ? b : a, undefined);
