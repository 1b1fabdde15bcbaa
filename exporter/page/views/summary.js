/* The lines at the top, which say what is wrong or not measured. The filter leaves them alone. */

const MOST_NAMED = 4;

function daemonProblems({family}, status) {
  const flag = name => family(name)[0]?.value, left = status.pause_expires_in_seconds;
  return [
    flag("exporter_config_last_reload_successful") === 0 && {tone: "bad", what: "Reload failed",
      detail: "the last good configuration is still in force. The log says why."},
    flag("paused") === 1 && {tone: "warning", what: "Paused",
      detail: `${left ? `${duration(left)} left. ` : ""}No group or slice counts until then, ` +
        "or until `pmcctl resume`."},
    flag("enforcement_enabled") === 0 && {tone: "warning", what: "Grants are not checked",
      detail: "any local user may count anything."},
  ].filter(Boolean);
}

/* Where causes differ, each name leads to its own. */
function sharedCause(problems) {
  const causes = gather(problems.flatMap(({causes = []}) => causes),
    cause => keyOf(cause, "detail", "hint"));
  return causes.size === 1 && causeLine([...causes.values()][0][0]);
}

function summaryLine(problems) {
  const {what, name, detail} = problems[0], rest = problems.length - MOST_NAMED;
  if (name === undefined)
    return element("p", {class: toneOf(problems)}, bold(what), ": ", prose(detail));
  return element("p", {class: toneOf(problems)}, bold(filterLink(what, what)), ": ",
    problems.slice(0, MOST_NAMED).map((problem, i) => [i > 0 && ", ",
      filterLink(problem.name, problem.name),
      problem.detail && problem.detail !== "all" && [" ", small(`(${problem.detail})`)]]),
    rest > 0 && [" ", filterLink(what, `and ${rest} more`)], sharedCause(problems));
}

/* `problems` are those of objects and NICs, each with the `name` of what has it. */
function showSummary(scrape, status, problems) {
  const all = [...daemonProblems(scrape, status), ...problems];
  const lines = [...gather(all, ({what}) => what).values()]
    .sort((a, b) => severity(b) - severity(a));
  const fine = severity(all) < TONES.indexOf("warning");
  const isKnown = !all.some(({isUnknown}) => isUnknown);
  show("summary", div(`card ${fine && isKnown ? "good" : toneOf(all)}`,
    fine && isKnown &&
      element("p", {}, bold("No faults"), !all.length && ": all that is armed is measured."),
    lines.map(summaryLine)));
}

const problemsOf = (name, problems) => problems.map(problem => ({...problem, name}));
