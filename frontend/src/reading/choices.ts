import type { Scheme } from "@/shell/context";

/** Something that a reader can answer, and the digits that type it. */
export interface Choice {
  code: string;
  label: string;
  gleason: string | null;
}

const LONGEST_SLIP = 8;

/** No code is the start of another, so what is typed never has two meanings. */
export function choicesOf(scheme: Omit<Scheme, "titles">): Choice[] {
  if (scheme.kind === "isup") {
    const scores = Object.entries(scheme.gleason_scores);
    return [
      { code: "0", label: "0", gleason: null },
      ...scores.map(([gleason, label]) => ({ code: gleason.replace("+", ""), label, gleason })),
    ];
  }
  const numbers = classNumbers(scheme.classes);
  const digits = String(Math.max(...numbers)).length;
  return scheme.classes.map((label, index) => ({
    code: String(numbers[index]).padStart(digits, "0"),
    label,
    gleason: null,
  }));
}

/** Classes count from 1, unless their names have numbers: 2 must not type "grade 1". */
function classNumbers(classes: string[]): number[] {
  const own = classes.map((name) => Number(name.match(/\d+/g)?.at(-1)));
  const taken = own.filter((number) => !Number.isNaN(number));
  const usable =
    taken.length > 0 && new Set(taken).size === taken.length && Math.max(...taken) < 100;
  if (!usable) return classes.map((_, index) => index + 1);
  const free = [...classes.keys()].filter((number) => !taken.includes(number));
  return own.map((number) => (Number.isNaN(number) ? (free.shift() as number) : number));
}

/** A score may be typed with its signs, and with its sum after it: 5+5=10. */
export function sumOf({ code, gleason }: Choice): string {
  return gleason ? String(Number(code[0]) + Number(code[1])) : "";
}

/** The signs that would go on with what is typed. Otherwise they are the viewer's keys. */
export function signsAfter(choices: Choice[], typed: string): string[] {
  const continues = (sign: string) =>
    choices.some(({ gleason }) => `${gleason}=`.startsWith(typed + sign));
  return ["+", "="].filter(continues);
}

/** Whether what is typed is this choice, or on the way to it. */
export function leadsTo(choice: Choice, typed: string): boolean {
  return typed !== "" && (choice.code + sumOf(choice)).startsWith(digitsOf(typed));
}

/** A key continues what is typed, else starts afresh. If it starts nothing, the slip is kept. */
export function typeKey(choices: Choice[], typed: string, key: string): string {
  const leads = (text: string) => choices.some((choice) => leadsTo(choice, text));
  if (leads(typed + key)) return typed + key;
  // The 0 that ends a mistyped score, as in 4+5=10, is not "benign".
  const midway = typed !== "" && (typed.endsWith("=") || !choiceTyped(choices, typed));
  const endsSlip = choices.some(({ gleason }) => gleason) && key === "0" && midway;
  return leads(key) && !endsSlip ? key : (typed + key).slice(0, LONGEST_SLIP);
}

export function choiceTyped(choices: Choice[], typed: string): Choice | undefined {
  return choices.find(
    (choice) => leadsTo(choice, typed) && digitsOf(typed).startsWith(choice.code),
  );
}

function digitsOf(typed: string): string {
  return typed.replace(/\D/g, "");
}

/** What the server is sent. */
export function answerText({ label, gleason }: Choice): string {
  return gleason ?? label;
}

/** The reverse of `answerText`; "" for a grade group that came without its patterns. */
export function codeOf(choices: Choice[], text: string | null | undefined): string {
  return choices.find((choice) => answerText(choice) === text)?.code ?? "";
}
