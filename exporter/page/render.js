/* Hands each scrape to the views, and draws them again when the reader asks for something else. */

/*
 * A view's read(scrape) gives its items, once for each scrape. draw(items) gives the elements for
 * those that pass the filter, and problems(item), if it is there, what the summary says of one.
 */
const VIEWS = [armedView, topdownView, cgroupsView, groupsView, slicesView, nicsView,
  registersView, presetsView];

function draw() {
  let found = 0;
  for (const view of VIEWS.filter(each => each.items)) {
    const items = matching(view.items);
    found += items.length;
    show(view.id, view.draw(items));
  }
  show("unmatched", armedView.items && filterWords.length > 0 && !found &&
    `Nothing matches \u201c${filterWords.join(" ")}\u201d.`);
}

function render(scrape, status) {
  for (const view of VIEWS) view.items = view.read(scrape);
  show("build", dotted(scrape.family("exporter_build_info")[0].labels.version, location.host));
  showSummary(scrape, status,
    VIEWS.filter(view => view.problems).flatMap(view => view.items.flatMap(view.problems)));
  updateCommand(scrape, status);
  draw();
}

/* A list opens below what the reader is looking at, and closes with its button still in view. */
actions.expand = (button, name) => {
  const wasExpanded = expandedLists.delete(name), position = scrollY;
  if (!wasExpanded) expandedLists.add(name);
  draw();
  if (wasExpanded) button.scrollIntoView({block: "nearest"});
  else scrollTo(scrollX, position);
};

actions.sort = (_button, group, order) => {
  sortOrders.set(group, order);
  draw();
};

function applyFilter(text) {
  if (byId("filter").value !== text) byId("filter").value = text;
  setFilter(text);
  draw();
}

const filterInAddress = () => new URLSearchParams(location.search).get("q") ?? "";

/* A link, or the first letter typed, is a step that Back undoes. Later letters belong to it. */
function changeFilter(text, isStep) {
  const query = text ? `?${new URLSearchParams({q: text})}` : "";
  const address = location.href.replace(/[?#].*|$/, () => query);
  if (isStep && text !== filterInAddress()) history.pushState(null, "", address);
  else history.replaceState(null, "", address);
  applyFilter(text);
}

actions.filter = (_link, text) => changeFilter(text, true);
byId("filter").oninput = event => changeFilter(event.target.value, !filterInAddress());
onpopstate = () => applyFilter(filterInAddress());
applyFilter(filterInAddress());
