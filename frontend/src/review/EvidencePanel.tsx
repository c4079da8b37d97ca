import { Badge, Group, Paper, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import type { Schemas } from "@/api/client";
import { formatPercent, formatSeconds, sentenceCase } from "@/components/format";
import { LossTrace } from "@/components/LossTrace";
import { Label } from "@/components/labels";
import { Probabilities } from "@/components/Probabilities";
import { Comment, SlideTimeline } from "@/components/SlideTimeline";
import { type Question, questionsOf, useProject } from "@/shell/context";
import { answerIn } from "./answers";
import { type Evidence, standingReadings } from "./evidence";
import { SimilarSlides } from "./SimilarSlides";

type Reading = Schemas["NamedReading"];

const WHY: Partial<Record<Schemas["Reason"], string>> = {
  flagged: "It is among the labels that the model agrees with least.",
  disputed: "Its answers differ, or a reader asked for a second opinion.",
  control: "Drawn at random, to estimate the cohort's error rate.",
  "held-out-check": "Drawn at random. No model had a say in that, and none is shown.",
};

interface EvidencePanelProps {
  evidence: Evidence;
  question: Question;
  own?: Reading;
}

export function EvidencePanel({ evidence, question, own }: EvidencePanelProps) {
  const { model, training, similar, doubt, rival } = evidence;
  const earlier = standingReadings(evidence).filter((reading) => reading !== own);
  const ruled = evidence.timeline.findLast(
    (event) => event.kind === "verdict" && event.question === question.key,
  );
  const title =
    evidence.reason === "held-out-check" ? "Held-out check" : sentenceCase(evidence.reason);
  return (
    <>
      <Stack gap={8}>
        <SimpleGrid cols={3} spacing={4}>
          <Opinion of={question.title}>
            <Label
              label={evidence.label}
              gleason={evidence.gleason}
              otherwise={evidence.label_state}
              short
            />
          </Opinion>
          <Opinion of="You, blind">{own && <Label {...answerIn(own, question)} short />}</Opinion>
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
          <b>{title}.</b> {WHY[evidence.reason]}
        </Text>
        {(doubt != null || rival) && (
          <SimpleGrid cols={2} spacing={4}>
            <Opinion of="Chance that it is wrong">
              {doubt == null ? "The model cannot judge" : <b>{formatPercent(doubt)}</b>}
            </Opinion>
            {rival && (
              <Opinion of="Likeliest other class">
                <Label label={rival} short />
              </Opinion>
            )}
          </SimpleGrid>
        )}
        <Section title="Earlier readings">
          {earlier.map((reading) => (
            <EarlierReading key={reading.id} reading={reading} question={question} />
          ))}
        </Section>
      </Stack>
      {similar.length > 0 && (
        <Section title="Most similar labelled slides">
          <SimilarSlides slides={similar} />
        </Section>
      )}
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

function EarlierReading({ reading, question }: { reading: Reading; question: Question }) {
  const others = questionsOf(useProject()).filter(({ key }) => key !== question.key);
  const details = [
    reading.purpose !== "grading" && `In a ${reading.purpose}`,
    reading.confidence && `${sentenceCase(reading.confidence)} confidence`,
    ...others.map((other) => describeAnswer(reading, other)),
    reading.seconds && formatSeconds(reading.seconds),
    reading.reader && !reading.blind && "Not blind",
  ];
  return (
    <div>
      <Group justify="space-between" gap={4} fz="sm">
        {reading.reader ?? "Imported"}
        <Label {...answerIn(reading, question)} />
      </Group>
      {reading.comment && <Comment text={reading.comment} />}
      <Text size="xs" c="dimmed">
        {details.filter(Boolean).join(" · ")}
      </Text>
    </div>
  );
}

function describeAnswer(reading: Reading, question: Question) {
  const { label, gleason } = answerIn(reading, question);
  return label && `${question.title}: ${gleason ?? label} ${question.unit ?? ""}`.trim();
}
