import { Badge, Group, Stack, Text } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { useState } from "react";
import { api, client, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { ErrorAlert } from "@/components/states";
import { QuestionChoice } from "../rounds/QuestionChoice";
import { DialogButton, FormDialog, ROW } from "../shared/actions";
import { Card, Hint, Note } from "../shared/Card";
import { EstimateText, formatScore } from "../shared/figures";
import { JobAction, JobProgress } from "../shared/jobs";
import { isUnderWay, pollEvery, useProjectParams } from "../shared/queries";
import { DataTable } from "../table/DataTable";
import { EncoderPicker, type Spec, stated, usePresets } from "./EncoderPicker";
import { ConfirmEncoder } from "./EncoderSettings";

const PATH = "/api/v1/projects/{name}/encoder-comparisons";
const SHOWN = 5;
const VERDICTS = {
  better: { color: "green", children: "Better" },
  worse: { color: "red", children: "Worse" },
  unclear: { color: "gray", children: "Unclear" },
};

const signed = (value: number) => (value > 0 ? "+" : "") + formatScore(value);

/** `saved` is null where the project uses the lab's own features. */
export function EncoderComparisons({ saved }: { saved: Spec | null }) {
  const comparisons = api.useQuery(
    "get",
    PATH,
    { params: { ...useProjectParams(), query: { limit: SHOWN } } },
    { refetchInterval: ({ state }) => pollEvery(state.data?.items.some(isUnderWay)) },
  );
  const jobs = comparisons.data?.items ?? [];
  const [last] = jobs;
  return (
    <Card
      title="Compare encoders"
      description="Try another on the training labels so far. Only labelled slides are encoded, and a change reuses their features."
      actions={
        <DialogButton
          variant="default"
          disabled={jobs.some(isUnderWay)}
          dialog={<Start saved={saved} />}
        >
          Try another
        </DialogButton>
      }
    >
      <ErrorAlert error={comparisons.error} />
      {last && !last.result && <Unfinished job={last} />}
      {jobs.map(({ id, result }) => result && <Result key={id} {...result} saved={saved} />)}
    </Card>
  );
}

function Unfinished({ job }: { job: Schemas["ComparisonView"] }) {
  return (
    <Group wrap="nowrap">
      <Stack flex={1}>
        {isUnderWay(job) && <JobProgress job={job} />}
        {job.state === "cancelled" && <Hint>The last comparison was cancelled.</Hint>}
        <ErrorAlert error={job.error} />
      </Stack>
      <JobAction job={job} />
    </Group>
  );
}

function Result(props: Schemas["Comparison"] & { saved: Spec | null }) {
  const { question, slides, patients, encoders, notes, saved } = props;
  const title = `${question}, on ${counted(slides, "slide")} of ${counted(patients, "patient")}`;
  return (
    <Stack gap="xs">
      <Text size="sm">
        <b>{title}.</b> Cross-validated by patient, with 95% intervals.
      </Text>
      <DataTable
        label={title}
        rows={encoders}
        columns={[
          {
            title: "Encoder",
            kind: "prose",
            cell: ({ encoding }) =>
              encoding
                ? `${encoding.encoder} at ${encoding.patch_mpp} µm/px`
                : "The lab's own features",
          },
          {
            title: encoders[0]?.score?.metric === "qwk" ? "QWK" : "Accuracy",
            kind: "prose",
            cell: ({ score, problem }) => (score ? <EstimateText estimate={score} /> : problem),
          },
          {
            title: "Against the first",
            cell: ({ gain }) =>
              gain && (
                <Group gap="xs" wrap="nowrap">
                  <EstimateText estimate={gain} format={signed} />
                  <Badge flex="none" {...VERDICTS[gain.verdict]} />
                </Group>
              ),
          },
          {
            title: "Use",
            kind: "action",
            cell: ({ encoding, score }) => {
              if (JSON.stringify(encoding) === JSON.stringify(saved)) return "In use";
              return (
                encoding &&
                score && (
                  <DialogButton {...ROW} dialog={<ConfirmEncoder spec={encoding} />}>
                    Change to it
                  </DialogButton>
                )
              );
            },
          },
        ]}
      />
      {notes.map((note) => (
        <Note key={note}>{note}</Note>
      ))}
    </Stack>
  );
}

function Start({ saved }: { saved: Spec | null }) {
  const params = useProjectParams();
  const other = usePresets().data?.find(({ name }) => name !== saved?.encoder);
  const { name: encoder, patch_mpp, patch_size_px } = other ?? {};
  const [changes, change] = useSetState<Spec>({});
  const spec = { ...saved, encoder, patch_mpp, patch_size_px, ...changes };
  const [question, setQuestion] = useState<string | null>(null);
  return (
    <FormDialog
      title="Try another encoder"
      action="Compare"
      send={() => client.POST(PATH, { params, body: { encoders: [stated(spec)], question } })}
    >
      <EncoderPicker spec={spec} onChange={change} />
      <QuestionChoice label="Question" value={question} onChange={setQuestion} />
      <Hint>
        Held-out patients take no part. New patients get their sides now, as they would in a round.
      </Hint>
    </FormDialog>
  );
}
