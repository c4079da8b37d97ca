import { type Context, createContext, use } from "react";
import type { Schemas } from "@/api/client";
import type { Outbox } from "@/outbox/Outbox";

type View = Schemas["ProjectView"];
export type Question = Schemas["QuestionView"];

/** With what the server says of its classes. */
export type Scheme = Schemas["LabelScheme"] & Pick<View, "titles" | "gleason_scores">;
/** `scheme` is the first question's, except inside `WithScheme`. */
export type Project = Omit<View, "scheme"> & { scheme: Scheme };

/** A number or a text has no classes. */
export function fullScheme(classes: Schemas["ClassesView"] | null): Scheme {
  if (!classes) return { kind: "nominal", classes: [], titles: {}, gleason_scores: {} };
  return { ...classes.scheme, titles: classes.titles, gleason_scores: classes.gleason_scores };
}

export function withFullScheme(view: View): Project {
  return { ...view, scheme: fullScheme(view) };
}

export function questionsOf(project: Project): Question[] {
  return [project.first_question, ...project.fields];
}

/** Undefined for one that is no longer asked. */
export function useQuestion(key: string | null | undefined): Question | undefined {
  return questionsOf(useProject()).find((question) => question.key === key);
}

export const MeContext = createContext<Schemas["Me"] | null>(null);
export const ProjectContext = createContext<Project | null>(null);
export const OutboxContext = createContext<Outbox | null>(null);

export const useMe = () => useProvided(MeContext);
export const useOutbox = () => useProvided(OutboxContext);
/** The project in the address. Only for screens under /projects/:name. */
export const useProject = () => useProvided(ProjectContext);

export function useProvided<Value>(context: Context<Value | null>): Value {
  const value = use(context);
  if (value === null) throw new Error("This screen is mounted outside the shell that it needs.");
  return value;
}
