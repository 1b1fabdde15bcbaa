/* Which items of a list are shown: the filter, trouble first, and the button that shows all. */

const LONGEST_LIST = 2000;
const expandedLists = new Set();
let filterWords = [];

function setFilter(text) {
  filterWords = text.toLowerCase().split(/\s+/).filter(Boolean);
}

/* An item has the `text` that the filter searches, and may have `problems`. */
const matching = items => !filterWords.length ? items : items.filter(item => {
  const text = item.text.toLowerCase();
  return filterWords.every(word => text.includes(word));
});

/* Otherwise the order stays. Notes count as trouble only where `least` says so. */
function troubleFirst(items, least = "warning") {
  const rank = item => Math.max(severity(item.problems ?? []), TONES.indexOf(least) - 1);
  return [...items].sort((a, b) => rank(b) - rank(a));
}

/* draw(the first `most` items, or all if that was asked for), and the button that asks. */
function shortened(name, most, items, draw) {
  if (!items.length) return [];
  if (items.length <= most) return [draw(items)];
  const expanded = expandedLists.has(name), shown = items.slice(0, expanded ? LONGEST_LIST : most);
  const rest = `and ${items.length - shown.length} more`;
  return [draw(shown),
    element("button", {class: "more", "aria-expanded": String(expanded), ...action("expand", name)},
      expanded ? "Show fewer" : `${rest}: show all`),
    expanded && items.length > shown.length && small(` ${rest}, which the filter can reach`)];
}

const filterLink = (query, ...children) =>
  element("a", {href: `?q=${encodeURIComponent(query)}`, ...action("filter", query)}, children);
