import { Chip, Group, NumberInput, Stack, Text, TextInput } from "@mantine/core";
import { type ComponentProps, type KeyboardEvent, useRef } from "react";
import { KeyCap } from "@/keys/KeyHelp";
import { dropFocus, useKeys } from "@/keys/useKeys";
import { useStore } from "@/store";
import { type Draft, type Field, fieldFault, unanswered } from "./draft";
import type { SavedForm } from "./SavedForm";

type Value = Draft["fields"][string];

export function FurtherQuestions({ form, fields }: { form: SavedForm<Draft>; fields: Field[] }) {
  const draft = useStore(form);
  const list = useRef<HTMLDivElement>(null);
  const visited = useRef<string>(undefined);
  const chosenFrom = fields.filter(({ options }) => options);

  function jump() {
    const after = chosenFrom.findIndex(({ key }) => key === visited.current) + 1;
    const inTurn = [...chosenFrom.slice(after), ...chosenFrom.slice(0, after)];
    const next = unanswered(draft, inTurn) ?? inTurn[0];
    visited.current = next?.key;
    list.current?.querySelector<HTMLElement>(`[data-key="${next?.key}"] input`)?.focus();
  }
  const does = "Go to the next question; then a digit picks its answer";
  useKeys("Details", chosenFrom.length > 0 ? [{ keys: ["j"], does, run: jump }] : []);

  if (fields.length === 0) return null;
  return (
    <Stack ref={list} gap={8}>
      {fields.map((field) => (
        <Question
          key={field.key}
          field={field}
          value={draft.fields[field.key] ?? ""}
          onChange={(value) => form.change({ fields: { ...draft.fields, [field.key]: value } })}
        />
      ))}
    </Stack>
  );
}

function Question(props: { field: Field; value: Value; onChange: (value: Value) => void }) {
  const { field, value, onChange } = props;
  const input = {
    "aria-label": field.title,
    size: "xs",
    w: 110,
    value: value as string,
    placeholder: field.standing?.toString(),
  };
  const note = [field.subject === "case" && "whole case", field.required && "required"];

  function pickByDigit(event: KeyboardEvent) {
    // After a click the digits are still the grade's.
    const reachedByKey = (event.target as Element).matches("[data-by-key] *");
    if (!(field.options && reachedByKey && /^\d$/.test(event.key))) return;
    event.preventDefault();
    const option = field.options[(Number(event.key) + 9) % 10];
    if (!option) return;
    onChange(option.value);
    dropFocus();
  }

  return (
    <Row
      title={field.title}
      note={note.filter(Boolean).join(", ")}
      data-key={field.key}
      onKeyDown={pickByDigit}
      onFocus={({ currentTarget, target }) =>
        currentTarget.toggleAttribute("data-by-key", target.matches(":focus-visible"))
      }
    >
      {field.options && field.required && <KeyCap name="j" />}
      {field.options?.map((option) => (
        <Option
          key={option.title}
          title={option.title}
          on={(value === "" ? field.standing : value) === option.value}
          onChange={(on) => onChange(on ? option.value : "")}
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

type RowProps = ComponentProps<"div"> & { title: string; note?: string };

export function Row({ title, note, children, ...group }: RowProps) {
  return (
    <Group gap={4} justify="flex-end" role="group" aria-label={title} {...group}>
      <Text size="xs" flex="1 1 auto">
        {title} {note && <Text span inherit c="dimmed">{`(${note})`}</Text>}
      </Text>
      {children}
    </Group>
  );
}

export function Option(props: { title: string; on: boolean; onChange: (on: boolean) => void }) {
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
