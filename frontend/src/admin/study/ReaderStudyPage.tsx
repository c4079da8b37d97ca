import { Checkbox, Paper, SimpleGrid } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { IconFlask, IconPlus } from "@tabler/icons-react";
import { api, client, type Schemas } from "@/api/client";
import { counted, formatTime, sentenceCase } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/states";
import { useProject } from "@/shell/context";
import { AGREEMENT_COLUMNS } from "../readers/agreement";
import { ActionButton, DialogButton, FormDialog } from "../shared/actions";
import { Card, Hint, Note } from "../shared/Card";
import { useDefaults } from "../shared/defaults";
import { Folded, NumberField } from "../shared/fields";
import { ProgressBar } from "../shared/jobs";
import { NoModel } from "../shared/NoModel";
import { pollEvery, useProjectParams, useTrainedRounds } from "../shared/queries";
import { kappaName } from "../shared/words";
import { DataTable } from "../table/DataTable";

export function ReaderStudyPage() {
  const studies = api.useQuery(
    "get",
    "/api/v1/projects/{name}/reader-studies",
    { params: useProjectParams() },
    { refetchInterval: pollEvery(false) },
  );
  const trained = useTrainedRounds();
  const none = (
    <Empty title="No reader study yet" icon={IconFlask}>
      Start one to mix easy, hard and noisy slides into the grading queue. Readers cannot tell them
      from the rest, and their answers change no label.
    </Empty>
  );
  return (
    <Page
      title="Reader study"
      description="Do readers agree less on the slides that the model calls hard or noisy?"
      actions={
        <DialogButton
          leftSection={<IconPlus size={16} />}
          disabled={!trained?.length}
          dialog={<StartStudy />}
        >
          Start a study
        </DialogButton>
      }
    >
      <Loaded query={studies}>
        {({ items }) =>
          items.length > 0 ? (
            items.map((study, at) => (
              <Study
                key={study.id}
                number={items.length - at}
                study={study as Schemas["StudyView"]}
              />
            ))
          ) : (
            <Paper>{trained?.length === 0 ? <NoModel /> : none}</Paper>
          )
        }
      </Loaded>
    </Page>
  );
}

function StartStudy() {
  const params = useProjectParams();
  const [body, change] = useSetState(useDefaults().reader_study);
  return (
    <FormDialog
      title="Start a reader study"
      action="Queue the slides"
      send={() => client.POST("/api/v1/projects/{name}/reader-studies", { params, body })}
    >
      <Hint>
        Labelled slides are drawn from the last round's easy and hard ones, and from all that were
        ever flagged. Each goes to people who have not read it.
      </Hint>
      <NumberField
        label="Slides in each group"
        description="A group that has fewer gives all that it has."
        min={1}
        value={body.slides_per_group}
        onChange={(slides_per_group) => change({ slides_per_group })}
      />
      <NumberField
        label="Readers for each slide"
        min={1}
        max={10}
        value={body.readers}
        onChange={(readers) => change({ readers })}
      />
      <Checkbox
        label="Admins will read too"
        description="Those who have graded here count as readers anyway."
        checked={body.admins_read}
        onChange={(event) => change({ admins_read: event.currentTarget.checked })}
      />
      <NumberField label="Seed" min={0} value={body.seed} onChange={(seed) => change({ seed })} />
    </FormDialog>
  );
}

type Compared = Schemas["Agreement"] & { between: string };

function Study({ study, number }: { study: Schemas["StudyView"]; number: number }) {
  const { scheme } = useProject();
  const path = { ...useProjectParams().path, study_id: study.id };
  const total = (field: "waiting" | "stuck" | "not_blind") =>
    study.groups.reduce((sum, group) => sum + group[field], 0);
  const table = (label: string, rowsOf: (group: Schemas["GroupResult"]) => Compared[]) => (
    <DataTable
      label={`${label} in study ${number}`}
      rows={study.groups.flatMap((each) =>
        rowsOf(each)
          .filter((row) => row.pairs > 0)
          .map((row) => ({ ...row, group: each.group })),
      )}
      columns={[
        { title: "Group", cell: (row) => <b>{sentenceCase(row.group)}</b> },
        { title: "Between", cell: (row) => row.between },
        ...AGREEMENT_COLUMNS,
      ]}
    />
  );
  return (
    <Card
      title={`Study ${number}`}
      description={`Started ${formatTime(study.created_at)} from round ${study.round}, with ${counted(study.readers, "reader")} a slide.`}
      actions={
        total("waiting") > 0 && (
          <ActionButton
            send={() =>
              client.POST("/api/v1/projects/{name}/reader-studies/{study_id}/stop", {
                params: { path },
              })
            }
          >
            Stop
          </ActionButton>
        )
      }
    >
      <SimpleGrid cols={{ base: 1, xs: 3 }} spacing="xl">
        {study.groups.map(({ group, slides, finished }) => (
          <ProgressBar
            key={group}
            text={`${sentenceCase(group)}: ${finished} of ${slides} read`}
            share={finished / (slides || 1)}
          />
        ))}
      </SimpleGrid>
      {total("stuck") > 0 && (
        <Note>
          Too few readers are left for {counted(total("stuck"), "slide")}. Invite someone, have an
          admin grade, or stop the study.
        </Note>
      )}
      {study.groups.some((group) => group.with_label.length > 0) ? (
        <>
          {table("Agreement", (group) => [
            { ...group.all_readers, between: "All readers" },
            { ...group.all_with_label, between: "All readers and the label" },
          ])}
          <Hint>
            {kappaName(scheme)}. The label is the one that the round judged.
            {total("not_blind") > 0 &&
              ` Admins, who could have looked it up, gave ${counted(total("not_blind"), "reading")}.`}
          </Hint>
          <Folded title="By reader">
            {table("Each reader's agreement", (group) => [
              ...group.with_label.map((row) => ({
                ...row,
                between: `${row.reader} and the label`,
              })),
              ...group.between_readers.map((row) => ({
                ...row,
                between: row.readers.join(" and "),
              })),
            ])}
          </Folded>
        </>
      ) : (
        <Hint>Kappas appear here as the slides are graded.</Hint>
      )}
    </Card>
  );
}
