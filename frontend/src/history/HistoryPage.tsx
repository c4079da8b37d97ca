import {
  Badge,
  Button,
  Group,
  Image,
  Pagination,
  Paper,
  SegmentedControl,
  Table,
  Text,
} from "@mantine/core";
import { IconHistory } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, useSearchParams } from "react-router";
import { client, type Schemas } from "@/api/client";
import { formatSeconds, formatTime, sentenceCase } from "@/components/format";
import { AnswerLabel, Label } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/states";
import { useOutbox, useProject } from "@/shell/context";
import { includesRole } from "@/shell/roles";
import { useStore } from "@/store";
import { thumbnail } from "@/viewer/thumbnail";

const PAGE_SIZE = 25;

const VIEWS = {
  readings: { title: "Readings", empty: "Slides that you answer are listed here." },
  deferred: { title: "Deferred", empty: "You have no deferred slides." },
  verdicts: { title: "Verdicts", empty: "Verdicts that you give are listed here." },
};
type View = keyof typeof VIEWS;
type Row = Schemas["OwnHistoryRow"] | Schemas["ReviewHistoryRow"];

export function HistoryPage() {
  const { name, role } = useProject();
  const [search, setSearch] = useSearchParams();
  const views = (Object.keys(VIEWS) as View[]).filter(
    (view) => view !== "verdicts" || includesRole(role, "reviewer"),
  );
  const view = views.find((each) => each === search.get("show")) ?? "readings";
  const page = Math.max(1, Math.trunc(Number(search.get("page"))) || 1);
  const lastDelivered = useStore(useOutbox().letters).findLast((letter) => letter.receipt)?.id;

  const rows = useQuery({
    queryKey: ["history", name, view, page, lastDelivered],
    queryFn: () => fetchRows(name, view, page),
    gcTime: 0,
  });

  const picker = (
    <SegmentedControl
      value={view}
      data={views.map((value) => ({ value, label: VIEWS[value].title }))}
      onChange={(show) => setSearch({ show })}
    />
  );
  return (
    <Page
      title="History"
      description="Your own answers, newest first. A correction keeps the earlier answer on record."
      actions={picker}
      width={1080}
    >
      <Loaded query={rows}>
        {({ items, total }) => (
          <>
            <Paper>
              {items.length > 0 ? (
                <Rows rows={items} />
              ) : (
                <Empty title="Nothing here" icon={IconHistory}>
                  {VIEWS[view].empty}
                </Empty>
              )}
            </Paper>
            <Pagination
              hideWithOnePage
              size="sm"
              total={Math.ceil(total / PAGE_SIZE)}
              value={page}
              getControlProps={(control) => ({ "aria-label": `${sentenceCase(control)} page` })}
              onChange={(next) => setSearch({ show: view, page: String(next) })}
            />
          </>
        )}
      </Loaded>
    </Page>
  );
}

async function fetchRows(name: string, view: View, page: number) {
  const query = { mine: true, superseded: false, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE };
  const waiting = view === "deferred" ? { outcome: view, changeable: true } : {};
  const { data } =
    view === "verdicts"
      ? await client.GET("/api/v1/projects/{name}/reviews", { params: { path: { name }, query } })
      : await client.GET("/api/v1/projects/{name}/readings", {
          params: { path: { name }, query: { ...query, ...waiting } },
        });
  return data as { items: Row[]; total: number };
}

function Rows({ rows }: { rows: Row[] }) {
  return (
    <Table horizontalSpacing="md" verticalSpacing={6}>
      <Table.Thead>
        <Table.Tr>
          <Table.Th w={110}>Slide</Table.Th>
          <Table.Th>Answer</Table.Th>
          <Table.Th>Comment</Table.Th>
          <Table.Th>When</Table.Th>
          <Table.Th w={140}>Action</Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {rows.map((row) => (
          <Table.Tr key={row.id}>
            <Table.Td>
              <Image
                {...thumbnail(row.slide_id)}
                alt=""
                loading="lazy"
                w={80}
                h={44}
                fit="contain"
                bg="gray.1"
                radius="sm"
              />
            </Table.Td>
            <Table.Td>
              <Group gap="4px 8px">{describe(row)}</Group>
            </Table.Td>
            <Table.Td maw={280}>
              <Text size="sm" lineClamp={2} style={{ overflowWrap: "anywhere" }}>
                {row.comment}
              </Text>
            </Table.Td>
            <Table.Td>
              {formatTime(row.created_at)}
              {"seconds" in row && row.seconds !== null && (
                <Text size="xs" c="dimmed">
                  Took {formatSeconds(row.seconds)}
                </Text>
              )}
            </Table.Td>
            <Table.Td>
              <Action row={row} />
            </Table.Td>
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}

const RULED = { confirm: "Confirmed", correct: "Corrected to", exclude: "Excluded" };

function describe(row: Row): ReactNode {
  if ("verdict" in row) {
    return (
      <>
        {RULED[row.verdict]}{" "}
        <AnswerLabel question={row.question} label={row.label} gleason={row.gleason} />
      </>
    );
  }
  return (
    <>
      <Label label={row.label} gleason={row.gleason} otherwise={row.outcome} />
      {row.in_review && <Badge color="gray">In review</Badge>}
    </>
  );
}

function Action({ row }: { row: Row }) {
  const link = (title: string, to: string) => (
    <Button component={Link} to={to} state={row} variant="default" size="compact-sm" fz="xs">
      {title}
    </Button>
  );
  if ("verdict" in row) return link("Change", "verdict");
  if (row.outcome === "deferred") {
    if (row.changeable) return link("Answer", "reading");
    return (
      <Text size="xs" c="dimmed">
        No longer waiting
      </Text>
    );
  }
  // An undone slide is back in the queue, and a blind grade is followed by its verdict.
  if (row.outcome === "withdrawn" || row.in_review || row.assignment_id === null) return null;
  return link("Change", "reading");
}
