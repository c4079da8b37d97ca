import type { Schemas } from "@/api/client";
import type { Project, Question } from "@/shell/context";
import { answerText, type Choice, choicesOf, choiceTyped, codeOf } from "./choices";

export type Answer = Schemas["Answer"];
export type OtherOutcome = Exclude<Schemas["Outcome"], "graded" | "withdrawn">;
export type Field = Omit<Schemas["NewQuestion"], "labels"> & {
  gradeAllows?: Schemas["Range"];
  /** The reader's answer for the case, from another slide. It is shown, and not sent again. */
  standing?: boolean | number | string;
  /** For a class or a flag. */
  options?: { title: string; value: boolean | string }[];
};

/** What the queue says of one slide. */
export type Task = Partial<Pick<Schemas["Task"], "question" | "waives_required" | "case_answers">>;

const YES_OR_NO = [
  { title: "Yes", value: true },
  { title: "No", value: false },
];

export const REASONS = ["Out of focus", "Too little tissue", "Artefact", "Poor staining"];

/** An answer in the making. It has digits or an outcome, never both. */
export interface Draft {
  typed: string;
  typedFor?: string;
  outcome: OtherOutcome | null;
  /** One of the usual reasons for "unsuitable". */
  reason: string | null;
  comment: string;
  confidence: Schemas["Confidence"] | null;
  marks: Schemas["NewMark"][];
  /** As the inputs hold them: "" is not filled in, and a number may still be text. */
  fields: Record<string, boolean | number | string>;
  seconds: number;
}

export function draftFrom(choices: Choice[], answer: Answer = {}): Draft {
  const { outcome = "graded" } = answer;
  // A reason belongs to its outcome, and must not stay behind in the comment.
  const [first = "", ...rest] = (answer.comment ?? "").split(". ");
  const reason = outcome === "unsuitable" && REASONS.includes(first) ? first : null;
  return {
    typed: codeOf(choices, answer.label),
    outcome: outcome === "graded" || outcome === "withdrawn" ? null : outcome,
    reason,
    comment: reason ? rest.join(". ") : (answer.comment ?? ""),
    confidence: answer.confidence ?? null,
    marks: answer.marks ?? answer.regions ?? [],
    fields: answer.fields ?? {},
    seconds: answer.seconds ?? 0,
  };
}

/** Null until the draft is complete and valid. */
export function answerFrom(draft: Draft, choices: Choice[], fields: Field[]): Answer | null {
  const choice = choiceTyped(choices, draft.typed);
  const unsuitable = draft.outcome === "unsuitable";
  const comment = [unsuitable && draft.reason, draft.comment.trim()].filter(Boolean).join(". ");
  const filled = fields.filter((field) => isAnswered(draft, field));
  if (!choice && !draft.outcome) return null;
  if (choice && unanswered(draft, fields)) return null;
  if (unsuitable && !comment) return null;
  if (filled.some((field) => fieldFault(field, draft.fields[field.key]))) return null;
  return {
    ...(choice ? { label: answerText(choice) } : { outcome: draft.outcome ?? undefined }),
    comment: comment || null,
    confidence: draft.confidence,
    marks: draft.marks,
    fields: Object.fromEntries(
      filled.map(({ key, kind }) => {
        const value = draft.fields[key] ?? "";
        return [key, kind === "number" ? Number(value) : value];
      }),
    ),
  };
}

/** A class that has been renamed or merged since it was chosen has to be chosen again. */
export function isAnswered(draft: Draft, { key, options }: Field): boolean {
  const given = draft.fields[key] ?? "";
  return options ? options.some(({ value }) => value === given) : given !== "";
}

/** The first question that a grade still needs an answer to. */
export function unanswered(draft: Draft, fields: Field[]): Field | undefined {
  return fields.find(
    (field) => field.required && field.standing === undefined && !isAnswered(draft, field),
  );
}

/** The further questions, with the values that the chosen label leaves possible. */
export function fieldsWith(
  project: Pick<Project, "fields" | "field_ranges">,
  choice: Choice | undefined,
  task: Task = {},
): Field[] {
  const ranges = choice && project.field_ranges[choice.label];
  return project.fields.map((question) => ({
    ...question,
    required: (question.required && !task.waives_required) || question.key === task.question,
    standing: task.case_answers?.[question.key],
    gradeAllows: ranges?.[question.key],
    options: question.kind === "flag" ? YES_OR_NO : optionsOf(question),
  }));
}

function optionsOf({ choices }: Question): Field["options"] {
  if (!choices) return undefined;
  return choicesOf({ ...choices.scheme, gleason_scores: choices.gleason_scores }).map((choice) => ({
    title: choice.gleason ?? choices.titles[choice.label]?.short ?? choice.label,
    value: answerText(choice),
  }));
}

export function fieldFault(field: Field, value: unknown): string | null {
  const { kind, minimum, maximum, gradeAllows } = field;
  if (kind !== "number" || (value ?? "") === "") return null;
  const number = Number(value);
  if (Number.isNaN(number)) return "Not a number";
  if (minimum != null && number < minimum) return `At least ${minimum}`;
  if (maximum != null && number > maximum) return `At most ${maximum}`;
  if (gradeAllows && (number < gradeAllows.minimum || number > gradeAllows.maximum)) {
    return "Not with this grade";
  }
  return null;
}
