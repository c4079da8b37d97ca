import { Text } from "@mantine/core";
import { IconGavel } from "@tabler/icons-react";
import { client, type Schemas } from "@/api/client";
import { AnswerLabel } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { DialogButton, FormDialog, ROW } from "../shared/actions";
import { notifyDone } from "../shared/forms";
import { TextLink } from "../shared/links";
import { useProjectParams } from "../shared/queries";
import { REASONS, REVIEW_REASONS, VERDICTS } from "../shared/words";
import { COMMENT, Replaced, SLIDE, SUPERSEDED, WHEN } from "../table/columns";
import { ServerTable } from "../table/ServerTable";

type Review = Schemas["ReviewRow"];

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
            cell: ({ question, previous_label: label }) =>
              label && <AnswerLabel question={question} label={label} />,
          },
          {
            title: "After",
            cell: ({ question, label, gleason }) =>
              label && <AnswerLabel question={question} label={label} gleason={gleason} />,
          },
          WHEN,
          COMMENT,
          {
            title: "Action",
            kind: "action",
            cell: (row) =>
              !row.superseded && (
                <DialogButton {...ROW} dialog={<Reopen review={row} />}>
                  Review again
                </DialogButton>
              ),
          },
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

function Reopen({ review }: { review: Review }) {
  const path = { ...useProjectParams().path, review_id: review.id };
  return (
    <FormDialog
      title="Review again"
      action="Send to review"
      send={() =>
        client.POST("/api/v1/projects/{name}/reviews/{review_id}/reopen", { params: { path } })
      }
      onDone={() => notifyDone("The slide is in the review queue.")}
    >
      <Text size="sm" style={{ overflowWrap: "anywhere" }}>
        <b>{review.file}</b> goes to a reviewer other than {review.reviewer}. This verdict holds
        until theirs replaces it.
      </Text>
    </FormDialog>
  );
}
