import { Checkbox, SimpleGrid, TextInput } from "@mantine/core";
import type { Schemas } from "@/api/client";
import { useProject } from "@/shell/context";
import { Hint } from "../shared/Card";
import { Folded } from "../shared/fields";

type Options = Schemas["CohortOptions"];

const COLUMNS = {
  file: "File",
  label: "Label",
  gleason: "Gleason score",
  patient: "Patient",
  site: "Site",
  scanner: "Scanner",
  mpp: "Scale",
  split: "Set",
};

interface OptionsProps {
  options: Options;
  onChange: (changes: Options) => void;
}

export function ManifestOptions({ options, onChange }: OptionsProps) {
  const { scheme } = useProject();
  const columns = Object.entries(COLUMNS).filter(
    ([key]) => key !== "gleason" || scheme.kind === "isup",
  );

  function map(column: string, heading: string) {
    // An empty heading would tell the server to pass the column over.
    const { [column]: _, ...others } = options.columns ?? {};
    onChange({ columns: heading ? { ...others, [column]: heading } : others });
  }

  return (
    <Folded title="Columns, sheet and text encoding">
      <Hint>Usual headings are recognised. Type a column's heading only if yours is not.</Hint>
      <SimpleGrid cols={{ base: 2, sm: 4 }} verticalSpacing="xs">
        {columns.map(([key, title]) => (
          <TextInput
            key={key}
            label={`${title} column`}
            placeholder={key}
            value={options.columns?.[key] ?? ""}
            onChange={(event) => map(key, event.currentTarget.value)}
          />
        ))}
      </SimpleGrid>
      <SimpleGrid cols={2}>
        <TextInput
          label="Sheet"
          description="For a workbook that has several."
          value={options.sheet ?? ""}
          onChange={(event) => onChange({ sheet: event.currentTarget.value || null })}
        />
        <TextInput
          label="Text encoding"
          description="Such as cp1252, if letters come out wrong."
          value={options.encoding ?? ""}
          onChange={(event) => onChange({ encoding: event.currentTarget.value || null })}
        />
      </SimpleGrid>
    </Folded>
  );
}

export function NameOptions({ options, onChange }: OptionsProps) {
  return (
    <Folded title="Labels and patients from names">
      <Checkbox
        label="Take each slide's label from its folder's name"
        checked={options.labels_from_folders ?? false}
        onChange={(event) => onChange({ labels_from_folders: event.currentTarget.checked })}
      />
      <TextInput
        label="Patient pattern"
        description="A regular expression whose first group is the patient. For P017_core2.svs: ^([^_]+)_"
        value={options.patient_pattern ?? ""}
        onChange={(event) => onChange({ patient_pattern: event.currentTarget.value || null })}
      />
    </Folded>
  );
}
