import { api, type Schemas } from "@/api/client";
import { useProject } from "@/shell/context";
import type { Mark, OwnMarks } from "@/viewer/marks";
import type { SavedForm } from "./SavedForm";

export type Pointing = Schemas["Pointing"];
export type MarksForm = Pick<SavedForm<{ marks: Mark[] }>, "get" | "change">;

/** The server takes no more with one answer. */
const MAX_MARKS = 200;
/** A round may find that marks have stopped helping. */
const FRESH_MS = 60_000;

/** Empty until it has loaded, for which no answer waits. */
export function usePointing(): Pointing[] {
  const params = { path: { name: useProject().name } };
  const options = { staleTime: FRESH_MS, refetchInterval: FRESH_MS };
  return api.useQuery("get", "/api/v1/projects/{name}/pointing", { params }, options).data ?? [];
}

/** The click that is asked for, and what it then records. */
interface Invitation {
  text: string;
  records: Pick<Mark, "question" | "label">;
}

/** The first class that an answer says is there, and that has no mark yet. */
export function invitationFor(
  pointing: Pointing[],
  answerTo: (question: string, isFirst: boolean) => string | undefined,
  marks: Mark[],
): Invitation | undefined {
  for (const [index, { question, title, shown_by, invited }] of pointing.entries()) {
    const key = index === 0 ? undefined : question;
    const answer = answerTo(question, index === 0) ?? "";
    const shown = (invited && Object.hasOwn(shown_by, answer) && shown_by[answer]) || [];
    const own = marks.filter((mark) => (mark.question ?? undefined) === key && !mark.wrong);
    // Where the answer leaves one class, a mark needs none, and so follows a change of mind.
    const named = shown.length > 1;
    const missing = shown.find((name) => !own.some(({ label }) => !named || label === name));
    if (missing === undefined) continue;
    const what = missing === "yes" ? title : missing;
    return {
      text: `Optional: click on the clearest place that shows ${what}, or press P.`,
      records: { question: key, label: named ? missing : undefined },
    };
  }
}

export function marksIn(form: MarksForm, records?: Invitation["records"]): OwnMarks {
  const keep = (marks: Mark[]) => form.change({ marks }, { alone: true });
  return {
    marks: form.get().marks,
    add: (mark) => keep([...form.get().marks, { ...records, ...mark }].slice(0, MAX_MARKS)),
    remove: (index) => keep(form.get().marks.toSpliced(index, 1)),
  };
}
