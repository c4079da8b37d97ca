import { Popover, SimpleGrid, Stack, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import type { Schemas } from "@/api/client";
import { describeLabel, WithScheme } from "@/components/labels";
import { Loaded } from "@/components/states";
import { useKeys } from "@/keys/useKeys";
import type { Assignment } from "@/outbox/Outbox";
import { answerText, choicesOf, choiceTyped, codeOf } from "@/reading/choices";
import { CommentField } from "@/reading/Details";
import { LabelPicker, labelKeys } from "@/reading/LabelPicker";
import { MarkList } from "@/reading/MarkList";
import { SavedForm } from "@/reading/SavedForm";
import { formKey, useAbandonOnLeaving, useUndoKey } from "@/reading/useDraft";
import { useTypingFor } from "@/reading/useTypingFor";
import { ChoiceButton, PanelForm } from "@/reading/Workstation";
import { type Question, type Scheme, useOutbox, useProject, useQuestion } from "@/shell/context";
import { useStore } from "@/store";
import { answerIn, FIRST_KEY } from "./answers";
import { EvidencePanel } from "./EvidencePanel";
import { type Evidence, standingReadings, type useEvidence } from "./evidence";
import type { VerdictMarks } from "./useVerdictMarks";

/** Nothing is chosen at first, so a second Enter after the blind grade rules on nothing. */
interface Ruling {
  verdict: Schemas["Verdict"] | null;
  /** A class's code, or a number. */
  typed: string;
  typedFor?: string;
  comment: string;
}

interface VerdictFormProps {
  assignment: Assignment;
  evidence: ReturnType<typeof useEvidence>;
  marks: VerdictMarks;
  /** The verdict that this one replaces. */
  earlier?: { id: number; comment: string | null };
  onDone: () => void;
}

export function VerdictForm(props: VerdictFormProps) {
  const question = useQuestion(props.evidence.data?.question);
  return (
    <Loaded query={props.evidence}>
      {(evidence) =>
        question ? (
          <WithScheme of={question.choices}>
            <Verdict {...props} evidence={evidence} question={question} />
          </WithScheme>
        ) : (
          <PanelForm action="Go on" onSubmit={props.onDone}>
            <Text size="sm">
              The project no longer asks the question that this review was about.
            </Text>
          </PanelForm>
        )
      }
    </Loaded>
  );
}

function Verdict(
  props: Omit<VerdictFormProps, "evidence"> & { evidence: Evidence; question: Question },
) {
  const { assignment, evidence, question, earlier } = props;
  const { name: project, scheme } = useProject();
  const outbox = useOutbox();
  const [form] = useState(() => {
    const blank: Ruling = { verdict: null, typed: "", comment: earlier?.comment ?? "" };
    return new SavedForm(formKey("verdict", assignment), blank);
  });
  useAbandonOnLeaving(earlier && form);
  useUndoKey(form);
  useTypingFor(form, scheme);
  const ruling = useStore(form);
  const choices = choicesOf(scheme);
  const own = standingReadings(evidence).find((reading) => reading.assignment_id === assignment.id);
  const blind = own && answerIn(own, question);
  const isNumber = question.kind === "number";
  const ownCode = isNumber ? (blind?.label ?? "") : codeOf(choices, blind?.gleason ?? blind?.label);

  const type = (typed: string) => form.change({ verdict: typed ? "correct" : null, typed });
  const confirm = () => evidence.label !== null && form.change({ verdict: "confirm", typed: "" });
  const exclude = () => form.change({ verdict: "exclude", typed: "" });
  useKeys("Verdict", [
    { keys: ["k"], does: "Confirm: keep the label", run: confirm },
    { keys: ["g"], does: "Correct it to your blind grade", run: () => type(ownCode) },
    ...(isNumber ? [] : labelKeys(scheme, ruling.typed, type)),
    { keys: ["x"], does: exclusion(question), run: exclude },
  ]);

  const decided = decide(question, scheme, ruling, evidence);
  function submit({ summary, given }: NonNullable<typeof decided>) {
    const comment = ruling.comment.trim() || null;
    const { marks } = props.marks.get();
    props.marks.discard();
    const body = { ...given, comment, marks, judged: evidence.judged, supersedes: earlier?.id };
    outbox.post({ kind: "verdict", project, assignment, body, summary });
    props.onDone();
  }

  const pinned = (
    <Stack gap={6} px={14} pt={10} style={{ borderTop: "var(--hairline)" }}>
      <SimpleGrid
        cols={evidence.label === null ? 2 : 3}
        spacing={4}
        role="group"
        aria-label="Verdict"
      >
        {evidence.label !== null && (
          <ChoiceButton chosen={decided?.confirms ?? false} keyName="k" onClick={confirm}>
            Confirm
          </ChoiceButton>
        )}
        {isNumber ? (
          <TextInput
            type="number"
            step="any"
            size="xs"
            aria-label="Correct to"
            placeholder="Correct to"
            value={ruling.typed}
            onChange={(event) => type(event.currentTarget.value)}
          />
        ) : (
          <CorrectButton
            chosen={ruling.verdict === "correct" && !decided?.confirms}
            typed={ruling.typed}
            suggested={ownCode}
            onType={type}
          />
        )}
        <ChoiceButton chosen={ruling.verdict === "exclude"} keyName="x" onClick={exclude}>
          Exclude
        </ChoiceButton>
      </SimpleGrid>
      <MarkList form={props.marks} />
      <CommentField value={ruling.comment} onChange={(comment) => form.change({ comment })} />
    </Stack>
  );

  return (
    <PanelForm
      pinned={pinned}
      action={
        decided?.summary ?? (ruling.typed ? `Correct to ${ruling.typed}…` : "Give the verdict")
      }
      onSubmit={decided && (() => form.submit(() => submit(decided)))}
    >
      <EvidencePanel evidence={evidence} question={question} own={own} />
    </PanelForm>
  );
}

interface CorrectButtonProps {
  chosen: boolean;
  typed: string;
  /** The code of the reviewer's blind grade. */
  suggested: string;
  onType: (typed: string) => void;
}

function CorrectButton({ chosen, typed, suggested, onType }: CorrectButtonProps) {
  const [picking, setPicking] = useState(false);
  function pick(code: string) {
    onType(code);
    setPicking(!picking);
  }
  return (
    <Popover opened={picking} onChange={setPicking} position="top" width={300} shadow="md">
      <Popover.Target>
        <ChoiceButton chosen={chosen} keyName="g" onClick={() => pick(typed || suggested)}>
          Correct
        </ChoiceButton>
      </Popover.Target>
      <Popover.Dropdown p="xs" mah="60dvh" style={{ overflowY: "auto" }}>
        <LabelPicker typed={typed} onType={pick} />
      </Popover.Dropdown>
    </Popover>
  );
}

function exclusion({ key }: Question): string {
  return key === FIRST_KEY ? "Exclude the slide" : "Leave this question unanswered";
}

function decide(
  question: Question,
  scheme: Scheme,
  { verdict, typed }: Ruling,
  evidence: Evidence,
) {
  if (verdict === "exclude") return { given: { verdict }, summary: exclusion(question) };
  const number = { code: typed, label: typed, gleason: null };
  const choice =
    question.kind === "number"
      ? typed
        ? number
        : undefined
      : choiceTyped(choicesOf(scheme), typed);
  const result = verdict === "confirm" ? evidence : choice;
  if (!verdict || !result?.label) return undefined;
  // The server counts a correction to the same class as a confirmation.
  const confirms = result.label === evidence.label;
  return {
    given: { verdict, label: choice && answerText(choice) },
    confirms,
    summary: `${confirms ? "Confirm" : "Correct to"} ${describeLabel(scheme, result.label, result.gleason)}`,
  };
}
