/* A row for each object, and for any collector or NIC source that has a problem. */

function armedRow(object) {
  const {kind, name, problems} = object;
  const faulty = severity(problems) === TONES.indexOf("bad");
  const state = !faulty ? object.state : kind === "slice" ? "miscalculated" : "failing";
  return div("row", state && badge(state, state), bold(name), " ",
    small(dotted(kind, objectFacts(object).map(pair => pair.join(" ")))),
    problemLines(problems.map(problem =>
      problem.items ? {...problem, detail: some(problem.items, 64)} : problem)));
}

const armedView = {
  id: "armed",
  read: ({objects}) => [...objects.values()].map(object => ({...object, text: objectText(object)})),
  problems: ({name, problems}) => problemsOf(name, problems),
  draw: objects => !objects.length && !filterWords.length ? div("card", small("Nothing yet.")) :
    shortened("armed", 12, troubleFirst(objects, "note"), shown =>
      div("card", shown.map(armedRow))),
};
