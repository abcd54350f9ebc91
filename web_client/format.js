// Dates, times and numbers, in the reader's locale.

const formatter = (options) => {
  const { format } = new Intl.DateTimeFormat(undefined, options);
  return (when) => format(new Date(when));
};

export const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
export const date = formatter({ dateStyle: "medium" });
export const day = formatter({ dateStyle: "full" });
export const time = formatter({ timeStyle: "short" });
export const second = formatter({ timeStyle: "medium" });
export const moment = formatter({ dateStyle: "medium", timeStyle: "short" });

export const number = new Intl.NumberFormat().format;
export const percent = new Intl.NumberFormat(undefined, { style: "percent" }).format;
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const memories = (n) => count(n, "memory", "memories");
export const duration = (ms) => (Math.abs(ms) < 999.5 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(2)} s`);
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Cuts between words where it can. */
export function clipped(text, length) {
  const letters = [...text.slice(0, 2 * length + 2)];
  if (letters.length <= length) return text;
  const kept = letters.slice(0, length + 1).join("");
  return `${kept.replace(/[,.]?\s+\S{0,12}$|.$/su, "")}…`;
}
