import { Button } from "@mantine/core";
import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { formatTime } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { CellLink } from "../shared/links";
import type { Columns } from "../table/DataTable";
import { ServerTable } from "../table/ServerTable";

/** Of all that an event can be about, only slides have ids of this form. */
const SLIDE_ID = /^[0-9a-f]{8}-[0-9a-f-]{27}$/;

type Event = Schemas["AuditRow"];

const DEED: Columns<Event> = [
  { title: "When", cell: ({ at }) => formatTime(at) },
  { title: "Who", cell: ({ user }) => user },
  { title: "Action", cell: ({ action }) => action },
];
const DETAIL: Columns<Event>[number] = {
  title: "Detail",
  kind: "prose",
  cell: ({ detail }) => describe(detail) || null,
};

const COLUMNS: Columns<Event> = [
  ...DEED,
  {
    title: "Subject",
    cell: ({ subject, subject_user }) =>
      subject && SLIDE_ID.test(subject) ? (
        <CellLink to={`slides/${subject}`}>Slide {subject.slice(0, 8)}</CellLink>
      ) : (
        (subject_user ?? subject)
      ),
  },
  DETAIL,
];

/** A deleted project's slides have no page to link to. */
const SERVER_COLUMNS: Columns<Event> = [
  ...DEED,
  { title: "Project", cell: ({ project }) => project },
  { title: "Subject", cell: ({ subject, subject_user }) => subject_user ?? subject },
  DETAIL,
];

const LOG = {
  label: "Audit log",
  search: "Person, action or subject",
  columns: COLUMNS,
  empty: <Empty title="Nothing has been logged yet" />,
};

export function AuditPage() {
  return (
    <Page
      title="Audit log"
      description="Who did what and when. Where nobody is named, it was the command line or pathal itself."
    >
      <ServerTable path="/api/v1/projects/{name}/audit" {...LOG} />
    </Page>
  );
}

export function ServerAuditPage() {
  return (
    <Page
      title="Server audit log"
      description="Sign-ins, accounts, tokens, and the logs of deleted projects. Each other project has its own."
      actions={
        <Button component={Link} to="/server/users" variant="default">
          Users
        </Button>
      }
    >
      <ServerTable path="/api/v1/audit" {...LOG} columns={SERVER_COLUMNS} />
    </Page>
  );
}

function describe(value: unknown): string {
  if (typeof value !== "object" || value === null) return String(value ?? "none");
  if (Array.isArray(value)) return `(${value.map(describe).join("; ")})`;
  return Object.entries(value)
    .map(([key, inner]) => `${key}: ${describe(inner)}`)
    .join(", ");
}
