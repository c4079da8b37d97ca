import { SegmentedControl } from "@mantine/core";
import { IconPhoto } from "@tabler/icons-react";
import { api, type Schemas } from "@/api/client";
import { formatPercent } from "@/components/format";
import { Label } from "@/components/labels";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { type Question, useProject } from "@/shell/context";
import { asWords, useKeptColumns } from "../shared/keptColumns";
import { ButtonLink } from "../shared/links";
import { useProjectParams } from "../shared/queries";
import { ModelLabel, UNLIKE_FILTER } from "../shared/unlike";
import { useAddressState } from "../shared/useAddressState";
import { COMPLEXITIES, LABEL_SOURCES, LABEL_STATES, SLIDE_STATES, SPLITS } from "../shared/words";
import { PATIENT, SET, SlideLink, useLabelFilter } from "../table/columns";
import type { Column, Columns } from "../table/DataTable";
import { ServerTable } from "../table/ServerTable";
import { ContactSheet } from "../tissue/ContactSheet";
import { Quality } from "./Quality";
import { ReReadListed } from "./ReRead";

type Slide = Schemas["SlideRow"];

const COLUMNS: Columns<Slide> = [
  { title: "Slide", sort: "file", cell: ({ id, file }) => <SlideLink id={id} file={file} /> },
  PATIENT,
  {
    title: "Case",
    sort: "case",
    cell: (row) => [row.case, row.stain].filter(Boolean).join(" · ") || null,
  },
  { title: "Site", sort: "site", cell: (row) => row.site },
  SET,
  {
    title: "People's label",
    cell: ({ label, gleason, label_state: state }) =>
      state === "unlabelled" || state === "companion" ? null : (
        <Label label={label} gleason={gleason} otherwise={state} />
      ),
  },
  { title: "Source", cell: ({ source }) => source && LABEL_SOURCES[source] },
  {
    title: "Model's label",
    cell: (row) =>
      row.model_label && <ModelLabel label={row.model_label} unlike={row.unlike_training} />,
  },
  {
    title: "Confidence",
    sort: "model_confidence",
    kind: "number",
    cell: ({ model_confidence }) => model_confidence && formatPercent(model_confidence),
  },
  {
    title: "Final label",
    cell: ({ final_label: label }) => label && <Label label={label} short />,
  },
  {
    title: "Quality",
    cell: (row) => (row.state === "ready" && !row.has_image ? "No image" : <Quality {...row} />),
  },
];

/** The server adds a column for each further question, under its key if that is free. */
function answerColumn({ key, title, unit }: Question): Column<Slide> {
  function cell(row: Record<string, unknown>) {
    const value = `${key}_answer` in row ? row[`${key}_answer`] : row[key];
    return value == null ? null : `${value} ${unit ?? ""}`;
  }
  return { title, cell };
}

const NO_SLIDES = (
  <Empty
    title="No slides yet"
    icon={IconPhoto}
    action={<ButtonLink to="import">Import slides</ButtonLink>}
  />
);

export function SlidesPage() {
  const [{ view }, change] = useAddressState();
  const showsTissue = view === "tissue";
  return (
    <Page
      title="Slides"
      description={
        showsTissue
          ? "What pathal takes for tissue, the most doubtful first. Open a slide to correct it."
          : "People's labels, beside those of the last round's model."
      }
      actions={
        <SegmentedControl
          aria-label="View"
          size="xs"
          value={showsTissue ? "tissue" : ""}
          onChange={(chosen) => change({ view: chosen, sort: "", page: "" })}
          data={[
            { value: "", label: "Table" },
            { value: "tissue", label: "Contact sheet" },
          ]}
        />
      }
    >
      {showsTissue ? <ContactSheet empty={NO_SLIDES} /> : <SlidesTable />}
    </Page>
  );
}

function SlidesTable() {
  // Links from other screens set these.
  const [{ patient_id: patientId, case_id: caseId, site, scanner, column }] = useAddressState();
  const kept = useKeptColumns().filter(({ values }) => values);
  const values = kept.find(({ heading }) => heading === column)?.values;
  const params = useProjectParams();
  const overview = api.useQuery("get", "/api/v1/projects/{name}/overview", { params }).data;
  return (
    <ServerTable
      label="Slides"
      path="/api/v1/projects/{name}/slides"
      columns={[...COLUMNS, ...useProject().fields.map(answerColumn)]}
      search="File, patient, case or site"
      filters={[
        { name: "split", title: "Set", words: SPLITS },
        useLabelFilter("label", "Label"),
        { name: "label_state", title: "Standing", words: LABEL_STATES },
        { name: "source", title: "Source", words: LABEL_SOURCES },
        useLabelFilter("model_label", "Model"),
        { name: "complexity", title: "Complexity", words: COMPLEXITIES },
        UNLIKE_FILTER,
        { name: "state", title: "Quality", words: SLIDE_STATES },
        {
          name: "has_findings",
          title: "Findings",
          words: { true: "With findings", false: "No findings" },
        },
        !!overview?.without_image && {
          name: "has_image",
          title: "Image",
          words: { true: "With an image", false: "Only features" },
        },
        kept.length > 0 && {
          name: "column",
          title: "Other column",
          unset: "none",
          words: asWords(kept.map(({ heading }) => heading)),
          clears: "value",
        },
        !!values && { name: "value", title: "Value", words: asWords(values) },
        !!caseId && { name: "case_id", title: "Case", words: { [caseId]: "One case" } },
        !!site && { name: "site", title: "Site", words: { [site]: site } },
        !!scanner && { name: "scanner", title: "Scanner", words: { [scanner]: scanner } },
        !!patientId && {
          name: "patient_id",
          title: "Patient",
          words: { [patientId]: "One patient" },
        },
      ]}
      actions={(address, total) => <ReReadListed address={address} total={total} />}
      empty={NO_SLIDES}
    />
  );
}
