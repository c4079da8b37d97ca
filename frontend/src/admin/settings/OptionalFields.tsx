import { ActionIcon, Button, Group, Text, TextInput } from "@mantine/core";
import { IconPlus, IconTrash } from "@tabler/icons-react";
import type { Schemas } from "@/api/client";
import { Card } from "../shared/Card";
import { Choice, NumberField } from "../shared/fields";

type Field = Schemas["NewQuestion"];

const KINDS = { number: "A number", flag: "Yes or no", text: "Text", class: "A class" };
const MAX_FIELDS = 20;

/** Readings store a field under its key, so a new one gets its key when saved, and keeps it. */
export function withKeys(fields: Field[]): Field[] {
  const taken = new Set(fields.map(({ key }) => key));
  return fields.map((field) => {
    if (field.key) return field;
    const words = field.title.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
    const stem =
      words
        .match(/[a-z][a-z0-9]*|(?<=[a-z].*)\d+/g)
        ?.join("_")
        .slice(0, 36) ?? "field";
    let key = stem;
    for (let number = 2; taken.has(key); number++) key = `${stem}_${number}`;
    taken.add(key);
    return { ...field, key };
  });
}

export function OptionalFields({
  fields,
  onChange,
}: {
  fields: Field[];
  onChange: (fields: Field[]) => void;
}) {
  return (
    <Card
      title="Optional fields"
      description="What readers may record beside the label. Removing one keeps its recorded values."
      actions={
        <Button
          variant="default"
          size="xs"
          leftSection={<IconPlus size={14} />}
          disabled={fields.length >= MAX_FIELDS}
          onClick={() => onChange([...fields, { key: "", title: "", kind: "number" }])}
        >
          Add a field
        </Button>
      }
    >
      {fields.map((field, at) => (
        <FieldRow
          // biome-ignore lint/suspicious/noArrayIndexKey: a new field has nothing else to go by
          key={at}
          field={field}
          number={at + 1}
          onChange={(changes) => onChange(fields.with(at, { ...field, ...changes }))}
          onRemove={() => onChange(fields.toSpliced(at, 1))}
        />
      ))}
    </Card>
  );
}

interface FieldRowProps {
  field: Field;
  number: number;
  onChange: (changes: Partial<Field>) => void;
  onRemove: () => void;
}

function FieldRow({ field, number, onChange, onRemove }: FieldRowProps) {
  const named = (name: string) => ({ "aria-label": name, placeholder: name });
  const limit = { optional: true, step: "any", w: 90 };
  return (
    <Group gap="xs" role="group" aria-label={`Field ${number}`}>
      <TextInput
        {...named("Title")}
        required
        flex="1 0 160px"
        value={field.title}
        onChange={(event) => onChange({ title: event.currentTarget.value })}
      />
      {field.key ? (
        <Text size="sm" w={120} px="sm">
          {KINDS[field.kind]}
        </Text>
      ) : (
        <Choice
          aria-label="Kind"
          w={120}
          words={KINDS}
          value={field.kind}
          onChange={(kind) => onChange({ kind, unit: null, minimum: null, maximum: null })}
        />
      )}
      <Group gap="xs" w={270}>
        {field.kind === "number" && (
          <>
            <TextInput
              {...named("Unit")}
              w={70}
              value={field.unit ?? ""}
              onChange={(event) => onChange({ unit: event.currentTarget.value || null })}
            />
            <NumberField
              {...named("Least")}
              {...limit}
              value={field.minimum}
              onChange={(minimum) => onChange({ minimum })}
            />
            <NumberField
              {...named("Most")}
              {...limit}
              min={Number.isFinite(field.minimum) ? (field.minimum as number) : undefined}
              value={field.maximum}
              onChange={(maximum) => onChange({ maximum })}
            />
          </>
        )}
      </Group>
      <ActionIcon variant="subtle" color="gray" aria-label="Remove the field" onClick={onRemove}>
        <IconTrash size={16} />
      </ActionIcon>
    </Group>
  );
}
