import { ActionIcon, Group, Text } from "@mantine/core";
import { IconArrowDown, IconArrowUp, IconPlus } from "@tabler/icons-react";
import { api, client } from "@/api/client";
import { counted } from "@/components/format";
import { Label, WithScheme } from "@/components/labels";
import { ErrorAlert } from "@/components/states";
import type { Question } from "@/shell/context";
import { ActionButton, DialogButton, ROW, SMALL } from "../shared/actions";
import { refresh, useProjectParams } from "../shared/queries";
import { DataTable } from "../table/DataTable";
import {
  AddClass,
  type Class,
  EditClass,
  hasFixedClasses,
  MergeClass,
  ReadAgain,
} from "./classDialogs";

export function ClassList({ question }: { question: Question }) {
  const { path } = useProjectParams();
  const { classes, merged } = question;
  const changeable = !hasFixedClasses(question);
  // Also after a refusal, which means that another admin has changed them.
  const reorder = api.useMutation("put", "/api/v1/projects/{name}/questions/{key}/class-order", {
    onSettled: refresh,
  });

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
      <DialogButton {...ROW} dialog={<EditClass question={question} chosen={row} />}>
        Edit
      </DialogButton>
      {changeable && classes.length > 2 && (
        <DialogButton {...ROW} dialog={<MergeClass question={question} chosen={row} />}>
          Merge
        </DialogButton>
      )}
      <DialogButton {...ROW} dialog={<ReadAgain question={question} chosen={row} />}>
        Read again
      </DialogButton>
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
          <ActionButton
            {...ROW}
            send={() =>
              client.POST("/api/v1/projects/{name}/classes/{class_id}/restore", {
                params: { path: { ...path, class_id: id } },
              })
            }
          >
            Undo the merge
          </ActionButton>
        </Text>
      ))}
      <ErrorAlert error={reorder.error} />
      {changeable && (
        <Group>
          <DialogButton
            {...SMALL}
            leftSection={<IconPlus size={14} />}
            dialog={<AddClass question={question} />}
          >
            Add a class
          </DialogButton>
        </Group>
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
