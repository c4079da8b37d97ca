import { IconRobot } from "@tabler/icons-react";
import { formatPercent, formatTime } from "@/components/format";
import { AnswerLabel } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { PATIENT, ROUND, SLIDE, useLabelFilter, useRoundFilter } from "../table/columns";
import { ServerTable } from "../table/ServerTable";

export function PseudoLabelsPage() {
  return (
    <Page
      title="Pseudo-labels"
      description="They never count as a person's label. Confidence is the model's own guess: only a spot check or a goal measures how often they are right."
    >
      <ServerTable
        label="Pseudo-labels"
        path="/api/v1/projects/{name}/pseudo-labels"
        search="File or patient"
        filters={[
          { name: "history", title: "Show", unset: "current", words: { true: "The whole log" } },
          useRoundFilter(),
          useLabelFilter("label", "Pseudo-label"),
        ]}
        columns={[
          SLIDE,
          PATIENT,
          {
            title: "Pseudo-label",
            cell: (row) => <AnswerLabel question={row.question} label={row.pseudo_label} />,
          },
          {
            title: "Confidence",
            sort: "confidence",
            kind: "number",
            cell: (row) => formatPercent(row.confidence),
          },
          ROUND,
          {
            title: "Came from",
            cell: ({ goal, from_pool }) =>
              goal ? `Goal ${goal}` : from_pool ? "The noisy pool" : "The confident set",
          },
          {
            title: "Standing",
            cell: ({ ended_at }) => (ended_at ? `Ended ${formatTime(ended_at)}` : "Current"),
          },
        ]}
        empty={
          <Empty title="No pseudo-labels now" icon={IconRobot}>
            A round that has trained a model gives them to the slides that it is surest of.
          </Empty>
        }
      />
    </Page>
  );
}
