// Numbers as people read them.

export const number = (value) => value.toLocaleString("en");

export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;

export const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const scaled = bytes / 1024 ** power;
  return `${+scaled.toFixed(scaled < 100 ? 1 : 0)} ${units[power]}`;
}

export function duration(seconds) {
  if (seconds < 59.5) return `${+seconds.toFixed(seconds < 1 ? 2 : seconds < 10 ? 1 : 0)} s`;
  const whole = Math.round(seconds);
  const [large, small, units] =
    whole < 3600 ? [whole / 60, whole % 60, ["min", "s"]] : [whole / 3600, (whole / 60) % 60, ["h", "min"]];
  return `${Math.floor(large)} ${units[0]}${small >= 1 ? ` ${Math.floor(small)} ${units[1]}` : ""}`;
}

export const moment = (ms) => new Date(ms).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function listed(names) {
  const shown = names.length > 4 ? [...names.slice(0, 3), `${names.length - 3} more`] : names;
  return new Intl.ListFormat("en").format(shown);
}

/** node-2 comes before node-10. */
export const naturally = new Intl.Collator("en", { numeric: true }).compare;
