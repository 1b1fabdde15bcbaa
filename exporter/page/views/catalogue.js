/* What this host can count: its presets, remedies for those it lacks, and an event search. */

const MOST_FOUND = 50, SEARCH_DELAY = 200;

function lackingRow(lacking) {
  const [{reason, detail, hint}] = lacking;
  return div("row", badge("warning", reason), bold(lacking.map(({name}) => name).join(", ")),
    element("p", {}, prose(detail)), hint && element("p", {}, small("Remedy: ", prose(hint))));
}

let presets = [], presetsFailure;

async function fetchPresets() {
  presets = (await getJson("presets", "presets")).presets
    .map(preset => ({...preset, text: dotted("preset", preset.name, preset.description)}))
    .sort((a, b) => b.available - a.available);
  if (presets.some(({name, available}) => !available && isChosen("preset", name)))
    choose("preset", chosen.preset);
}

function drawPresets(shown) {
  if (presetsFailure) return small(`Not known: ${presetsFailure}.`);
  const lacking = shown.filter(preset => !preset.available);
  return shown.length > 0 && [
    div("wrap", shown.map(({name, description, available}) =>
      choice("preset", name, {title: description, disabled: !available && ""}))),
    [...gather(lacking, preset => preset.hint).values()].map(lackingRow)];
}

const presetsView = {id: "presets", read: () => presets, draw: drawPresets};

function eventRow({name, pmu, description, available}) {
  return div("row", !available && badge("note", "not on this host"),
    choice("events", name, {disabled: !available && ""}), " ", small(dotted(pmu, description)));
}

/* Asks for more than it shows, so that events which are refused crowd out none that are not. */
async function findEvents(text) {
  const query = `match=${encodeURIComponent(text)}&limit=${4 * MOST_FOUND}`;
  const {events, total} = await getJson(`events?${query}`, "events");
  const rows = events.sort((a, b) => b.available - a.available).slice(0, MOST_FOUND).map(eventRow);
  if (total > rows.length)
    rows.push(div("row", small(`and ${total - rows.length} more: type more of the name`)));
  return total ? rows : small("No event matches.");
}

let latestSearch;

function search() {
  clearTimeout(latestSearch);
  const mine = latestSearch = setTimeout(async () => {
    const text = byId("search").value.trim();
    try {
      const rows = text && await findEvents(text);
      if (mine === latestSearch) show("found", rows);
    } catch (error) {
      if (mine !== latestSearch) return;
      show("found", small(error.message));
      if (error.status === 429) search();
    }
  }, SEARCH_DELAY);
}
byId("search").oninput = search;

/* Whether it worked. The figures do not depend on it, so a failure is no loss of contact. */
async function refreshCatalogue() {
  search();
  try {
    await fetchPresets();
    presetsFailure = undefined;
  } catch (error) {
    presets = [];
    presetsFailure = error.message;
  }
  return !presetsFailure;
}
