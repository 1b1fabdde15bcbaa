/* Whether the figures are live. If not, they are dimmed under a notice that stays in view. */

let lastContact;

function showContact(state, text, notice) {
  byId("live").className = `state ${state}`;
  document.body.classList.toggle("stale", state !== "live");
  document.title = dotted(state === "failing" && text, location.host, "pmc_exporter");
  show("live", text);
  show("notice", notice);
}

function showLive() {
  lastContact = new Date();
  showContact("live", "live");
}

function showStale(reason) {
  const isToday = lastContact?.toDateString() === new Date().toDateString();
  const time = isToday ? lastContact.toLocaleTimeString() : lastContact?.toLocaleString();
  showContact("failing", "not updating",
    [bold("Not updating"), `: ${reason}.`, time && ` Last contact at ${time}.`]);
}

const showAsleep = () => showContact("note", "catching up");
