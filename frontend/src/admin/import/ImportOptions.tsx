import { Checkbox, SimpleGrid, TextInput } from "@mantine/core";
import type { Schemas } from "@/api/client";
import { Folded } from "../shared/fields";

type Options = Schemas["CohortOptions"];

interface OptionsProps {
  options: Options;
  onChange: (changes: Options) => void;
}

export function ManifestOptions({ options, onChange }: OptionsProps) {
  return (
    <Folded title="Sheet and text encoding">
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
