import { Badge } from "@mantine/core";
import { IconAlertTriangle } from "@tabler/icons-react";
import { formatTime } from "@/components/format";
import { AnswerLabel } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { POOL_EXITS } from "../shared/words";
import { PATIENT, ROUND, SLIDE, useLabelFilter, useRoundFilter } from "../table/columns";
import { ServerTable } from "../table/ServerTable";

export function PoolPage() {
  return (
    <Page
      title="Noisy pool"
      description="Labels that a round doubted. They are not trained on until a reviewer or a later round returns them."
    >
      <ServerTable
        label="Noisy pool"
        path="/api/v1/projects/{name}/noisy-pool"
        search="File or patient"
        filters={[
          {
            name: "history",
            title: "Show",
            unset: "in the pool now",
            words: { true: "Every stay" },
          },
          useRoundFilter(),
          useLabelFilter("label", "Flagged label"),
        ]}
        columns={[
          SLIDE,
          PATIENT,
          {
            title: "Flagged label",
            cell: (row) => <AnswerLabel question={row.question} label={row.flagged_label} />,
          },
          ROUND,
          { title: "Why", sort: "doubt", kind: "prose", cell: (row) => row.reason },
          {
            title: "Standing",
            cell: ({ exit_reason: exit }) =>
              exit ? POOL_EXITS[exit] : <Badge color="yellow">In the pool</Badge>,
          },
          { title: "Left", cell: ({ exited_at }) => exited_at && formatTime(exited_at) },
        ]}
        empty={
          <Empty title="The pool is empty" icon={IconAlertTriangle}>
            A round that has trained a model flags the labels that it doubts most. To see those that
            have left, show every stay.
          </Empty>
        }
      />
    </Page>
  );
}
