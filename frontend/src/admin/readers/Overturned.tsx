import { Text } from "@mantine/core";
import { type ReactNode, useState } from "react";
import { api, client, type Schemas } from "@/api/client";
import { counted, formatPercent } from "@/components/format";
import { Loaded } from "@/components/states";
import { useProject } from "@/shell/context";
import { DialogButton, FormDialog, ROW } from "../shared/actions";
import { Card, Hint } from "../shared/Card";
import { Choice } from "../shared/fields";
import { EstimateText } from "../shared/figures";
import { notifyDone } from "../shared/forms";
import { TextLink } from "../shared/links";
import { ALL, pollEvery, useProjectParams } from "../shared/queries";
import { DataTable } from "../table/DataTable";

type Reader = Schemas["ReaderRecord"];

const SET_ASIDE = "/api/v1/projects/{name}/readers/{user_name}/set-aside";

export function Overturned() {
  const { first_question, fields } = useProject();
  const questions = [first_question, ...fields].filter((each) => each.choices);
  const [key, setKey] = useState(first_question.key);
  const { key: question, choices } = questions.find((each) => each.key === key) ?? first_question;
  const choice = questions.length > 1 && (
    <Choice
      aria-label="Question"
      size="xs"
      words={Object.fromEntries(questions.map((each) => [each.key, each.title]))}
      value={question}
      onChange={setKey}
    />
  );
  const records = api.useQuery(
    "get",
    "/api/v1/projects/{name}/readers/overturned",
    { params: { ...useProjectParams(), query: { ...ALL, question } } },
    { refetchInterval: pollEvery(false) },
  );
  return (
    <Loaded query={records}>
      {({ items }) =>
        (items.length > 0 || choice) && (
          <>
            <Shares readers={items} choice={choice} />
            <Confusions
              readers={items}
              titleOf={(label) => choices?.titles[label]?.full ?? label}
            />
          </>
        )
      }
    </Loaded>
  );
}

function Shares({ readers, choice }: { readers: Reader[]; choice: ReactNode }) {
  return (
    <Card title="Overturned by a reviewer" description="With 95% intervals." actions={choice}>
      <DataTable
        label="Overturned answers"
        rows={readers}
        columns={[
          { title: "Reader", cell: (row) => row.name },
          { title: "Answers", kind: "number", cell: (row) => row.answers },
          {
            title: "Of those read twice",
            kind: "number",
            cell: (row) => share(row.of_double_read),
          },
          { title: "Of those reviewed", kind: "number", cell: (row) => share(row.of_reviewed) },
          { title: "Set aside", kind: "number", cell: (row) => row.set_aside || null },
          {
            title: "Action",
            kind: "action",
            cell: (row) => (
              <>
                {row.set_aside > 0 && (
                  <DialogButton {...ROW} dialog={<Restore reader={row} />}>
                    Count again
                  </DialogButton>
                )}
                {row.set_aside < row.answers && (
                  <DialogButton {...ROW} dialog={<SetAside reader={row} />}>
                    Set aside
                  </DialogButton>
                )}
              </>
            ),
          },
        ]}
      />
      <Hint>
        Slides are drawn at random to be <TextLink to="settings">read twice</TextLink>, so that
        share stands for all of a reader's answers. It misses an error that both readers make.
        Reviewed answers were mostly in doubt already, so their share is no error rate.
      </Hint>
    </Card>
  );
}

function share(found: Schemas["Share"] | null) {
  if (!found) return null;
  const { overturned, of, unsettled, value, low, high } = found;
  return (
    <>
      {value === null ? (
        `${formatPercent(low)} to ${formatPercent(high)}`
      ) : (
        <EstimateText estimate={{ value, low, high }} format={formatPercent} />
      )}
      <Text size="xs" c="dimmed">
        {overturned.toLocaleString()} of {of.toLocaleString()}
        {unsettled > 0 && `, and ${unsettled.toLocaleString()} with no verdict`}
      </Text>
    </>
  );
}

function Confusions({
  readers,
  titleOf,
}: {
  readers: Reader[];
  titleOf: (label: string) => string;
}) {
  const rows = readers.flatMap(({ name, confusions }) =>
    confusions.map((confusion) => ({ name, ...confusion })),
  );
  if (rows.length === 0) return null;
  return (
    <Card title="Confusions" description="What reviewers made of the overturned answers.">
      <DataTable
        label="Confusions"
        rows={rows}
        columns={[
          { title: "Reader", cell: (row) => row.name },
          { title: "Said", cell: (row) => titleOf(row.said) },
          { title: "The verdict", cell: (row) => titleOf(row.ruled) },
          {
            title: "Of those reviewed where they said so",
            kind: "number",
            cell: (row) => share(row.share),
          },
        ]}
      />
    </Card>
  );
}

function SetAside({ reader }: { reader: Reader }) {
  const path = { ...useProjectParams().path, user_name: reader.name };
  return (
    <FormDialog
      title={`Set aside the answers of ${reader.name}`}
      action="Set aside and read again"
      send={() => client.PUT(SET_ASIDE, { params: { path } })}
      onDone={({ readings, queued }) =>
        notifyDone(`Set aside ${counted(readings, "reading")}. Queued ${counted(queued, "slide")}.`)
      }
    >
      <Text size="sm">
        No label will rest on what they have answered so far, to any question. Other people read
        those slides again, except where a reviewer has ruled. You can undo this.
      </Text>
      <Hint>
        They can go on grading, and new answers count. To stop that, remove them under People.
      </Hint>
    </FormDialog>
  );
}

function Restore({ reader }: { reader: Reader }) {
  const path = { ...useProjectParams().path, user_name: reader.name };
  return (
    <FormDialog
      title={`Count the answers of ${reader.name} again`}
      action="Count again"
      send={() => client.DELETE(SET_ASIDE, { params: { path } })}
    >
      <Text size="sm">
        Slides that still wait for another reader leave the queue. Where someone has answered
        differently meanwhile, the slide goes to review.
      </Text>
    </FormDialog>
  );
}
