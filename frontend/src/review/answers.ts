import type { Schemas } from "@/api/client";
import type { Question } from "@/shell/context";

export const FIRST_KEY = "label";

/** What a reading said to a question, as `Label` takes it. */
export function answerIn(reading: Schemas["NamedReading"], question: Question) {
  const otherwise = reading.outcome === "graded" ? "no_answer" : reading.outcome;
  if (question.key === FIRST_KEY)
    return { label: reading.label, gleason: reading.gleason, otherwise };
  const value = reading.fields[question.key];
  if (value === undefined) return { label: null, gleason: null, otherwise };
  const text = typeof value === "boolean" ? (value ? "yes" : "no") : String(value);
  const group = question.choices?.gleason_scores[text];
  return { label: group ?? text, gleason: group ? text : null, otherwise };
}
