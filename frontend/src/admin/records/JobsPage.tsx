import { IconCpu } from "@tabler/icons-react";
import type { Schemas } from "@/api/client";
import { formatSeconds } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { JobAction, JobBadge, JobProgress } from "../shared/jobs";
import { CellLink } from "../shared/links";
import { isUnderWay } from "../shared/queries";
import { WorkStatus } from "../shared/WorkStatus";
import { JOB_KINDS, JOB_STATES } from "../shared/words";
import { WHEN } from "../table/columns";
import { ServerTable } from "../table/ServerTable";

type Job = Schemas["ListedJob"];

export function JobsPage() {
  return (
    <Page title="Jobs" description="What the workers have done and have still to do, newest first.">
      <WorkStatus />
      <ServerTable
        label="Jobs"
        path="/api/v1/projects/{name}/jobs"
        filters={[
          { name: "kind", title: "Kind", words: JOB_KINDS },
          { name: "state", title: "State", words: JOB_STATES },
        ]}
        isBusy={isUnderWay}
        columns={[
          { title: "Job", cell: (job) => String(job.id) },
          { title: "Kind", cell: (job) => (job.dry_run ? "Dry run" : JOB_KINDS[job.kind]) },
          { title: "State", cell: (job) => <JobBadge state={job.state} /> },
          { ...WHEN, title: "Asked for" },
          { title: "Took", kind: "number", cell: duration },
          { title: "Attempts", kind: "number", cell: (job) => job.attempts },
          { title: "Detail", kind: "prose", cell: detail },
          {
            title: "Action",
            kind: "action",
            cell: (job) => <JobAction job={job} />,
          },
        ]}
        empty={
          <Empty title="No jobs yet" icon={IconCpu}>
            Imports, encoding and rounds appear here.
          </Empty>
        }
      />
    </Page>
  );
}

function duration({ started_at: start, finished_at: end }: Job) {
  return start && end && formatSeconds((Date.parse(end) - Date.parse(start)) / 1000);
}

function detail(job: Job) {
  if (job.state === "running") return <JobProgress job={job} />;
  if (job.kind === "import" && job.state === "done") {
    return <CellLink to={`import?job=${job.id}`}>See its report</CellLink>;
  }
  return job.error;
}
