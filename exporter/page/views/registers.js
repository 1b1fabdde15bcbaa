/* The registers of contexts: a counter's rate and peak, or a gauge's value. */

function registerTiles({running, ownerOf}) {
  const peaks = by(running("context_peak_rate"), "context", "mmr");
  const registers = type => [...by([...running(`nic_mmr_${type}`), ...running(`tile_mmr_${type}`)],
    "context", "mmr")];
  const tile = ([{labels}], ...notes) => ({title: labels.mmr, note: dotted(labels.context, notes),
    owner: ownerOf(labels), labels: {source: labels.source, device: labels.device}});
  return [
    ...registers("total").map(([key, samples]) => ({
      ...tile(samples, samples.length > 1 && `sum of ${samples.length}`), unit: "/s",
      values: [sumOfRates(samples)],
      steps: peakSteps(ownerOf(samples[0].labels), {mmr: samples[0].labels.mmr}),
      // The peaks of several tiles came at different moments, and do not add up.
      peak: peaks.get(key)?.length === 1 ? peaks.get(key)[0].value : undefined,
      asides: [peaks.get(key)?.length > 1 &&
        `peak of one ${quantity(highest(peaks.get(key).map(({value}) => value)), "/s")}`]})),
    ...registers("value").map(([, samples]) => ({
      ...tile(samples, "gauge", samples.length > 1 && `highest of ${samples.length}`), unit: "",
      values: [highest(samples.map(({value}) => value))]}))];
}

const registersView = {id: "registers", read: withHistory(registerTiles),
  draw: tiles => drawTiles("registers", 20, busiestFirst(tiles))};
