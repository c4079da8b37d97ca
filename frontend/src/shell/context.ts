import { type Context, createContext, use } from "react";
import type { Schemas } from "@/api/client";
import type { Outbox } from "@/outbox/Outbox";

type View = Schemas["ProjectView"];

/** With what the server says of its classes. */
export type Scheme = Schemas["LabelScheme"] & Pick<View, "titles" | "gleason_scores">;
export type Project = Omit<View, "scheme"> & { scheme: Scheme };

export function withFullScheme(view: View): Project {
  const { scheme, titles, gleason_scores } = view;
  return { ...view, scheme: { ...scheme, titles, gleason_scores } };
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
