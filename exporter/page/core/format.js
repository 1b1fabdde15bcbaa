/* Numbers, times and lists as text. */

const ABSENT = "\u2013";
const PREFIXES = ["n", "\u00b5", "m", "", "k", "M", "G", "T", "P", "E"];

/* Three digits and an SI prefix. Only seconds take the small prefixes. */
function quantity(value, unit = "") {
  if (!Number.isFinite(value)) return ABSENT;
  if (unit === "%") return `${(100 * value).toFixed(1)}%`;
  if (unit === "IPC") return value.toFixed(2);
  if (unit === "CPUs") return `${value.toFixed(2)} CPUs`;
  const rounded = +value.toPrecision(3);  // first, or 999.7 ms would show as 1000 ms
  const power = Math.floor(Math.log10(Math.abs(rounded) || 1) / 3);
  const step = Math.max(unit === "s" ? -3 : 0, Math.min(6, power));
  const prefix = PREFIXES[step + 3], space = prefix && /^\w{3}/.test(unit) ? " " : "";
  return `${+(rounded / 1000 ** step).toPrecision(3)} ${prefix}${space}${unit}`.trim();
}

function duration(seconds) {
  const parts = [[seconds / 86400, "d"], [seconds / 3600 % 24, "h"], [seconds / 60 % 60, "min"],
    [seconds % 60, "s"]].map(([count, unit]) => `${Math.floor(count)} ${unit}`);
  const first = parts.findIndex(part => !part.startsWith("0"));
  return first < 0 ? "0 s" : parts.slice(first, first + 2).join(" ");
}

const timeOfDay = time => new Date(time).toLocaleTimeString("en-GB");

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const dotted = (...parts) => parts.flat().filter(Boolean).join(" \u00b7 ");

const some = (names, most = 8) => names.slice(0, most).join(", ") +
  (names.length > most ? ` and ${names.length - most} more` : "");

const byName = new Intl.Collator("en", {numeric: true}).compare;
