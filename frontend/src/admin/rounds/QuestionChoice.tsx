import { FIRST_KEY } from "@/review/answers";
import { questionsOf, useProject } from "@/shell/context";
import { Choice } from "../shared/fields";

/** The titles of the questions that have classes, by key. */
export function useLearnable(): Record<string, string> {
  const learnable = questionsOf(useProject()).filter(({ choices }) => choices);
  return Object.fromEntries(learnable.map(({ key, title }) => [key, title]));
}

interface QuestionChoiceProps {
  label: string;
  /** Null is the first question. */
  value: string | null;
  onChange: (key: string | null) => void;
}

/** Absent where there is only one. */
export function QuestionChoice({ label, value, onChange }: QuestionChoiceProps) {
  const words = useLearnable();
  if (Object.keys(words).length < 2) return null;
  return (
    <Choice<string>
      label={label}
      words={words}
      value={value ?? FIRST_KEY}
      onChange={(key) => onChange(key === FIRST_KEY ? null : key)}
    />
  );
}
