import { Chip, Group, SimpleGrid, Stack } from "@mantine/core";
import { className, describeLabel } from "@/components/labels";
import { useKeys } from "@/keys/useKeys";
import type { Scheme } from "@/shell/context";
import { useProject } from "@/shell/context";
import { useStore } from "@/store";
import { choicesOf, choiceTyped, leadsTo, sumOf } from "./choices";
import { cycle, Details } from "./Details";
import {
  type Answer,
  answerFrom,
  type Draft,
  fieldsWith,
  type OtherOutcome,
  REASONS,
  type Task,
  unanswered,
} from "./draft";
import { LabelPicker, labelKeys } from "./LabelPicker";
import type { SavedForm } from "./SavedForm";
import { useUndoKey } from "./useDraft";
import { useStopwatch } from "./useStopwatch";
import { useTypingFor } from "./useTypingFor";
import { ChoiceButton, PanelForm, Readout } from "./Workstation";

const OUTCOMES: Record<OtherOutcome, { key: string; title: string; meaning: string }> = {
  deferred: { key: "d", title: "Defer", meaning: "It waits in your history" },
  unsuitable: { key: "u", title: "Unsuitable", meaning: "Choose a reason, or write one" },
  atypical: { key: "a", title: "Atypical", meaning: "Needs more stains" },
  second_opinion: { key: "s", title: "Second opinion", meaning: "It goes to a reviewer" },
};

interface ReadingFormProps {
  form: SavedForm<Draft>;
  drawn: boolean;
  action: string;
  /** A reviewer has nobody to ask for a second opinion. */
  inReview?: boolean;
  task?: Task;
  onSubmit: (answer: Answer, summary: string) => void;
}

export function ReadingForm(props: ReadingFormProps) {
  const { form, drawn, action, inReview, task, onSubmit } = props;
  const project = useProject();
  const { scheme } = project;
  const draft = useStore(form);
  const choices = choicesOf(scheme);
  const choice = choiceTyped(choices, draft.typed);
  const fields = fieldsWith(project, choice, task);
  const missing = choice && unanswered(draft, fields);
  const outcomes = (Object.keys(OUTCOMES) as OtherOutcome[]).filter(
    (outcome) => !(inReview && outcome === "second_opinion"),
  );
  const type = (typed: string) => form.change({ typed, outcome: null, reason: null });
  const choose = (outcome: OtherOutcome, reason = draft.reason) =>
    form.change({ typed: "", outcome, reason: outcome === "unsuitable" ? reason : null });

  useKeys("Answer", [
    ...labelKeys(scheme, draft.typed, type),
    ...outcomes.map((outcome) => ({
      keys: [OUTCOMES[outcome].key],
      does: OUTCOMES[outcome].title + (outcome === "unsuitable" ? "; again for a reason" : ""),
      run: () => choose(outcome, outcome === draft.outcome ? cycle(REASONS, draft.reason) : null),
    })),
  ]);
  useUndoKey(form);
  useTypingFor(form, scheme);
  const stopwatch = useStopwatch(form, drawn);

  const answer = answerFrom(draft, choices, fields);
  const summary = choice
    ? describeLabel(scheme, choice.label, choice.gleason)
    : draft.outcome && OUTCOMES[draft.outcome].title;
  // A slide that will not load can be set aside, but not graded.
  const ready = answer && summary && (drawn || !choice);
  const submit = ready
    ? () => form.submit(() => onSubmit({ ...answer, seconds: stopwatch() }, summary))
    : undefined;

  return (
    <PanelForm action={action} onSubmit={submit}>
      <Stack gap={8}>
        <Readout
          {...describeDraft(scheme, draft)}
          {...(missing && { detail: `Now: ${missing.title}` })}
          complete={answer !== null}
        />
        <LabelPicker typed={draft.typed} onType={type} />
      </Stack>
      <Stack gap={8}>
        <SimpleGrid cols={2} spacing={4} role="group" aria-label="No label">
          {outcomes.map((outcome) => (
            <ChoiceButton
              key={outcome}
              chosen={outcome === draft.outcome}
              keyName={OUTCOMES[outcome].key}
              onClick={() => choose(outcome)}
            >
              {OUTCOMES[outcome].title}
            </ChoiceButton>
          ))}
        </SimpleGrid>
        {draft.outcome === "unsuitable" && (
          <Group gap={4} role="group" aria-label="Reason">
            {REASONS.map((reason) => (
              <Chip
                key={reason}
                size="xs"
                checked={reason === draft.reason}
                onChange={(on) => choose("unsuitable", on ? reason : null)}
              >
                {reason}
              </Chip>
            ))}
          </Group>
        )}
        <Details form={form} fields={fields} />
      </Stack>
    </PanelForm>
  );
}

function describeDraft(scheme: Scheme, draft: Draft): { main?: string; detail?: string } {
  if (draft.outcome) {
    const { title, meaning } = OUTCOMES[draft.outcome];
    return { main: title, detail: (draft.outcome === "unsuitable" && draft.reason) || meaning };
  }
  const isup = scheme.kind === "isup";
  const { typed } = draft;
  const choices = choicesOf(scheme);
  const choice = choiceTyped(choices, typed);
  if (choice?.gleason) {
    return {
      main: `${choice.gleason} = ${sumOf(choice)}`,
      detail: className(scheme, choice.label),
    };
  }
  if (choice) return { main: className(scheme, choice.label) };
  const detail = isup ? "Type both patterns, or B for benign" : "Type a label's number";
  if (!typed) return { detail };
  if (!choices.some((each) => leadsTo(each, typed))) return { main: `${typed}?`, detail };
  if (isup) return { main: `${typed[0]}+…`, detail: "Now the secondary pattern" };
  return { main: `${typed}…` };
}
