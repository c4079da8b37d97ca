/** Saying where slides are, for an import or a prediction. */

import { NativeSelect, TextInput } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { useState } from "react";
import type { Schemas } from "@/api/client";
import { useStore } from "@/store";
import { refresh } from "../shared/queries";
import { baseName, FolderBrowser, useFolder } from "./FolderBrowser";
import { ManifestOptions } from "./ImportOptions";
import { Uploader } from "./Uploader";
import { upload } from "./uploads";

const UNDECIDED = "?";

/** A prediction's uploads go to a folder of its own, which `prediction` names. */
export function useSlideSource(prediction?: string) {
  const [trail, setTrail] = useState<string[]>([]);
  const [chosenManifest, setManifest] = useState<string>();
  const [options, changeOptions] = useSetState<Schemas["CohortOptions"]>({});
  const [features, setFeatures] = useState("");
  const uploading = useStore(upload)?.state === "running";

  const folder = trail.at(-1);
  const listing = useFolder(folder).data;
  const above = useFolder(trail.at(-2)).data;
  const tables = { here: listing?.manifests ?? [], above: above?.manifests ?? [] };
  const manifest = chosenManifest ?? likelyManifest(tables.here, tables.above);
  const ready = listing && above && !uploading ? folder : undefined;

  function open(folders: string[]) {
    setTrail(folders);
    setManifest(undefined);
  }

  return {
    trail,
    open,
    manifest,
    setManifest,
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

interface SourceProps {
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
        description="A CSV, TSV or Excel table in this folder or the one above. Only its rows are read."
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
      {source.manifest && !undecided && (
        <ManifestOptions options={source.options} onChange={source.changeOptions} />
      )}
    </>
  );
}

export function FeaturesField({ source }: SourceProps) {
  return (
    <TextInput
      label="Path of the features"
      description="A folder of TRIDENT or CLAM files, or a table with a row for each slide. They are used in place of an encoder."
      placeholder="Within the open folder, or a full path"
      value={source.features}
      onChange={(event) => source.setFeatures(event.currentTarget.value)}
    />
  );
}
