import { Badge } from "@mantine/core";
import { IconMicroscope } from "@tabler/icons-react";
import type { Schemas } from "@/api/client";
import { formatSeconds, sentenceCase } from "@/components/format";
import { Label, WithScheme } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { answerIn } from "@/review/answers";
import { useProject } from "@/shell/context";
import { TextLink } from "../shared/links";
import { OUTCOMES, PURPOSES } from "../shared/words";
import { COMMENT, Replaced, SLIDE, SUPERSEDED, WHEN } from "../table/columns";
import { ServerTable } from "../table/ServerTable";

export function ReadingsPage() {
  const { fields } = useProject();
  return (
    <Page
      title="Readings"
      description="Every answer and imported label, newest first. A correction is a new row."
    >
      <ServerTable
        label="Readings"
        path="/api/v1/projects/{name}/readings"
        search="File, patient or reader"
        filters={[{ name: "outcome", title: "Outcome", words: OUTCOMES }, SUPERSEDED]}
        columns={[
          SLIDE,
          { title: "Reader", sort: "reader", cell: ({ reader }) => reader ?? "Imported" },
          {
            title: "Answer",
            cell: (row) => (
              <>
                <Label label={row.label} gleason={row.gleason} otherwise={OUTCOMES[row.outcome]} />
                <Replaced {...row} />
                {row.set_aside && (
                  <Badge color="gray" ml="xs">
                    Set aside
                  </Badge>
                )}
              </>
            ),
          },
          ...fields.map((question) => ({
            title: question.title,
            cell: (row: Schemas["ReadingRow"]) =>
              question.key in row.fields ? (
                <WithScheme of={question.choices}>
                  <Label {...answerIn(row, question)} />
                </WithScheme>
              ) : null,
          })),
          { title: "For", cell: ({ reader, purpose }) => reader && PURPOSES[purpose] },
          { title: "Blind", cell: ({ reader, blind }) => reader && (blind ? "Yes" : "No") },
          { title: "Confidence", cell: ({ confidence }) => confidence && sentenceCase(confidence) },
          {
            title: "Took",
            sort: "seconds",
            kind: "number",
            cell: ({ seconds }) => (seconds === null ? null : formatSeconds(seconds)),
          },
          WHEN,
          COMMENT,
        ]}
        empty={
          <Empty title="No readings yet" icon={IconMicroscope}>
            They appear as people grade the <TextLink to="queue">queue</TextLink>.
          </Empty>
        }
      />
    </Page>
  );
}
