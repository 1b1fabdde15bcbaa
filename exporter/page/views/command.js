/* The command that arms what was chosen from the catalogue. */

let chosen = {}, chosenName, wasCopied = false;
let controlSocket = "", takenNames = new Set();

const isChosen = (field, name) => [chosen[field]].flat().includes(name);

/* A JSON escape hides each character that a shell or a terminal could act on. */
const quoteJson = spec => `'${JSON.stringify(spec).replace(/[^ -&(-~]|!/g,
  letter => "\\u" + letter.charCodeAt().toString(16).padStart(4, "0"))}'`;

const quoteWord = word => /^[\w/.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/* A PUT replaces any group of its name, also one that was armed since the last poll. */
function freshName(stem) {
  for (;;) {
    const suffix = Math.random().toString(36).slice(2, 8);
    const name = `my-${stem.replace(/[^\w-]+/g, "-").slice(0, 48)}-${suffix}`;
    if (!takenNames.has(name)) return name;
  }
}

const choice = (field, name, attributes = {}) => element("button",
  {name: field, "aria-pressed": String(isChosen(field, name)), ...action("choose", field, name),
    ...attributes}, name);

function showCommand() {
  show("chosen", chosen.events?.length > 0 &&
    [small("Chosen:"), chosen.events.map(name => choice("events", name, {title: "Leave it out"}))]);
  show("curl", !chosenName ? "Choose a preset or some events." :
    `sudo curl --unix-socket ${quoteWord(controlSocket)} \\\n` +
    `  -X PUT http://localhost/api/v1/groups/${chosenName} -d ${quoteJson(chosen)}`);
  byId("copy").hidden = !chosenName;
}

function renameCommand() {
  const stem = chosen.preset ?? chosen.events?.[0];
  chosenName = stem && freshName(stem);
  wasCopied = false;
  show("copy", "Copy");
  showCommand();
}

/* Chooses a preset in place of all else, or adds an event. Either is dropped if it was chosen. */
function choose(field, name) {
  const events = (chosen.events ?? []).filter(event => event !== name);
  if (field === "preset") chosen = isChosen(field, name) ? {} : {preset: name};
  else chosen = {events: isChosen(field, name) ? events : [...events, name]};
  for (const button of document.querySelectorAll("button[aria-pressed]"))
    button.ariaPressed = isChosen(button.name, button.textContent);
  renameCommand();
  if (chosen.preset) byId("curl").scrollIntoView({block: "nearest", behavior: "smooth"});
}
actions.choose = (_button, field, name) => choose(field, name);

function updateCommand({objects}, status) {
  controlSocket = status.control_socket;
  takenNames = new Set([...objects.values()].map(({name}) => name));
  if (takenNames.has(chosenName)) renameCommand();
  else showCommand();
}

/* By the button or by hand. The last copy may have been run since the last poll. */
byId("curl").oncopy = () => {
  if (wasCopied) {
    renameCommand();
    getSelection().selectAllChildren(byId("curl"));
  }
  wasCopied = Boolean(chosenName);
};

/* Browsers give navigator.clipboard only to HTTPS and localhost, and most nodes are neither. */
byId("copy").onclick = () => {
  getSelection().selectAllChildren(byId("curl"));
  show("copy", document.execCommand("copy") ? "Copied" : "Selected");
};

showCommand();
