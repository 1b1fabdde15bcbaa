/* A row for each object, and for any collector or NIC source that has a problem. */

function armedRow(object) {
  const {kind, name, problems} = object;
  const faulty = severity(problems) === TONES.indexOf("bad");
  const state = !faulty ? object.state : kind === "slice" ? "miscalculated" : "failing";
  const words = facts => facts.map(pair => pair.join(" "));
  const spec = specFacts(object).filter(([field]) => !Object.hasOwn(object.info, field));
  return div("row", state && badge(state, state), bold(name), " ",
    small(dotted(kind, words(objectFacts(object)), words(spec))),
    explainedLines(problems.map(problem =>
      problem.items ? {...problem, detail: some(problem.items, 64)} : problem)));
}

/* Its tiles are not found by its events, or a search for one event would bring them all. */
const armedText = object =>
  `${objectText(object)} ${labelText(Object.fromEntries(specFacts(object)))}`;

const armedView = {
  id: "armed",
  read: ({objects}) => [...objects.values()].map(object => ({...object, text: armedText(object)})),
  problems: ({name, problems}) => problemsOf(name, problems),
  draw: objects => !objects.length && !filterWords.length ? div("card", small("Nothing yet.")) :
    shortened("armed", 12, troubleFirst(objects, "note"), shown =>
      div("card", shown.map(armedRow))),
};
