/** A manifest's first rows, and what each of its columns is taken for. */

import { Alert, NativeSelect, Paper, ScrollArea, Text } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import { api, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { Loaded } from "@/components/states";
import { useProject } from "@/shell/context";
import { Hint } from "../shared/Card";
import { useProjectParams } from "../shared/queries";
import { choices } from "../shared/words";
import { DataTable } from "../table/DataTable";

type Options = Schemas["CohortOptions"];
type Column = Schemas["ColumnPreview"];

// No question's key has a space.
const KEEP = "be kept";
const IGNORE = "be ignored";

const GLEASON = {
  gleason: "Gleason score",
  primary_pattern: "Primary pattern",
  secondary_pattern: "Secondary pattern",
};
const FOR_IMPORTS = { companion: "Is a companion", split: "Set" };

function usePossibleUses(predicting: boolean): Record<string, string> {
  const project = useProject();
  const questions = Object.fromEntries(project.fields.map(({ key, title }) => [key, title]));
  return {
    file: "File",
    patient: "Patient",
    case: "Case",
    mpp: "Scale",
    ...(!predicting && questions),
    label: predicting ? "Label, to score against" : "Label",
    ...(project.scheme.kind === "isup" && GLEASON),
    stain: "Stain",
    site: "Site",
    scanner: "Scanner",
    ...(!predicting && FOR_IMPORTS),
    [KEEP]: predicting ? "Keep, to score by" : "Keep, to filter and score by",
    [IGNORE]: "Ignore",
  };
}

/** The options, once the column with this heading has this use. */
function using(options: Options, heading: string, use: string): Options {
  const list = (headings: string[] = [], own: string) => [
    ...headings.filter((other) => other !== heading),
    ...(use === own ? [heading] : []),
  ];
  const others = Object.entries(options.columns ?? {}).filter(([, its]) => its !== heading);
  const mapped = [KEEP, IGNORE].includes(use) ? {} : { [use]: heading };
  return {
    columns: { ...Object.fromEntries(others), ...mapped },
    keep: list(options.keep, KEEP),
    ignore: list(options.ignore, IGNORE),
  };
}

interface ManifestColumnsProps {
  manifest: string;
  holdsFeatures: boolean;
  predicting: boolean;
  options: Options;
  onChange: (changes: Options) => void;
}

export function ManifestColumns(props: ManifestColumnsProps) {
  const { manifest, holdsFeatures, predicting, options, onChange } = props;
  const uses = usePossibleUses(predicting);
  const { columns, keep, ignore } = options;
  const [{ sheet, encoding, feature_columns }] = useDebouncedValue(options, 400);
  const preview = api.useQuery(
    "post",
    "/api/v1/projects/{name}/manifest-preview",
    {
      params: useProjectParams(),
      body: {
        manifest,
        features: holdsFeatures ? manifest : null,
        options: { columns, keep, ignore, sheet, encoding, feature_columns },
      },
    },
    { placeholderData: keepPreviousData },
  );

  function presentUse({ columns, ignored }: Column) {
    const otherwise =
      ignored || (predicting && columns.some((own) => own in FOR_IMPORTS)) ? IGNORE : KEEP;
    return columns.find((column) => column in uses) ?? otherwise;
  }

  return (
    <Loaded query={preview}>
      {({ columns: found, faults, feature_columns: features }) => (
        <>
          {faults.map((fault) => (
            <Alert key={fault} color="yellow" p="xs" role="note">
              {fault}
            </Alert>
          ))}
          <Paper aria-busy={preview.isPlaceholderData}>
            <ScrollArea.Autosize mah={420} type="auto">
              <DataTable
                label="The manifest's columns"
                rows={found}
                columns={[
                  { title: "Heading", kind: "prose", cell: ({ heading }) => <b>{heading}</b> },
                  {
                    title: "First values",
                    kind: "prose",
                    cell: ({ cells }) => (
                      <Text inherit lineClamp={2}>
                        {cells.join("  ·  ") || "–"}
                      </Text>
                    ),
                  },
                  {
                    title: "Read as",
                    cell: (column) => (
                      <NativeSelect
                        aria-label={`Read ${column.heading} as`}
                        size="xs"
                        w={210}
                        data={choices(uses)}
                        value={presentUse(column)}
                        onChange={({ currentTarget: { value } }) =>
                          onChange(using(options, column.heading, value))
                        }
                      />
                    ),
                  },
                ]}
              />
            </ScrollArea.Autosize>
          </Paper>
          {features > 0 && <Hint>Besides these, {counted(features, "column")} are features.</Hint>}
          <Hint>Ignore any column that identifies a patient needlessly.</Hint>
        </>
      )}
    </Loaded>
  );
}
