import { Stack, Textarea } from "@mantine/core";
import { useRef } from "react";
import type { Schemas } from "@/api/client";
import { sentenceCase } from "@/components/format";
import { KeyCap } from "@/keys/KeyHelp";
import { useKeys } from "@/keys/useKeys";
import { useStore } from "@/store";
import type { Draft, Field } from "./draft";
import { FurtherQuestions, Option, Row } from "./FurtherQuestions";
import { MarkList } from "./MarkList";
import type { SavedForm } from "./SavedForm";

const CONFIDENCES: Schemas["Confidence"][] = ["high", "medium", "low"];

/** The value after `current`, and after the last one, none. */
export function cycle<Value>(values: Value[], current: Value | null): Value | null {
  return values[current === null ? 0 : values.indexOf(current) + 1] ?? null;
}

/** All that a reading may carry beside its answer. */
export function Details({ form, fields }: { form: SavedForm<Draft>; fields: Field[] }) {
  const draft = useStore(form);
  useKeys("Details", [
    {
      keys: ["v"],
      does: "Confidence: high, medium, low",
      run: () => form.change({ confidence: cycle(CONFIDENCES, draft.confidence) }),
    },
  ]);
  return (
    <Stack gap={8}>
      <CommentField value={draft.comment} onChange={(comment) => form.change({ comment })} />
      <FurtherQuestions form={form} fields={fields} />
      <Row title="Confidence">
        {CONFIDENCES.map((confidence) => (
          <Option
            key={confidence}
            title={sentenceCase(confidence)}
            on={confidence === draft.confidence}
            onChange={(on) => form.change({ confidence: on ? confidence : null })}
          />
        ))}
      </Row>
      <MarkList form={form} />
    </Stack>
  );
}

export function CommentField(props: { value: string; onChange: (comment: string) => void }) {
  const input = useRef<HTMLTextAreaElement>(null);
  useKeys("Details", [
    {
      keys: ["c"],
      does: "Comment; then Tab for more, Esc to leave",
      run: () => input.current?.focus(),
    },
  ]);
  return (
    <Textarea
      ref={input}
      aria-label="Comment"
      placeholder="Comment"
      size="xs"
      autosize
      maxRows={4}
      maxLength={4000}
      rightSection={<KeyCap name="c" />}
      rightSectionWidth={36}
      value={props.value}
      onChange={(event) => props.onChange(event.target.value)}
    />
  );
}
