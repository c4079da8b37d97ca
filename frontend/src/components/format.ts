const DATE_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export function formatTime(iso: string): string {
  return DATE_TIME.format(new Date(iso));
}

/** Rounding never turns a share into a certainty. */
export function formatPercent(share: number, digits = 0): string {
  const rounded = (share * 100).toFixed(digits);
  return share < 1 && Number(rounded) === 100 ? `>${100 - 10 ** -digits}%` : `${rounded}%`;
}

export function formatSeconds(seconds: number): string {
  const whole = Math.round(seconds);
  if (whole === 0) return "under 1 s";
  return whole < 60 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

/** "1 slide", "10,000 slides". */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
}

/** "second_opinion" becomes "Second opinion". */
export function sentenceCase(code: string): string {
  return code.charAt(0).toUpperCase() + code.slice(1).replaceAll(/[_-]/g, " ");
}

/** A small share keeps a digit, so that a focus does not read as none. */
export function formatShare(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  return formatPercent(share, share > 0 && share < 0.1 ? 1 : 0);
}

export function formatArea(mm2: number): string {
  return `${Number(mm2.toPrecision(mm2 < 10 ? 2 : 3)).toLocaleString(undefined, { maximumFractionDigits: 4 })} mm²`;
}
