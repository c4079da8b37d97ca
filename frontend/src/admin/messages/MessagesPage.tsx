import { Badge, Button } from "@mantine/core";
import { IconMail } from "@tabler/icons-react";
import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { formatTime } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { useMe } from "@/shell/context";
import { Hint } from "../shared/Card";
import type { Columns } from "../table/DataTable";
import { ServerTable } from "../table/ServerTable";
import { WebhookCard } from "./WebhookCard";

type Message = Schemas["MessageRow"];

const TOPICS: Record<Message["topic"], string> = {
  invitation: "Invitation",
  reset: "Password reset",
  reminder: "Reminder",
  "work.waiting": "Work is waiting",
  "round.finished": "A round has finished",
  "job.failed": "A job has failed",
  "goal.met": "The goal is met",
  test: "Test",
};
const STATES = { waiting: "Waiting", sent: "Sent", failed: "Failed" };
const COLOURS = { waiting: "yellow", sent: "teal", failed: "red" };

const COLUMNS: Columns<Message> = [
  { title: "When", cell: (row) => formatTime(row.happened_at) },
  { title: "About", cell: (row) => TOPICS[row.topic] },
  { title: "To", cell: (row) => row.user ?? `The webhook of ${row.project}` },
  { title: "State", cell: ({ state }) => <Badge color={COLOURS[state]}>{STATES[state]}</Badge> },
  {
    title: "Problem",
    kind: "prose",
    cell: ({ error, state, due_at }) =>
      error && state === "waiting" ? `${error} Next try: ${formatTime(due_at)}.` : error,
  },
];

const LOG = {
  label: "Messages",
  columns: COLUMNS,
  filters: [{ name: "state" as const, title: "State", words: STATES }],
  isBusy: (row: Message) => row.state === "waiting" && row.error === null,
  empty: <Empty title="Nothing has been sent" icon={IconMail} />,
};

function useEmailNote() {
  return useMe().server_sends_email
    ? "Invitations and resets go by email. While slides wait, readers get one reminder a day."
    : "This server sends no email. Whoever runs it can name a mail server.";
}

export function MessagesPage() {
  const isServerAdmin = useMe().is_admin;
  return (
    <Page title="Messages" description={useEmailNote()} width={1000}>
      {isServerAdmin ? (
        <WebhookCard />
      ) : (
        <Hint>A server admin can give this project a webhook.</Hint>
      )}
      <ServerTable path="/api/v1/projects/{name}/messages" {...LOG} />
    </Page>
  );
}

export function ServerMessagesPage() {
  return (
    <Page
      title="All messages"
      description={useEmailNote()}
      width={1000}
      actions={
        <Button component={Link} to="/server/users" variant="default">
          Users
        </Button>
      }
    >
      <ServerTable path="/api/v1/messages" {...LOG} />
    </Page>
  );
}
