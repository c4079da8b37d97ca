import { Badge } from "@mantine/core";
import { Label } from "@/components/labels";

export const UNLIKE_FILTER = {
  name: "unlike_training",
  title: "Likeness",
  words: { true: "Unlike the training set", false: "Like the training set" },
} as const;

/** The model's label, with a badge if the slide is unlike those that it was trained on. */
export function ModelLabel({ label, unlike }: { label: string; unlike: boolean | null }) {
  return (
    <>
      <Label label={label} />
      {unlike && (
        <Badge color="yellow" ml="xs" title="Unlike the slides that the model was trained on">
          Unlike training
        </Badge>
      )}
    </>
  );
}
