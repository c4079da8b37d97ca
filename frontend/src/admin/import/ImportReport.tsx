import { Group, Paper } from "@mantine/core";
import { useEffect, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { Loaded } from "@/components/states";
import { Card, Note } from "../shared/Card";
import { Figure } from "../shared/figures";
import { UnfinishedJob } from "../shared/jobs";
import { TextLink } from "../shared/links";
import { isUnderWay, pollEvery, refresh, useProjectParams } from "../shared/queries";
import { DataTable } from "../table/DataTable";
import { PAGE_SIZE, Pager } from "../table/Pager";

export function ImportReport({ jobId }: { jobId: number }) {
  const job = api.useQuery(
    "get",
    "/api/v1/projects/{name}/imports/{job_id}",
    { params: { path: { ...useProjectParams().path, job_id: jobId } } },
    { refetchInterval: ({ state }) => isUnderWay(state.data) && pollEvery(true) },
  );
  const done = job.data?.state === "done";
  useEffect(() => {
    if (done) refresh();
  }, [done]);

  return (
    <Loaded query={job}>
      {(loaded) =>
        loaded.result ? (
          <Report {...loaded.result} />
        ) : (
          <UnfinishedJob job={loaded} working="Reading the folder" stopped="Nothing was imported" />
        )
      }
    </Loaded>
  );
}

function Report(report: Schemas["ImportReport"]) {
  return (
    <Card
      title={report.dry_run ? "Dry run" : "Imported"}
      description={
        report.dry_run ? (
          "This is what an import would find. Nothing has changed."
        ) : (
          <>
            Workers then check and encode each slide. Any that they cannot use are{" "}
            <TextLink to="slides?state=unusable">listed as unusable</TextLink>.
          </>
        )
      }
    >
      <Group gap={40}>
        <Figure name="Slides" value={report.slides} />
        <Figure name="New" value={report.new} />
        {report.relinked > 0 && <Figure name="Relinked" value={report.relinked} />}
        <Figure name="Patients" value={report.patients} />
        <Figure name="Labels" value={report.labels} />
        <Figure name="Problems" value={report.problems.length} />
      </Group>
      {report.notes.map((note) => (
        <Note key={note}>{note}</Note>
      ))}
      {report.problems.length > 0 && <Problems problems={report.problems} />}
    </Card>
  );
}

function Problems({ problems }: { problems: Schemas["Problem"][] }) {
  const [page, setPage] = useState(1);
  return (
    <Paper>
      <DataTable
        label="Problems"
        rows={problems.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)}
        columns={[
          { title: "Row", kind: "number", cell: ({ row }) => row?.toString() },
          { title: "File", kind: "prose", cell: ({ file }) => file },
          { title: "Problem", kind: "prose", cell: ({ message }) => message },
        ]}
      />
      <Pager total={problems.length} page={page} onChange={setPage} />
    </Paper>
  );
}
