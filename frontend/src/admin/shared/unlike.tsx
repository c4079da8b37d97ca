import { Badge } from "@mantine/core";

export const UNLIKE_FILTER = {
  name: "unlike_training",
  title: "Likeness",
  words: { true: "Unlike the training set", false: "Like the training set" },
} as const;

/** For a slide whose features are unlike those that the model was trained on. */
export function Unlike({ of }: { of: { unlike_training: boolean | null } }) {
  return (
    of.unlike_training && (
      <Badge color="yellow" ml="xs" title="Unlike the slides that the model was trained on">
        Unlike training
      </Badge>
    )
  );
}
