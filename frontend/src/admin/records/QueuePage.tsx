import { Text } from "@mantine/core";
import { IconListNumbers } from "@tabler/icons-react";
import { useState } from "react";
import { client, type Schemas } from "@/api/client";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { ReaderChoice } from "../readers/ReaderChoice";
import { DialogButton, FormDialog, ROW } from "../shared/actions";
import { TextLink } from "../shared/links";
import { useProjectParams } from "../shared/queries";
import { useAddressState } from "../shared/useAddressState";
import { PURPOSES, REASONS } from "../shared/words";
import { ROUND, SLIDE, WHEN } from "../table/columns";
import { ServerTable } from "../table/ServerTable";
import { ReReadNamed } from "./ReRead";

type Entry = Schemas["EntryRow"];

export function QueuePage() {
  const [{ waiting_for: waitingFor }] = useAddressState(); // The dashboard's tiles set it.
  return (
    <Page
      title="Queue"
      description="What waits for readers and reviewers. They are not told why a slide is there."
      actions={<ReReadNamed />}
    >
      <ServerTable
        label="Queue"
        path="/api/v1/projects/{name}/queue"
        search="File or reader"
        filters={[
          {
            name: "state",
            title: "State",
            unset: "waiting",
            words: { done: "Done", withdrawn: "Withdrawn" },
          },
          { name: "purpose", title: "For", words: PURPOSES },
          { name: "reason", title: "Reason", words: REASONS },
          !!waitingFor && {
            name: "waiting_for",
            title: "Slides",
            words: { grading: "Usable, to grade", review: "Usable, to review" },
          },
        ]}
        columns={[
          SLIDE,
          { title: "For", cell: (row) => PURPOSES[row.purpose] },
          { title: "Reason", cell: (row) => REASONS[row.reason] },
          ROUND,
          {
            title: "Answers",
            kind: "number",
            cell: (row) => `${row.answers} of ${row.answers_needed}`,
          },
          { title: "Deferrals", sort: "deferrals", kind: "number", cell: (row) => row.deferrals },
          {
            title: "Given to",
            sort: "reader",
            cell: (row) =>
              row.state === "open" ? (
                <DialogButton {...ROW} dialog={<Give entry={row} />}>
                  {row.reader ?? "Anyone"}
                </DialogButton>
              ) : (
                row.reader
              ),
          },
          { ...WHEN, title: "Queued" },
          {
            title: "Action",
            kind: "action",
            // A disputed slide has no label until it has a verdict, so it stays.
            cell: (row) =>
              row.state === "open" &&
              row.reason !== "disputed" && (
                <DialogButton {...ROW} dialog={<Withdraw entry={row} />}>
                  Withdraw
                </DialogButton>
              ),
          },
        ]}
        empty={
          <Empty title="Nothing is waiting" icon={IconListNumbers}>
            A <TextLink to="dashboard">goal</TextLink> or a <TextLink to="rounds">round</TextLink>{" "}
            chooses the next slides. You can also have some read again.
          </Empty>
        }
      />
    </Page>
  );
}

function Give({ entry }: { entry: Entry }) {
  const path = { ...useProjectParams().path, entry_id: entry.id };
  const [reader, setReader] = useState(entry.reader);
  return (
    <FormDialog
      title="Give the slide to someone"
      action="Save"
      send={() =>
        client.PUT("/api/v1/projects/{name}/queue/{entry_id}/reader", {
          params: { path },
          body: { reader },
        })
      }
    >
      <ReaderChoice
        value={reader}
        onChange={setReader}
        needs={entry.purpose === "review" ? "reviewer" : "pathologist"}
      />
    </FormDialog>
  );
}

function Withdraw({ entry }: { entry: Entry }) {
  const path = { ...useProjectParams().path, entry_id: entry.id };
  return (
    <FormDialog
      title="Withdraw from the queue"
      action="Withdraw"
      send={() => client.DELETE("/api/v1/projects/{name}/queue/{entry_id}", { params: { path } })}
    >
      <Text size="sm" style={{ overflowWrap: "anywhere" }}>
        Nobody else will be asked about <b>{entry.file}</b>. Answers already given still count.
      </Text>
    </FormDialog>
  );
}
