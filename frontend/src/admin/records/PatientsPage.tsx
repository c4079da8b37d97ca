import { IconUser } from "@tabler/icons-react";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { CellLink, TextLink } from "../shared/links";
import { SPLITS } from "../shared/words";
import { SET } from "../table/columns";
import { ServerTable } from "../table/ServerTable";

export function PatientsPage() {
  return (
    <Page
      title="Patients"
      description="A patient's slides stay in one set for good. A slide with no identifier counts as a patient."
    >
      <ServerTable
        label="Patients"
        path="/api/v1/projects/{name}/patients"
        search="Patient"
        filters={[{ name: "split", title: "Set", words: SPLITS }]}
        columns={[
          {
            title: "Patient",
            cell: ({ id, patient }) => (
              <CellLink to={`slides?patient_id=${id}`}>{patient ?? "No identifier"}</CellLink>
            ),
          },
          SET,
          { title: "Slides", kind: "number", cell: (row) => row.slides },
          { title: "Labelled", kind: "number", cell: (row) => row.labelled },
        ]}
        empty={
          <Empty title="No patients yet" icon={IconUser}>
            They come with the slides that you <TextLink to="import">import</TextLink>.
          </Empty>
        }
      />
    </Page>
  );
}
