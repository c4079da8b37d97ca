import { Badge, ColorSwatch, Group, Text } from "@mantine/core";
import { type ReactNode, useMemo } from "react";
import type { Schemas } from "@/api/client";
import { fullScheme, ProjectContext, type Scheme, useProject, useQuestion } from "@/shell/context";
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

/** For what is about another question than the first, or about a round's own classes. */
export function WithScheme(props: {
  of: Schemas["ClassesView"] | null | undefined;
  children: ReactNode;
}) {
  const { of: classes = null, children } = props;
  const project = useProject();
  const value = useMemo(() => ({ ...project, scheme: fullScheme(classes) }), [project, classes]);
  return <ProjectContext value={value}>{children}</ProjectContext>;
}

/** None for a number, or for a name that no class has now. */
export function ClassDot({ label }: { label: string }) {
  const { scheme } = useProject();
  if (!scheme.classes.includes(label)) return null;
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

/** An answer to any question. All but the first are named. */
export function AnswerLabel({ question: key, ...label }: LabelProps & { question: string }) {
  const question = useQuestion(key);
  const isFirst = question === useProject().first_question;
  if (label.label == null && !label.otherwise) return null;
  return (
    <span>
      {!isFirst && <Text span inherit c="dimmed">{`${question?.title ?? key}: `}</Text>}
      <WithScheme of={question?.choices}>
        <Label {...label} />
      </WithScheme>
    </span>
  );
}
