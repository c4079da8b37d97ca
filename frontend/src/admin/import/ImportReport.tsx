import { Alert, Button, Group, Text } from "@mantine/core";
import { useEffect } from "react";
import { api, client, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { ErrorAlert, Loaded } from "@/components/states";
import { useProject } from "@/shell/context";
import { DialogButton, FormDialog, SMALL } from "../shared/actions";
import { Card, Hint, Note } from "../shared/Card";
import { Figure } from "../shared/figures";
import { UnfinishedJob } from "../shared/jobs";
import { TextLink } from "../shared/links";
import { isUnderWay, pollEvery, refresh, useProjectParams } from "../shared/queries";
import { ImportLists } from "./ImportLists";

type Report = Schemas["ImportReport"];

interface ImportReportProps {
  jobId: number;
  /** The form no longer says what a dry run was asked. */
  isOutdated: boolean;
  /** Gets the job that imports what a dry run showed. */
  onConfirmed: (jobId: number) => void;
  /** Starts another dry run, with the patient pattern that this one suggests. */
  onPattern?: (pattern: string) => void;
}

function useJobParams(job_id: number) {
  return { path: { ...useProjectParams().path, job_id } };
}

export function ImportReport({ jobId, ...handlers }: ImportReportProps) {
  const job = api.useQuery(
    "get",
    "/api/v1/projects/{name}/imports/{job_id}",
    { params: useJobParams(jobId) },
    { refetchInterval: ({ state }) => isUnderWay(state.data) && pollEvery(true) },
  );
  const done = job.data?.state === "done";
  useEffect(() => {
    if (done) refresh();
  }, [done]);

  return (
    <Loaded query={job}>
      {({ result, ...row }) => {
        if (result?.dry_run) return <DryRun report={result} jobId={jobId} {...handlers} />;
        if (result) return <Imported report={result} jobId={jobId} />;
        return (
          <UnfinishedJob job={row} working="Reading the folder" stopped="Nothing was imported" />
        );
      }}
    </Loaded>
  );
}

function DryRun(props: ImportReportProps & { report: Report }) {
  const { report, jobId, isOutdated, onConfirmed, onPattern } = props;
  const pattern = report.suggested_pattern;
  const params = useJobParams(jobId);
  const confirm = api.useMutation("post", "/api/v1/projects/{name}/imports/{job_id}/confirm", {
    onSuccess: ({ id }) => onConfirmed(id),
  });
  return (
    <Card
      title="Dry run"
      description={
        isOutdated
          ? "You have changed the form since. Press “Show what will change” again."
          : "This is what the import will do. Nothing has changed yet."
      }
      actions={
        <Button
          disabled={isOutdated}
          loading={confirm.isPending}
          onClick={() => confirm.mutate({ params })}
        >
          Import
        </Button>
      }
    >
      <ErrorAlert error={confirm.error} />
      {pattern && onPattern && !isOutdated && (
        <Alert color="yellow" p="xs" role="note">
          <Group justify="space-between">
            The files' names seem to hold their patients.
            <Button size="compact-xs" variant="default" onClick={() => onPattern(pattern)}>
              Take the patients from the names
            </Button>
          </Group>
        </Alert>
      )}
      <Contents {...report} />
    </Card>
  );
}

function Imported({ report, jobId }: { report: Report; jobId: number }) {
  if (report.undone) {
    return (
      <Card title="Import undone">
        <Hint>The slides that it added are removed, and its changes are taken back.</Hint>
      </Card>
    );
  }
  return (
    <Card
      title="Imported"
      description={
        <>
          pathal now checks and encodes each slide. Then look through the{" "}
          <TextLink to="slides?view=tissue">contact sheet</TextLink> and any{" "}
          <TextLink to="slides?state=unusable">unusable slides</TextLink>, and go on from the{" "}
          <TextLink to="dashboard">dashboard</TextLink>.
        </>
      }
      actions={
        <DialogButton {...SMALL} dialog={<Undo report={report} jobId={jobId} />}>
          Undo this import
        </DialogButton>
      }
    >
      <Contents {...report} />
    </Card>
  );
}

function Undo({ report, jobId }: { report: Report; jobId: number }) {
  const params = useJobParams(jobId);
  return (
    <FormDialog
      title="Undo this import"
      action="Undo it"
      drastic
      send={() => client.POST("/api/v1/projects/{name}/imports/{job_id}/undo", { params })}
    >
      <Text size="sm">
        This removes the {counted(report.new, "slide")} that it added, and takes back what it
        changed about others.
      </Text>
      <Hint>Files and uploads stay, so you can import them again with the right manifest.</Hint>
    </FormDialog>
  );
}

function Contents(report: Report) {
  const { fields: questions } = useProject();
  return (
    <>
      <Group gap={40}>
        <Figure name="Slides" value={report.slides} />
        <Figure name="New" value={report.new} />
        {report.relinked > 0 && <Figure name="Relinked" value={report.relinked} />}
        <Figure name="Patients" value={report.patients} />
        {report.cases > 0 && <Figure name="Cases" value={report.cases} />}
        {report.companions > 0 && <Figure name="Companions" value={report.companions} />}
        {report.without_image > 0 && <Figure name="With no image" value={report.without_image} />}
        <Figure name="Labels" value={report.labels} />
        {report.marked > 0 && <Figure name="With marks" value={report.marked} />}
        {questions.map(({ key, title }) => {
          const count = report.answers[key];
          return count !== undefined && <Figure key={key} name={title} value={count} />;
        })}
        <Figure name="Problems" value={report.problems.length} />
      </Group>
      {report.erased > 0 && (
        <Alert color="red" p="xs" role="note">
          The manifest gives {counted(report.erased, "slide")} of this project to an erased patient.
          Importing erases such slides for good, with their readings.
        </Alert>
      )}
      {report.notes.map((note) => (
        <Note key={note}>{note}</Note>
      ))}
      <ImportLists {...report} />
    </>
  );
}
