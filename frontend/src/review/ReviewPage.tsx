import { useNavigate } from "react-router";
import type { GivenVerdict } from "@/history/ChangeVerdictPage";
import { isFor, type Letter, standing } from "@/outbox/Outbox";
import type { Answer } from "@/reading/draft";
import { LastAnswer, useLastLetter, useUndo } from "@/reading/LastAnswer";
import { LostLease, NoSlide, SlidesLeft } from "@/reading/QueueState";
import { ReadingForm } from "@/reading/ReadingForm";
import { useDraft } from "@/reading/useDraft";
import { useQueue } from "@/reading/useQueue";
import { Workstation } from "@/reading/Workstation";
import { useOutbox, useProject } from "@/shell/context";
import { projectPath } from "@/shell/roles";
import { useStore } from "@/store";
import { useEvidence } from "./evidence";
import { useVerdictMarks } from "./useVerdictMarks";
import { VerdictForm } from "./VerdictForm";

/** Each slide is graded blind first. Only then does the server give the evidence. */
export function ReviewPage() {
  const { name: project } = useProject();
  const outbox = useOutbox();
  const queue = useQueue("review");
  const { present } = queue;
  const { form, marks } = useDraft(present);
  const letters = standing(useStore(outbox.letters));
  const gradedBlind =
    present && (present.awaits_verdict || letters.some((letter) => isFor(letter, present)));
  const evidence = useEvidence(gradedBlind ? present : undefined);
  const verdict = useVerdictMarks(present, evidence.data);
  const footer = <LastReview queue={queue} />;
  if (!present) return <NoSlide queue={queue} footer={footer} />;

  const assignment = { id: present.id, slide_id: present.slide_id };
  function submitBlindGrade(body: Answer, summary: string) {
    outbox.post({ kind: "blind-grade", project, assignment, body, summary });
    if (body.outcome === "deferred") queue.moveOn();
  }

  return (
    <Workstation
      title={gradedBlind ? "2. Give your verdict" : "1. Grade it blind"}
      aside={<SlidesLeft queue={queue} />}
      footer={footer}
      slideId={present.slide_id}
      upcomingSlideId={queue.upcoming?.slide_id}
      marks={gradedBlind ? verdict.marks : marks}
      wide
    >
      {(drawn) => (
        <>
          <LostLease queue={queue} />
          {gradedBlind ? (
            <VerdictForm
              key={present.id}
              assignment={assignment}
              evidence={evidence}
              marks={verdict.form}
              onDone={queue.moveOn}
            />
          ) : (
            <ReadingForm
              form={form}
              drawn={drawn}
              action="Submit and see the evidence"
              inReview
              task={queue.task}
              onSubmit={submitBlindGrade}
            />
          )}
        </>
      )}
    </Workstation>
  );
}

/** A deferral can be undone. A verdict stands until another replaces it. */
function LastReview({ queue }: { queue: ReturnType<typeof useQueue> }) {
  const navigate = useNavigate();
  const undo = useUndo(queue);
  const last = useLastLetter(endsReview);
  if (!last) return null;
  if (last.kind !== "verdict")
    return <LastAnswer letter={last} action="Undo" onTakeBack={() => undo(last)} />;

  const { project, assignment, receipt, body } = last;
  function change() {
    if (!receipt) return;
    const state: GivenVerdict = {
      id: receipt,
      assignment_id: assignment.id,
      slide_id: assignment.slide_id,
      comment: body.comment ?? null,
    };
    void navigate(projectPath(project, "history/verdict"), { state });
  }
  return <LastAnswer letter={last} action="Change" onTakeBack={change} />;
}

function endsReview(letter: Letter): boolean {
  return (
    letter.kind === "verdict" ||
    (letter.kind === "blind-grade" && letter.body.outcome === "deferred")
  );
}
