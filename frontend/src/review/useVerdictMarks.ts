import { useMemo } from "react";
import type { Schemas } from "@/api/client";
import type { Assignment } from "@/outbox/Outbox";
import { marksIn } from "@/reading/pointing";
import { SavedForm } from "@/reading/SavedForm";
import { formKey, useAbandonOnLeaving } from "@/reading/useDraft";
import { useStore } from "@/store";
import type { Mark, Marks } from "@/viewer/marks";
import type { Evidence } from "./evidence";

export type VerdictMarks = SavedForm<{ marks: Mark[] }>;

/** The evidence over the slide, and the reviewer's own marks, which go with the verdict. */
export function useVerdictMarks(
  assignment: Assignment | undefined,
  evidence: Evidence | undefined,
  /** The verdict that is being changed. Its marks are the ones to start from. */
  earlierId?: number,
) {
  const { form, fixed } = useMemo(() => {
    const isOwn = ({ source, source_id }: Schemas["SlideMark"]) =>
      source === "verdict" && source_id === earlierId;
    const marks = (evidence?.marks ?? [])
      .filter(isOwn)
      .map(({ points, label, question, wrong, note }) => ({
        points,
        label,
        question,
        wrong,
        note,
      }));
    return {
      form: new SavedForm<{ marks: Mark[] }>(formKey("verdict-marks", assignment), { marks }),
      fixed: evidence?.marks.filter((mark) => !isOwn(mark)),
    };
  }, [assignment, evidence, earlierId]);
  useAbandonOnLeaving(earlierId && evidence ? form : undefined);
  useStore(form);
  const model = evidence?.model;
  const marks: Marks = {
    model,
    fixed,
    own: evidence && marksIn(form, { question: model?.question }),
  };
  return { form, marks };
}
