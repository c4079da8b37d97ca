import { Group } from "@mantine/core";
import { useParams } from "react-router";
import { api, type Schemas } from "@/api/client";
import { describeAreas } from "@/components/areas";
import { formatPercent } from "@/components/format";
import { className, Label, WithScheme } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/states";
import { useProject } from "@/shell/context";
import { Card, Note } from "../shared/Card";
import { Figure } from "../shared/figures";
import { UnfinishedJob } from "../shared/jobs";
import { isUnderWay, pollEvery, useProjectParams, useRound } from "../shared/queries";
import { ModelLabel } from "../shared/unlike";
import { WorkStatus } from "../shared/WorkStatus";
import { PATIENT } from "../table/columns";
import { ServerTable } from "../table/ServerTable";
import { OutsideScore } from "./OutsideScore";

export function PredictionPage() {
  const path = { ...useProjectParams().path, job_id: Number(useParams().job_id) };
  const prediction = api.useQuery(
    "get",
    "/api/v1/projects/{name}/predictions/{job_id}",
    { params: { path } },
    { refetchInterval: ({ state }) => isUnderWay(state.data) && pollEvery(true) },
  );
  const round = useRound(prediction.data?.round);
  return (
    <Loaded query={prediction}>
      {(job) => (
        <Page title={`Prediction by round ${job.round}`} description={job.source}>
          <WorkStatus />
          {job.summary ? (
            <WithScheme of={round?.classes}>
              <Summary {...job.summary} />
              <OutsideScore path={path} />
              <PredictedSlides />
            </WithScheme>
          ) : (
            <UnfinishedJob job={job} working="Grading the slides" stopped="Nothing was graded" />
          )}
        </Page>
      )}
    </Loaded>
  );
}

function Summary(summary: Schemas["PredictionSummary"]) {
  const { graded, problems, labels, unlike_training: unlike, notes } = summary;
  const { scheme } = useProject();
  return (
    <Card title="The model's labels" description="No person has checked them.">
      <Group gap="0.5rem 2.5rem">
        <Figure name="Graded" value={graded} />
        <Figure name="Problems" value={problems} />
        {unlike !== null && <Figure name="Unlike the training set" value={unlike} />}
        {scheme.classes.map((label) => (
          <Figure key={label} name={className(scheme, label)} value={labels[label] ?? 0} />
        ))}
      </Group>
      {notes.map((note) => (
        <Note key={note}>{note}</Note>
      ))}
    </Card>
  );
}

function PredictedSlides() {
  return (
    <ServerTable
      label="Predicted slides"
      path="/api/v1/projects/{name}/predictions/{job_id}/slides"
      columns={[
        { title: "File", kind: "prose", cell: ({ file, row }) => file ?? (row && `Row ${row}`) },
        { ...PATIENT, sort: undefined },
        {
          title: "Model's label",
          cell: (row) =>
            row.model_label && <ModelLabel label={row.model_label} unlike={row.unlike_training} />,
        },
        { title: "Manifest's label", cell: ({ label }) => label && <Label label={label} /> },
        {
          title: "Confidence",
          kind: "number",
          cell: ({ model_confidence: share }) => share && formatPercent(share),
        },
        { title: "Model's areas", kind: "prose", cell: (row) => describeAreas(row.model_areas) },
        { title: "Problem or warning", kind: "prose", cell: (row) => row.problem ?? row.warnings },
      ]}
      empty={<Empty title="No slide was found" />}
    />
  );
}
