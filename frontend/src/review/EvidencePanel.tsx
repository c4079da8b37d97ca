import { Badge, Group, Paper, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { formatPercent, formatSeconds, sentenceCase } from "@/components/format";
import { LossTrace } from "@/components/LossTrace";
import { Label } from "@/components/labels";
import { Probabilities } from "@/components/Probabilities";
import { Comment, SlideTimeline } from "@/components/SlideTimeline";
import { useProject } from "@/shell/context";
import { type Evidence, standingReadings } from "./evidence";
import { SimilarSlides } from "./SimilarSlides";

type Reading = Schemas["NamedReading"];

const WHY: Partial<Record<Schemas["Reason"], string>> = {
  flagged: "It is among the labels that the model agrees with least.",
  disputed: "Its answers differ, or a reader asked for a second opinion.",
  control: "Drawn at random, to estimate the cohort's error rate.",
};

export function EvidencePanel({ evidence, own }: { evidence: Evidence; own?: Reading }) {
  const { model, training, similar } = evidence;
  const earlier = standingReadings(evidence).filter((reading) => reading !== own);
  const ruled = evidence.timeline.findLast((event) => event.kind === "verdict");
  return (
    <>
      <Stack gap={8}>
        <SimpleGrid cols={3} spacing={4}>
          <Opinion of="Label">
            <Label
              label={evidence.label}
              gleason={evidence.gleason}
              otherwise={evidence.label_state}
              short
            />
          </Opinion>
          <Opinion of="You, blind">
            <Label label={own?.label} gleason={own?.gleason} otherwise={own?.outcome} short />
          </Opinion>
          <Opinion of="Model">
            <Label label={model?.prediction} otherwise="none" short />
          </Opinion>
        </SimpleGrid>
        {ruled && (
          <Opinion of="Earlier verdict">
            <Label label={ruled.label} gleason={ruled.gleason} otherwise={ruled.text} /> by{" "}
            {ruled.by}
          </Opinion>
        )}
        <Text size="xs" c="dimmed">
          <b>{sentenceCase(evidence.reason)}.</b> {WHY[evidence.reason]}
          {evidence.doubt != null &&
            ` The round that flagged it put the chance that it is wrong at ${formatPercent(evidence.doubt)}.`}
        </Text>
        <Section title="Earlier readings">
          {earlier.map((reading) => (
            <EarlierReading key={reading.id} reading={reading} />
          ))}
        </Section>
      </Stack>
      {model && (
        <Section title={`Prediction in round ${model.round}`}>
          <Probabilities opinion={model} />
        </Section>
      )}
      {training && (
        <Section
          title={`Loss on this label in round ${training.round}`}
          aside={
            training.complexity && <Badge color="gray">Complexity: {training.complexity}</Badge>
          }
        >
          <LossTrace training={training} />
        </Section>
      )}
      {similar.length > 0 && (
        <Section title="Most similar labelled slides">
          <SimilarSlides slides={similar} />
        </Section>
      )}
      <Section title="Timeline">
        <SlideTimeline events={evidence.timeline} />
      </Section>
    </>
  );
}

function Opinion({ of, children }: { of: string; children: ReactNode }) {
  return (
    <Paper
      withBorder={false}
      bg="gray.0"
      px={8}
      py={6}
      fz={13}
      role="group"
      aria-label={of}
      style={{ overflowWrap: "anywhere" }}
    >
      <Text size="xs" c="dimmed">
        {of}
      </Text>
      {children}
    </Paper>
  );
}

function Section(props: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <Stack component="section" gap={6}>
      <Group justify="space-between" gap={4}>
        <Title order={2} fz={13}>
          {props.title}
        </Title>
        {props.aside}
      </Group>
      {props.children}
    </Stack>
  );
}

function EarlierReading({ reading }: { reading: Reading }) {
  const { fields } = useProject();
  const details = [
    reading.purpose !== "grading" && `In a ${reading.purpose}`,
    reading.confidence && `${sentenceCase(reading.confidence)} confidence`,
    ...fields.map((field) => describeField(field, reading.fields[field.key])),
    reading.seconds && formatSeconds(reading.seconds),
    reading.reader && !reading.blind && "Not blind",
  ];
  return (
    <div>
      <Group justify="space-between" gap={4} fz="sm">
        {reading.reader ?? "Imported"}
        <Label label={reading.label} gleason={reading.gleason} otherwise={reading.outcome} />
      </Group>
      {reading.comment && <Comment text={reading.comment} />}
      <Text size="xs" c="dimmed">
        {details.filter(Boolean).join(" · ")}
      </Text>
    </div>
  );
}

function describeField({ title, unit }: Schemas["QuestionView"], value: unknown) {
  if (value === undefined) return null;
  if (typeof value === "boolean") return `${title}: ${value ? "yes" : "no"}`;
  return `${title}: ${value} ${unit ?? ""}`.trim();
}
