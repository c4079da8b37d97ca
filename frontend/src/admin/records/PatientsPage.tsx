import { Text, TextInput } from "@mantine/core";
import { IconUser } from "@tabler/icons-react";
import { useState } from "react";
import { api, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { Hint } from "../shared/Card";
import { FormDialog, notifyDone } from "../shared/forms";
import { CellLink, TextLink } from "../shared/links";
import { refresh, useProjectParams } from "../shared/queries";
import { SPLITS } from "../shared/words";
import { RowButton } from "../table/columns";
import { ServerTable } from "../table/ServerTable";
import { useGradeColumns } from "./CasesPage";

type Patient = Schemas["PatientRow"];

export function PatientsPage() {
  const [erasing, setErasing] = useState<Patient>();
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
            cell: (row) => <RowButton onClick={() => setErasing(row)}>Erase</RowButton>,
          },
        ]}
        empty={
          <Empty title="No patients yet" icon={IconUser}>
            They come with the slides that you <TextLink to="import">import</TextLink>.
          </Empty>
        }
      />
      {erasing && <Erase patient={erasing} onClose={() => setErasing(undefined)} />}
    </Page>
  );
}

function Erase({ patient, onClose }: { patient: Patient; onClose: () => void }) {
  const path = { ...useProjectParams().path, patient_id: patient.id };
  const [typed, setTyped] = useState("");
  const word = patient.patient ?? "erase";
  const erase = api.useMutation("delete", "/api/v1/projects/{name}/patients/{patient_id}", {
    onSuccess() {
      notifyDone("The patient is erased. A worker now removes their features and uploads.");
      return refresh().then(onClose);
    },
  });
  return (
    <FormDialog
      title="Erase a patient who has withdrawn"
      action="Erase for good"
      drastic
      disabled={typed.trim() !== word}
      request={erase}
      onSubmit={() => erase.mutate({ params: { path } })}
      onClose={onClose}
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
      <TextInput
        label={`Type ${word} to confirm`}
        autoComplete="off"
        data-autofocus
        value={typed}
        onChange={(event) => setTyped(event.currentTarget.value)}
      />
    </FormDialog>
  );
}
