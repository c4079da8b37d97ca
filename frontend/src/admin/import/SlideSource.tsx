/** Saying where slides are, for an import or a prediction. */

import { Checkbox, NativeSelect, TextInput } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { useState } from "react";
import type { Schemas } from "@/api/client";
import { useStore } from "@/store";
import { refresh } from "../shared/queries";
import { baseName, FolderBrowser, useFolder } from "./FolderBrowser";
import { ManifestOptions } from "./ImportOptions";
import { ManifestColumns } from "./ManifestColumns";
import { Uploader } from "./Uploader";
import { upload } from "./uploads";

const UNDECIDED = "?";

/** A prediction's uploads go to a folder of its own, which `prediction` names. */
export function useSlideSource(prediction?: string) {
  const [trail, setTrail] = useState<string[]>([]);
  const [chosenManifest, chooseManifest] = useState<string>();
  const [options, changeOptions] = useSetState<Schemas["CohortOptions"]>({});
  const [features, setFeatures] = useState("");
  const uploading = useStore(upload)?.state === "running";

  const folder = trail.at(-1);
  const listing = useFolder(folder).data;
  const above = useFolder(trail.at(-2)).data;
  const tables = { here: listing?.manifests ?? [], above: above?.manifests ?? [] };
  const manifest = chosenManifest ?? likelyManifest(tables.here, tables.above);
  const ready = listing && above && !uploading ? folder : undefined;

  const table = manifest === UNDECIDED ? "" : manifest;
  const holdsFeatures = table !== "" && features === table;

  /** What was said of one table's columns does not hold for another's. */
  function setManifest(path: string | undefined) {
    chooseManifest(path);
    changeOptions({ columns: {}, keep: [], ignore: [] });
    if (holdsFeatures) setFeatures("");
  }

  function open(folders: string[]) {
    setTrail(folders);
    setManifest(undefined);
  }

  return {
    trail,
    open,
    manifest,
    setManifest,
    /** From now on, a table that appears in the folder does not become the manifest. */
    keepManifest: () => manifest !== UNDECIDED && chooseManifest(manifest),
    table,
    holdsFeatures,
    options,
    changeOptions,
    features,
    setFeatures,
    prediction,
    tables,
    /** Undefined until a folder is open and nothing is being uploaded. */
    folder: ready,
    /** Null until the manifest is settled too. */
    request:
      ready && manifest !== UNDECIDED
        ? { folder: ready, manifest: manifest || null, features: features.trim() || null, options }
        : null,
  };
}

/** A folder's only table. A text file is more often a note. Among several, the admin chooses. */
function likelyManifest(here: string[], above: string[]): string {
  const [only, ...others] = here.filter((path) => !/\.txt$/i.test(path));
  if (only && others.length === 0) return only;
  return here.length + above.length > 0 ? UNDECIDED : "";
}

export interface SourceProps {
  source: ReturnType<typeof useSlideSource>;
}

export function FolderFields({ source: { trail, open, prediction } }: SourceProps) {
  function openUploads(uploads: string, name: string) {
    open(name ? [uploads, `${uploads}/${name}`] : [uploads]);
    refresh();
  }

  return (
    <>
      <FolderBrowser prediction={prediction} trail={trail} onChange={open} />
      <Uploader prediction={prediction} onEnded={openUploads} />
    </>
  );
}

export function ManifestFields({ source }: SourceProps) {
  const { here, above } = source.tables;
  const undecided = source.manifest === UNDECIDED;
  return (
    <>
      <NativeSelect
        label="Manifest"
        description="A CSV, TSV or Excel table in this folder or the one above, with a row for each slide, case or patient. Only its rows are read."
        data={[
          ...(undecided
            ? [{ value: UNDECIDED, label: "Choose a table, or none", disabled: true }]
            : []),
          { value: "", label: "None: every slide in the folder" },
          ...here.map((path) => ({ value: path, label: baseName(path) })),
          ...above.map((path) => ({ value: path, label: `../${baseName(path)}` })),
        ]}
        value={source.manifest}
        onChange={(event) => source.setManifest(event.currentTarget.value)}
      />
      {source.table && (
        <>
          <ManifestColumns
            key={source.table}
            manifest={source.table}
            holdsFeatures={source.holdsFeatures}
            predicting={source.prediction !== undefined}
            options={source.options}
            onChange={source.changeOptions}
          />
          <ManifestOptions options={source.options} onChange={source.changeOptions} />
        </>
      )}
    </>
  );
}

export function FeaturesField({ source }: SourceProps) {
  const { table, holdsFeatures, features, setFeatures, options, changeOptions } = source;
  return (
    <>
      {table && (
        <Checkbox
          label="The manifest holds the features too"
          checked={holdsFeatures}
          onChange={() => setFeatures(holdsFeatures ? "" : table)}
        />
      )}
      {!holdsFeatures && (
        <TextInput
          label="Path of the features"
          description="A folder of TRIDENT, CLAM or STAMP files, or a table with a row for each slide. They take the place of an encoder, and their slides need no images."
          placeholder="Within the open folder, or a full path"
          value={features}
          onChange={(event) => setFeatures(event.currentTarget.value)}
        />
      )}
      {/\.(csv|tsv|txt|xlsx)$/i.test(features.trim()) && (
        <TextInput
          label="Feature columns"
          description="A regular expression for their headings, such as ^area. Left empty, the measurements are found for you."
          value={options.feature_columns ?? ""}
          onChange={(event) =>
            changeOptions({ feature_columns: event.currentTarget.value || null })
          }
        />
      )}
    </>
  );
}
