import { useMemo } from "react";
import { Navigate, useLocation, useNavigate } from "react-router";
import type { Schemas } from "@/api/client";
import { Label } from "@/components/labels";
import { isFor, standing } from "@/outbox/Outbox";
import type { Answer } from "@/reading/draft";
import { ReadingForm } from "@/reading/ReadingForm";
import { useDraft } from "@/reading/useDraft";
import { Workstation } from "@/reading/Workstation";
import { useOutbox, useProject } from "@/shell/context";
import { projectPath } from "@/shell/roles";
import { Cancel } from "./Cancel";

type OwnReading = Schemas["OwnHistoryRow"] & { assignment_id: number };

export function CorrectReadingPage() {
  const reading: OwnReading | null = useLocation().state;
  return reading ? <Correction reading={reading} /> : <Navigate to=".." relative="path" replace />;
}

function Correction({ reading }: { reading: OwnReading }) {
  const { name: project } = useProject();
  const outbox = useOutbox();
  const navigate = useNavigate();
  const assignment = useMemo(
    () => ({ id: reading.assignment_id, slide_id: reading.slide_id }),
    [reading],
  );
  // The Forward button brings back a row that has been corrected since.
  const newer = standing(outbox.letters.get()).find(
    (letter) => isFor(letter, assignment) && (letter.receipt ?? Infinity) > reading.id,
  );
  const earlier: Answer =
    newer && newer.kind !== "verdict"
      ? newer.body
      : { ...reading, label: reading.gleason ?? reading.label };
  const deferred = earlier.outcome === "deferred";
  const { form, marks } = useDraft(
    assignment,
    deferred ? { ...earlier, outcome: undefined } : earlier,
  );

  function submit(answer: Answer, summary: string) {
    const body = { ...answer, supersedes: reading.id };
    outbox.post({
      kind: reading.in_review ? "blind-grade" : "correction",
      project,
      assignment,
      body,
      summary,
    });
    // A blind grade is only half of a review.
    if (reading.in_review) void navigate(projectPath(project, "review"), { replace: true });
    else void navigate(-1);
  }

  return (
    <Workstation
      title={deferred ? "Answer" : "Change your answer"}
      aside={
        newer?.summary ?? (
          <Label label={reading.label} gleason={reading.gleason} otherwise={reading.outcome} />
        )
      }
      footer={<Cancel />}
      slideId={reading.slide_id}
      marks={marks}
    >
      {(drawn) => (
        <ReadingForm
          form={form}
          drawn={drawn}
          action="Save"
          inReview={reading.in_review}
          onSubmit={submit}
        />
      )}
    </Workstation>
  );
}
