import { Badge, ColorSwatch, Group, Text } from "@mantine/core";
import { type Scheme, useProject } from "@/shell/context";
import { classColour } from "./colours";
import { sentenceCase } from "./format";

export function className(scheme: Scheme, label: string): string {
  return scheme.titles[label]?.full ?? label;
}

export function shortClassName(scheme: Scheme, label: string): string {
  return scheme.titles[label]?.short ?? label;
}

export function describeLabel(scheme: Scheme, label: string, gleason?: string | null): string {
  return gleason ? `${gleason} · ${shortClassName(scheme, label)}` : className(scheme, label);
}

export function ClassDot({ label }: { label: string }) {
  const { scheme } = useProject();
  const colour = classColour(scheme, scheme.classes.indexOf(label));
  return <ColorSwatch component="span" color={colour} size={9} withShadow={false} flex="none" />;
}

interface LabelProps {
  label?: string | null;
  gleason?: string | null;
  /** Shown where there is no label: an outcome or a state, such as "second_opinion". */
  otherwise?: string | null;
  short?: boolean;
}

/** A label in the current project's scheme. */
export function Label({ label, gleason, otherwise, short }: LabelProps) {
  const { scheme } = useProject();
  if (label == null) return otherwise && <Badge color="gray">{sentenceCase(otherwise)}</Badge>;
  return (
    <Group component="span" display="inline-flex" gap={6} wrap="nowrap">
      <ClassDot label={label} />
      <Text span inherit fw={500}>
        {short && !gleason ? shortClassName(scheme, label) : describeLabel(scheme, label, gleason)}
      </Text>
    </Group>
  );
}
