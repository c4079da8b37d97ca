import { ActionIcon, Button, Group, Text } from "@mantine/core";
import { IconArrowDown, IconArrowUp, IconPlus } from "@tabler/icons-react";
import { type ComponentType, useState } from "react";
import { api } from "@/api/client";
import { counted } from "@/components/format";
import { Label, WithScheme } from "@/components/labels";
import { ErrorAlert } from "@/components/states";
import type { Question } from "@/shell/context";
import { refresh, useProjectParams } from "../shared/queries";
import { RowButton } from "../table/columns";
import { DataTable } from "../table/DataTable";
import {
  AddClass,
  type Class,
  type ClassProps,
  EditClass,
  hasFixedClasses,
  MergeClass,
  ReadAgain,
} from "./classDialogs";

export function ClassList({ question }: { question: Question }) {
  const { path } = useProjectParams();
  const { classes, merged } = question;
  const [adding, setAdding] = useState(false);
  const [open, setOpen] = useState<{ Dialog: ComponentType<ClassProps>; id: number }>();
  const chosen = classes.find(({ id }) => id === open?.id);
  const changeable = !hasFixedClasses(question);
  // Also after a refusal, which means that another admin has changed them.
  const done = { onSettled: refresh };
  const reorder = api.useMutation(
    "put",
    "/api/v1/projects/{name}/questions/{key}/class-order",
    done,
  );
  const restore = api.useMutation(
    "post",
    "/api/v1/projects/{name}/classes/{class_id}/restore",
    done,
  );

  function arrow(row: Class, step: 1 | -1) {
    const ids = classes.map(({ id }) => id);
    const to = ids.indexOf(row.id) + step;
    const class_ids = ids.filter((id) => id !== row.id).toSpliced(to, 0, row.id);
    const Arrow = step > 0 ? IconArrowDown : IconArrowUp;
    return (
      <ActionIcon
        variant="subtle"
        color="gray"
        size="sm"
        aria-label={`Move ${row.name} ${step > 0 ? "down" : "up"}`}
        disabled={reorder.isPending || ids[to] === undefined}
        onClick={() =>
          reorder.mutate({ params: { path: { ...path, key: question.key } }, body: { class_ids } })
        }
      >
        <Arrow size={14} />
      </ActionIcon>
    );
  }

  const actions = (row: Class) => (
    <Group gap={2} wrap="nowrap" justify="flex-end">
      <RowButton onClick={() => setOpen({ Dialog: EditClass, id: row.id })}>Edit</RowButton>
      {changeable && classes.length > 2 && (
        <RowButton onClick={() => setOpen({ Dialog: MergeClass, id: row.id })}>Merge</RowButton>
      )}
      <RowButton onClick={() => setOpen({ Dialog: ReadAgain, id: row.id })}>Read again</RowButton>
      {changeable && arrow(row, -1)}
      {changeable && arrow(row, 1)}
    </Group>
  );

  return (
    <WithScheme of={question.choices}>
      <DataTable
        label={`Classes of ${question.title}`}
        rows={classes}
        columns={[
          { title: "Class", cell: ({ name }) => <Label label={name} /> },
          { title: "For readers", kind: "prose", cell: guidance },
          { title: "Actions", kind: "action", cell: actions },
        ]}
      />
      {merged.map(({ id, name, merged_into_id: into }) => (
        <Text key={id} size="sm" c="dimmed">
          {name} was merged into {[...classes, ...merged].find((each) => each.id === into)?.name}.{" "}
          <RowButton
            onClick={() => restore.mutate({ params: { path: { ...path, class_id: id } } })}
          >
            Undo the merge
          </RowButton>
        </Text>
      ))}
      <ErrorAlert error={reorder.error ?? restore.error} />
      {changeable && (
        <Group>
          <Button
            variant="default"
            size="xs"
            leftSection={<IconPlus size={14} />}
            onClick={() => setAdding(true)}
          >
            Add a class
          </Button>
        </Group>
      )}
      {adding && <AddClass question={question} onClose={() => setAdding(false)} />}
      {open && chosen && (
        <open.Dialog question={question} chosen={chosen} onClose={() => setOpen(undefined)} />
      )}
    </WithScheme>
  );
}

function guidance({ description, examples }: Class) {
  const parts = [examples.length > 0 && counted(examples.length, "picture"), description];
  const text = parts.filter(Boolean).join(" · ");
  return text ? (
    <Text inherit lineClamp={2}>
      {text}
    </Text>
  ) : null;
}
