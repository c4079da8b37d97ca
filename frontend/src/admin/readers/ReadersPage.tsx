import { Group } from "@mantine/core";
import { api, type Schemas } from "@/api/client";
import { formatPercent, formatSeconds } from "@/components/format";
import { Page } from "@/components/Page";
import { Loaded } from "@/components/states";
import { useProject } from "@/shell/context";
import { Card, Hint } from "../shared/Card";
import { EstimateFigure, Figure } from "../shared/figures";
import { TextLink } from "../shared/links";
import { pollEvery, useProjectParams } from "../shared/queries";
import { kappaName } from "../shared/words";
import { DataTable } from "../table/DataTable";
import { AGREEMENT_COLUMNS } from "./agreement";
import { Overturned } from "./Overturned";

export function ReadersPage() {
  const readers = api.useQuery(
    "get",
    "/api/v1/projects/{name}/readers",
    { params: useProjectParams() },
    { refetchInterval: pollEvery(false) },
  );
  return (
    <Page title="Readers" description="How much each has done, and how well they agree.">
      <Loaded query={readers}>
        {(loaded) => (
          <>
            <Card title="Progress">
              <ReaderProgress progress={loaded.progress} />
            </Card>
            <Overturned />
            <Card
              title="Agreement"
              description="Only first, blind readings of the slides drawn at random to be read twice."
            >
              <Agreement {...(loaded as Schemas["Readers"])} />
            </Card>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function ReaderProgress({ progress }: { progress: Schemas["ReaderProgress"][] }) {
  if (progress.length === 0) {
    return (
      <Hint>
        Nobody has read a slide yet. <TextLink to="people">Invite your readers</TextLink>, and{" "}
        <TextLink to="dashboard">set a goal</TextLink> to fill their queue.
      </Hint>
    );
  }
  return (
    <DataTable
      label="Progress"
      rows={progress}
      columns={[
        { title: "Reader", cell: (row) => row.name },
        { title: "Graded", kind: "number", cell: (row) => row.graded },
        { title: "Deferred", kind: "number", cell: (row) => row.deferred },
        { title: "Other outcomes", kind: "number", cell: (row) => row.other_outcomes },
        { title: "Verdicts", kind: "number", cell: (row) => row.verdicts },
        {
          title: "Mean time a slide",
          kind: "number",
          cell: ({ mean_seconds }) => (mean_seconds === null ? null : formatSeconds(mean_seconds)),
        },
      ]}
    />
  );
}

function Agreement({ agreement, pairs }: Schemas["Readers"]) {
  const name = kappaName(useProject().scheme);
  const { kappa, exact } = agreement;
  if (exact === null) {
    return (
      <Hint>
        No such slide has two readings yet. The share to read twice is in the{" "}
        <TextLink to="settings">settings</TextLink>.
      </Hint>
    );
  }
  return (
    <>
      <Group gap={40} align="flex-start">
        {kappa === null ? (
          <Figure name={name} value="Not defined" note="Every reading has the same label" />
        ) : (
          <EstimateFigure name={name} estimate={{ ...agreement, value: kappa }} />
        )}
        <Figure name="Same label" value={formatPercent(exact)} />
        <Figure name="Pairs of readings" value={agreement.pairs} />
      </Group>
      <DataTable
        label="Agreement by pair"
        rows={pairs}
        columns={[
          { title: "Readers", cell: (row) => row.readers.join(" and ") },
          ...AGREEMENT_COLUMNS,
        ]}
      />
    </>
  );
}
