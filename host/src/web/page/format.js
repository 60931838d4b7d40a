// Figures and times as they are written on the page.

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 });
const TENTHS = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const CLOCK = new Intl.DateTimeFormat("en", { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric" });

/** Stands for a figure that there isn't. */
export const NONE = "–";

/** @param {number} amount */
export const count = (amount) => WHOLE.format(amount);

/** @param {number} amount @param {string} noun */
export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** A rate, in which a trickle doesn't round to nothing. @param {number} amount */
export const rate = (amount) => (amount < 1 ? ROUGH : amount < 100 ? TENTHS : WHOLE).format(amount);

/** Only none rounds to 0%, and only all to 100%. @param {number} amount Out of 100. */
export function percent(amount) {
  if (amount > 0 && amount < 0.1) return "<0.1%";
  return `${TENTHS.format(amount < 100 ? Math.min(amount, 99.9) : amount)}%`;
}

/** @param {number[]} amounts */
export const sum = (amounts) => amounts.reduce((total, amount) => total + amount, 0);

/** @param {number} seconds */
export function span(seconds) {
  if (seconds < 10) return `${TENTHS.format(seconds)} s`;
  const [s, min, h] = [1, 60, 3600].map((unit) => Math.floor(seconds / unit));
  if (min < 1) return `${s} s`;
  if (h < 1) return `${min} min`;
  return h < 48 ? `${h} h ${min % 60} min` : `${Math.floor(h / 24)} days`;
}

/** @param {string | number} time */
export const clock = (time) => CLOCK.format(new Date(time));

/** The time of day, after the date unless that is today. @param {string | number} time */
export function moment(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? clock(time) : `${DAY.format(date)}, ${clock(time)}`;
}

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
