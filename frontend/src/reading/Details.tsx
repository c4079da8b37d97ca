import { Chip, Group, NumberInput, Stack, Text, Textarea, TextInput } from "@mantine/core";
import { type ReactNode, useRef } from "react";
import type { Schemas } from "@/api/client";
import { sentenceCase } from "@/components/format";
import { KeyCap } from "@/keys/KeyHelp";
import { useKeys } from "@/keys/useKeys";
import { useStore } from "@/store";
import { type Draft, type Field, fieldFault } from "./draft";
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
      {fields.map((field) => (
        <OptionalField
          key={field.key}
          field={field}
          value={draft.fields[field.key] ?? ""}
          onChange={(value) => form.change({ fields: { ...draft.fields, [field.key]: value } })}
        />
      ))}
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

interface OptionalFieldProps {
  field: Field;
  value: boolean | number | string;
  onChange: (value: boolean | number | string) => void;
}

function OptionalField({ field, value, onChange }: OptionalFieldProps) {
  const input = { "aria-label": field.title, size: "xs", w: 110, value: value as string };
  return (
    <Row title={field.title}>
      {field.kind === "flag" &&
        [true, false].map((flag) => (
          <Option
            key={String(flag)}
            title={flag ? "Yes" : "No"}
            on={value === flag}
            onChange={(on) => onChange(on ? flag : "")}
          />
        ))}
      {field.kind === "number" && (
        <NumberInput<number>
          {...input}
          error={fieldFault(field, value)}
          rightSection={
            <Text size="xs" c="dimmed">
              {field.unit}
            </Text>
          }
          rightSectionWidth={36}
          onChange={onChange}
        />
      )}
      {field.kind === "text" && (
        <TextInput
          {...input}
          w={160}
          maxLength={1000}
          onChange={(event) => onChange(event.target.value)}
        />
      )}
    </Row>
  );
}

function Row({ title, children }: { title: string; children: ReactNode }) {
  return (
    <Group gap={4} wrap="nowrap" role="group" aria-label={title}>
      <Text size="xs" flex={1}>
        {title}
      </Text>
      {children}
    </Group>
  );
}

function Option(props: { title: string; on: boolean; onChange: (on: boolean) => void }) {
  return (
    <Chip
      size="xs"
      radius="sm"
      variant="filled"
      icon={null}
      checked={props.on}
      onChange={props.onChange}
      styles={{ label: { paddingInline: 10 } }}
    >
      {props.title}
    </Chip>
  );
}
