import { IconGavel } from "@tabler/icons-react";
import { Label } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { TextLink } from "../shared/links";
import { REASONS, REVIEW_REASONS, VERDICTS } from "../shared/words";
import { COMMENT, Replaced, SLIDE, SUPERSEDED, WHEN } from "../table/columns";
import { ServerTable } from "../table/ServerTable";

export function ReviewsPage() {
  return (
    <Page
      title="Reviews"
      description="Verdicts on flagged, disputed and control labels, newest first."
    >
      <ServerTable
        label="Reviews"
        path="/api/v1/projects/{name}/reviews"
        search="File, patient or reviewer"
        filters={[
          { name: "reason", title: "Reason", words: REVIEW_REASONS },
          { name: "verdict", title: "Verdict", words: VERDICTS },
          SUPERSEDED,
        ]}
        columns={[
          SLIDE,
          { title: "Reviewer", sort: "reviewer", cell: (row) => row.reviewer },
          { title: "Reason", cell: (row) => REASONS[row.reason] },
          {
            title: "Verdict",
            cell: (row) => (
              <>
                {VERDICTS[row.verdict]}
                <Replaced {...row} />
              </>
            ),
          },
          {
            title: "Before",
            cell: ({ previous_label: label }) => label && <Label label={label} />,
          },
          {
            title: "After",
            cell: ({ label, gleason }) => label && <Label label={label} gleason={gleason} />,
          },
          WHEN,
          COMMENT,
        ]}
        empty={
          <Empty title="No verdicts yet" icon={IconGavel}>
            Labels <TextLink to="queue?purpose=review">wait for review</TextLink> when a round flags
            them or readers disagree.
          </Empty>
        }
      />
    </Page>
  );
}
