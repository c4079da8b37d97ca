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

export function useSlideSource() {
  const [trail, setTrail] = useState<string[]>([]);
  const [chosenManifest, setManifest] = useState<string>();
  const [options, changeOptions] = useSetState<Schemas["CohortOptions"]>({});
  const [features, setFeatures] = useState("");
  const uploading = useStore(upload)?.state === "running";

  const folder = trail.at(-1);
  const listing = useFolder(folder).data;
  const manifest = chosenManifest ?? likelyManifest(listing?.manifests ?? []);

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
    /** Null until a folder is open and nothing is being uploaded. */
    request:
      folder && listing && !uploading
        ? { folder, manifest: manifest || null, features: features.trim() || null, options }
        : null,
  };
}

/** A folder's only table, if it has just one. A text file is more often a note. */
function likelyManifest(manifests: string[]): string {
  const [only = "", ...others] = manifests.filter((path) => !/\.txt$/i.test(path));
  return others.length === 0 ? only : "";
}

interface SourceProps {
  source: ReturnType<typeof useSlideSource>;
}

export function FolderFields({ source: { trail, open } }: SourceProps) {
  const uploads = useFolder(undefined).data?.uploads;

  function openUploads(name: string) {
    if (uploads) open(name ? [uploads, `${uploads}/${name}`] : [uploads]);
    refresh();
  }

  return (
    <>
      <FolderBrowser trail={trail} onChange={open} />
      <Uploader onEnded={openUploads} />
    </>
  );
}

export function ManifestFields({ source }: SourceProps) {
  const here = useFolder(source.trail.at(-1)).data?.manifests ?? [];
  const above = useFolder(source.trail.at(-2)).data?.manifests ?? [];
  return (
    <>
      <NativeSelect
        label="Manifest"
        description="A CSV, TSV or Excel table in this folder or the one above. Only its rows are read."
        data={[
          { value: "", label: "None: every slide in the folder" },
          ...here.map((path) => ({ value: path, label: baseName(path) })),
          ...above.map((path) => ({ value: path, label: `../${baseName(path)}` })),
        ]}
        value={source.manifest}
        onChange={(event) => source.setManifest(event.currentTarget.value)}
      />
      {source.manifest && (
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
