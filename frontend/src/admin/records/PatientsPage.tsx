import { Text } from "@mantine/core";
import { IconUser } from "@tabler/icons-react";
import { client, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { DialogButton, FormDialog, ROW } from "../shared/actions";
import { Hint } from "../shared/Card";
import { notifyDone } from "../shared/forms";
import { CellLink, TextLink } from "../shared/links";
import { useProjectParams } from "../shared/queries";
import { SPLITS } from "../shared/words";
import { ServerTable } from "../table/ServerTable";
import { useGradeColumns } from "./CasesPage";

type Patient = Schemas["PatientRow"];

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
            sort: "patient",
            cell: ({ id, patient }) => (
              <CellLink to={`slides?patient_id=${id}`}>{patient ?? "No identifier"}</CellLink>
            ),
          },
          ...useGradeColumns(),
          {
            title: "Action",
            kind: "action",
            cell: (row) => (
              <DialogButton {...ROW} dialog={<Erase patient={row} />}>
                Erase
              </DialogButton>
            ),
          },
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

function Erase({ patient }: { patient: Patient }) {
  const path = { ...useProjectParams().path, patient_id: patient.id };
  return (
    <FormDialog
      title="Erase a patient who has withdrawn"
      action="Erase for good"
      confirmBy={patient.patient ?? "erase"}
      send={() =>
        client.DELETE("/api/v1/projects/{name}/patients/{patient_id}", { params: { path } })
      }
      onDone={() =>
        notifyDone("The patient is erased. A worker now removes their features and uploads.")
      }
    >
      <Text size="sm">
        This removes the patient and {counted(patient.slides + patient.companions, "slide")} from
        the project, with every case, reading, verdict, feature and uploaded file. It cannot be
        undone.
      </Text>
      <Hint>
        No import or prediction brings them back. Files in the lab's own folders, manifests, earlier
        exports and backups stay as they are.
      </Hint>
    </FormDialog>
  );
}
