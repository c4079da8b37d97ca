import { IconFolders } from "@tabler/icons-react";
import type { Schemas } from "@/api/client";
import { Label } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { questionsOf, useProject } from "@/shell/context";
import { CellLink, TextLink } from "../shared/links";
import { SPLITS } from "../shared/words";
import { PATIENT, SET } from "../table/columns";
import type { Columns } from "../table/DataTable";
import { ServerTable } from "../table/ServerTable";

/** What the lists of cases and of patients share. */
export function useGradeColumns(): Columns<Schemas["CaseRow"] | Schemas["PatientRow"]> {
  return [
    SET,
    { title: "Slides", sort: "slides", kind: "number", cell: (row) => row.slides },
    { title: "Labelled", sort: "labelled", kind: "number", cell: (row) => row.labelled },
    { title: "Companions", sort: "companions", kind: "number", cell: (row) => row.companions },
    useProject().scheme.kind !== "nominal" && {
      title: "Highest grade",
      cell: ({ highest_label: label, highest_gleason: gleason, labelled, slides }) =>
        label && (
          <>
            <Label label={label} gleason={gleason} />
            {labelled < slides && " so far"}
          </>
        ),
    },
  ];
}

export function CasesPage() {
  const ofCases = questionsOf(useProject()).filter(({ subject }) => subject === "case");
  return (
    <Page
      title="Cases"
      description="Each with the highest grade that people have given its slides."
    >
      <ServerTable
        label="Cases"
        path="/api/v1/projects/{name}/cases"
        search="Case or patient"
        filters={[{ name: "split", title: "Set", words: SPLITS }]}
        columns={[
          {
            title: "Case",
            sort: "case",
            cell: (row) => <CellLink to={`slides?case_id=${row.id}`}>{row.case}</CellLink>,
          },
          PATIENT,
          ...useGradeColumns(),
          ...ofCases.map(({ key, title }) => ({
            title,
            cell: (row: Record<string, string | number | null>) => row[key],
          })),
        ]}
        empty={
          <Empty title="No cases" icon={IconFolders}>
            They come from the case column of a manifest that you{" "}
            <TextLink to="import">import</TextLink>.
          </Empty>
        }
      />
    </Page>
  );
}
