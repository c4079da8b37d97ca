import { useState } from "react";
import { isFor, standing } from "@/outbox/Outbox";
import type { Answer } from "@/reading/draft";
import { LastAnswer, useLastLetter, useUndo } from "@/reading/LastAnswer";
import { LostLease, NoSlide, SlidesLeft } from "@/reading/QueueState";
import { ReadingForm } from "@/reading/ReadingForm";
import { useDraft } from "@/reading/useDraft";
import { type Case, useQueue } from "@/reading/useQueue";
import { Workstation } from "@/reading/Workstation";
import { useOutbox, useProject } from "@/shell/context";
import { useStore } from "@/store";
import { ModelPanel, useModelOpinion } from "./ModelPanel";

export function GradingPage() {
  const project = useProject();
  const outbox = useOutbox();
  const queue = useQueue("queue");
  const { present } = queue;
  const { form, marks } = useDraft(present);
  const kept = standing(useStore(outbox.letters));
  const undo = useUndo(queue);
  const last = useLastLetter((letter) => letter.kind === "grade" || letter.kind === "correction");
  // Where the project shows the model, an answered slide stays on the screen for it.
  const [answered, setAnswered] = useState<{ slide: Case; summary: string }>();
  const showModel = present !== undefined && present === answered?.slide;
  const saved =
    showModel &&
    kept.some((letter) => isFor(letter, present) && letter.summary === answered.summary);
  const opinion = useModelOpinion(saved ? present : undefined);

  const footer = last && <LastAnswer letter={last} action="Undo" onTakeBack={() => undo(last)} />;
  if (!present) return <NoSlide queue={queue} footer={footer} />;

  const assignment = { id: present.id, slide_id: present.slide_id };
  const submit = (body: Answer, summary: string) => {
    outbox.post({ kind: "grade", project: project.name, assignment, body, summary });
    if (project.show_model_after_answer && body.outcome !== "deferred")
      setAnswered({ slide: present, summary });
    else queue.moveOn();
  };

  return (
    <Workstation
      title="Grade"
      aside={<SlidesLeft queue={queue} />}
      footer={footer}
      slideId={present.slide_id}
      upcomingSlideId={queue.upcoming?.slide_id}
      marks={showModel ? { fixed: marks.own?.marks, model: opinion.data } : marks}
    >
      {(drawn) =>
        showModel ? (
          <ModelPanel
            opinion={opinion}
            answer={answered.summary}
            saved={saved}
            onNext={queue.moveOn}
          />
        ) : (
          <>
            <LostLease queue={queue} />
            <ReadingForm
              form={form}
              drawn={drawn}
              action="Submit"
              task={queue.task}
              onSubmit={submit}
            />
          </>
        )
      }
    </Workstation>
  );
}
