import { CloseButton, Group, NativeSelect, Stack, Text } from "@mantine/core";
import { dropFocus, useKeys } from "@/keys/useKeys";
import type { Mark } from "@/viewer/marks";
import { type MarksForm, marksIn, usePointing } from "./pointing";

/** The marks that will go with an answer, each with its class. Its parent watches the form. */
export function MarkList({ form }: { form: MarksForm }) {
  const pointing = usePointing();
  const { marks, remove } = marksIn(form);
  const removeLast = { keys: ["Delete"], does: "Remove the last mark", run: () => remove(-1) };
  useKeys("Details", [removeLast]);
  if (marks.length === 0) return null;

  function relabel(index: number, mark: Mark, label: string) {
    form.change(
      { marks: marks.with(index, { ...mark, label: label || undefined }) },
      { alone: true },
    );
    dropFocus(); // Or it would take the grading keys.
  }

  return (
    <Stack gap={2} mah={130} style={{ overflowY: "auto" }} role="group" aria-label="Marks">
      {marks.map((mark, index) => {
        const name = `${mark.points.length === 1 ? "Point" : "Region"} ${index + 1}`;
        const asked = pointing.find(({ question }) => question === mark.question) ?? pointing[0];
        const classes = new Set([...(asked?.classes ?? []), ...(mark.label ? [mark.label] : [])]);
        const unset = mark.wrong ? "a lesion" : "what the answer says";
        return (
          <Group key={name} gap={6} wrap="nowrap">
            <Text size="xs" flex="none">
              {name} is {mark.wrong && <b>not</b>}
            </Text>
            <NativeSelect
              size="xs"
              flex={1}
              aria-label={`Class of ${name.toLowerCase()}`}
              value={mark.label ?? ""}
              data={[
                { value: "", label: asked && asked !== pointing[0] ? asked.title : unset },
                ...classes,
              ]}
              onChange={(event) => relabel(index, mark, event.currentTarget.value)}
            />
            <CloseButton
              size="sm"
              aria-label={`Remove ${name.toLowerCase()}`}
              onClick={() => remove(index)}
            />
          </Group>
        );
      })}
    </Stack>
  );
}
