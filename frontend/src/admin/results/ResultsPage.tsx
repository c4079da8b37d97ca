import { Divider, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Page } from "@/components/Page";
import { Loaded } from "@/components/states";
import { Card, Hint } from "../shared/Card";
import { type Address, DownloadButton, ExportMenu } from "../shared/download";

import { type Round, useRounds } from "../shared/queries";
import { useRoundChoice } from "../shared/RoundSelect";

const TABLES: [title: string, description: string, path: Address["path"], history?: true][] = [
  [
    "Final table",
    "Every slide's label is in the column final_label, and final_source says who gave it. With a goal, the model's count only once it is met.",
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
    "The model's labels that rounds or a goal took, with their round.",
    "/api/v1/projects/{name}/pseudo-labels",
    true,
  ],
  [
    "Noisy pool",
    "Each flagged label, and how it left the pool.",
    "/api/v1/projects/{name}/noisy-pool",
    true,
  ],
];

export function ResultsPage() {
  const rounds = useRounds();
  const [round, roundSelect] = useRoundChoice();
  return (
    <Page title="Results" description="Each download is recorded in the audit log." width={900}>
      <Card title="Tables" description="They hold file names and patient identifiers.">
        {TABLES.map(([title, description, path, history]) => (
          <Offer key={path} title={title} description={description}>
            <ExportMenu address={{ path, query: { history } }} size="xs" />
          </Offer>
        ))}
      </Card>
      <Card title="Report and model" actions={roundSelect}>
        <Loaded query={rounds}>{() => <RoundFiles round={round} />}</Loaded>
      </Card>
    </Page>
  );
}

/** The report and the marked regions can be had before any round has a model. */
function RoundFiles({ round }: { round: Round | undefined }) {
  const number = round?.number;
  const query = { round: number };
  return (
    <>
      <Offer
        title="Study report"
        description="The flow of slides, cohort, settings and scores that a paper needs, in one file."
      >
        <DownloadButton size="xs" address={{ path: "/api/v1/projects/{name}/report", query }}>
          HTML
        </DownloadButton>
      </Offer>
      {number && (
        <Offer
          title="Table by this model"
          description="The final table, with its grade for every unread slide. No bound holds for it."
        >
          <ExportMenu address={{ path: "/api/v1/projects/{name}/slides", query }} size="xs" />
        </Offer>
      )}
      {number && (
        <Offer
          title="Scored slides"
          description="Each held-out slide's label, and this model's answer and probabilities."
        >
          <ExportMenu
            address={{ path: "/api/v1/projects/{name}/rounds/{number}/scored", of: { number } }}
            size="xs"
          />
        </Offer>
      )}
      <Offer
        title="Model"
        description={
          round
            ? (round.withdrawal ??
              "Its weights, and a card that states its data, settings and test score.")
            : "No round has trained one yet."
        }
      >
        {number && !round.withdrawal && (
          <>
            <DownloadButton
              size="xs"
              address={{ path: "/api/v1/projects/{name}/rounds/{number}/model", of: { number } }}
            >
              Weights
            </DownloadButton>
            <DownloadButton
              size="xs"
              address={{
                path: "/api/v1/projects/{name}/rounds/{number}/model-card",
                of: { number },
              }}
            >
              Card
            </DownloadButton>
          </>
        )}
      </Offer>
      <Offer title="Maps and marks" description="A GeoJSON file for each slide, to open in QuPath.">
        <DownloadButton size="xs" address={{ path: "/api/v1/projects/{name}/geojson", query }}>
          Zip
        </DownloadButton>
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
