/* Hands each scrape to the views, and draws them again when the reader asks for something else. */

/*
 * A view's read(scrape) gives its items, once for each scrape. draw(items) gives the elements for
 * those that pass the filter, and problems(item), if it is there, what the summary says of one.
 */
const VIEWS =
  [armedView, topdownView, cgroupsView, groupsView, slicesView, nicsView, registersView];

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

actions.expand = name => {
  if (!expandedLists.delete(name)) expandedLists.add(name);
  draw();
};

actions.sort = (group, order) => {
  sortOrders.set(group, order);
  draw();
};

actions.filter = text => {
  if (byId("filter").value !== text) byId("filter").value = text;
  setFilter(text);
  draw();
  const query = text ? `?${new URLSearchParams({q: text})}` : "";
  history.replaceState(null, "", location.href.replace(/[?#].*|$/, query));
};

byId("filter").oninput = event => actions.filter(event.target.value);
setFilter(byId("filter").value = new URLSearchParams(location.search).get("q") ?? "");
