import { Divider, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Page } from "@/components/Page";
import { Loaded } from "@/components/states";
import { Card, Hint } from "../shared/Card";
import { type Address, DownloadButton, ExportMenu } from "../shared/download";
import { NoModel } from "../shared/NoModel";
import { useRounds } from "../shared/queries";
import { useRoundChoice } from "../shared/RoundSelect";

const TABLES: [title: string, description: string, path: Address["path"]][] = [
  [
    "Final table",
    "Every slide, with people's label and the model's in separate columns.",
    "/api/v1/projects/{name}/slides",
  ],
  [
    "Labels",
    "Only what people have labelled, with each label's source.",
    "/api/v1/projects/{name}/labels",
  ],
  [
    "Readings",
    "Every answer, with its reader, comment and optional fields.",
    "/api/v1/projects/{name}/readings",
  ],
  ["Reviews", "Every verdict, with the label before and after.", "/api/v1/projects/{name}/reviews"],
  [
    "Pseudo-labels",
    "The model's guesses that were trained on.",
    "/api/v1/projects/{name}/pseudo-labels",
  ],
  [
    "Noisy pool",
    "Each flagged label, and how it left the pool.",
    "/api/v1/projects/{name}/noisy-pool",
  ],
];

export function ResultsPage() {
  const rounds = useRounds();
  const [round, roundSelect] = useRoundChoice();
  return (
    <Page title="Results" description="Each download is recorded in the audit log." width={900}>
      <Card title="Report and model" actions={roundSelect}>
        <Loaded query={rounds}>
          {() => (round ? <RoundFiles number={round.number} /> : <NoModel />)}
        </Loaded>
      </Card>
      <Card title="Tables" description="They hold file names and patient identifiers.">
        {TABLES.map(([title, description, path]) => (
          <Offer key={path} title={title} description={description}>
            <ExportMenu address={{ path }} size="xs" />
          </Offer>
        ))}
      </Card>
    </Page>
  );
}

function RoundFiles({ number }: { number: number }) {
  const file = (name: string, path: Address["path"]) => (
    <DownloadButton
      size="xs"
      address={
        path.includes("{number}") ? { path, of: { number } } : { path, query: { round: number } }
      }
    >
      {name}
    </DownloadButton>
  );
  return (
    <>
      <Offer
        title="Study report"
        description="The flow of slides, cohort, settings and scores that a paper needs, in one file."
      >
        {file("HTML", "/api/v1/projects/{name}/report")}
      </Offer>
      <Offer
        title="Model"
        description="Its weights, and a card that states its data, settings and test score."
      >
        {file("Weights", "/api/v1/projects/{name}/rounds/{number}/model")}
        {file("Card", "/api/v1/projects/{name}/rounds/{number}/model-card")}
      </Offer>
      <Offer
        title="Attention and marked regions"
        description="A GeoJSON file for each slide, to open in QuPath."
      >
        {file("Zip", "/api/v1/projects/{name}/geojson")}
      </Offer>
    </>
  );
}

function Offer(props: { title: string; description: string; children: ReactNode }) {
  return (
    <>
      <Divider />
      <Group justify="space-between" wrap="nowrap" role="group" aria-label={props.title}>
        <div>
          <Text size="sm" fw={500}>
            {props.title}
          </Text>
          <Hint>{props.description}</Hint>
        </div>
        <Group gap="xs" flex="none">
          {props.children}
        </Group>
      </Group>
    </>
  );
}
