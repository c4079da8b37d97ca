import { Button, Checkbox, NativeSelect, TextInput } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { useRef, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { Page } from "@/components/Page";
import { useStore } from "@/store";
import { Card } from "../shared/Card";
import { Folded } from "../shared/fields";
import { Form } from "../shared/forms";
import { refresh, useProjectParams } from "../shared/queries";
import { useAddressState } from "../shared/useAddressState";
import { WorkStatus } from "../shared/WorkStatus";
import { baseName, FolderBrowser, useFolder } from "./FolderBrowser";
import { ManifestOptions, NameOptions } from "./ImportOptions";
import { ImportReport } from "./ImportReport";
import { Uploader } from "./Uploader";
import { upload } from "./uploads";

export function ImportPage() {
  const [{ job }, change] = useAddressState();
  const top = useRef<HTMLDivElement>(null);

  function follow(jobId: number) {
    change({ job: String(jobId) });
    top.current?.scrollIntoView();
  }

  return (
    <div ref={top}>
      <Page
        title="Import"
        description="Slides are read where they lie and never changed. Importing a folder again does no harm."
        width={900}
      >
        <WorkStatus />
        {job && <ImportReport key={job} jobId={Number(job)} />}
        <ImportForm onStarted={follow} />
      </Page>
    </div>
  );
}

function ImportForm({ onStarted }: { onStarted: (jobId: number) => void }) {
  const params = useProjectParams();
  const [trail, setTrail] = useState<string[]>([]);
  const [chosenManifest, setManifest] = useState<string>();
  const [options, changeOptions] = useSetState<Schemas["CohortOptions"]>({});
  const [features, setFeatures] = useState("");
  const [relink, setRelink] = useState(false);
  const start = api.useMutation("post", "/api/v1/projects/{name}/imports", {
    onSuccess: ({ id }) => onStarted(id),
  });

  const folder = trail.at(-1);
  const listing = useFolder(folder).data;
  const uploads = useFolder(undefined).data?.uploads;
  const above = useFolder(trail.at(-2)).data?.manifests ?? [];
  const here = listing?.manifests ?? [];
  const manifest = chosenManifest ?? likelyManifest(here);
  const uploading = useStore(upload)?.state === "running";
  const disabled = !folder || !listing || uploading;

  function open(folders: string[]) {
    setTrail(folders);
    setManifest(undefined);
  }

  function openUploads(name: string) {
    if (uploads) open(name ? [uploads, `${uploads}/${name}`] : [uploads]);
    refresh();
  }

  function submit(dry_run: boolean) {
    const reading = relink
      ? { relink }
      : { manifest: manifest || null, features: features.trim() || null, options };
    if (folder) start.mutate({ params, body: { folder, dry_run, ...reading } });
  }

  return (
    <Form
      action={relink ? "Relink" : "Import"}
      request={start}
      disabled={disabled}
      onSubmit={() => submit(false)}
      otherButton={
        <Button
          variant="default"
          disabled={disabled || start.isPending}
          onClick={() => submit(true)}
        >
          Dry run
        </Button>
      }
    >
      <Card title="Folder" description="The open folder is imported, with the folders inside it.">
        <FolderBrowser trail={trail} onChange={open} />
        <Uploader onEnded={openUploads} />
        <Checkbox
          label="The project's slides have moved to this folder"
          description="Only finds them again, by name and content. Their labels stay."
          checked={relink}
          onChange={(event) => setRelink(event.currentTarget.checked)}
        />
      </Card>
      {!relink && (
        <Card title="Patients and labels">
          <NativeSelect
            label="Manifest"
            description="A CSV, TSV or Excel table in this folder or the one above. Only its rows are imported."
            data={[
              { value: "", label: "None: import every slide in the folder" },
              ...here.map((path) => ({ value: path, label: baseName(path) })),
              ...above.map((path) => ({ value: path, label: `../${baseName(path)}` })),
            ]}
            value={manifest}
            onChange={(event) => setManifest(event.currentTarget.value)}
          />
          {manifest && <ManifestOptions options={options} onChange={changeOptions} />}
          <NameOptions options={options} onChange={changeOptions} />
          <Folded title="Features that the lab already has">
            <TextInput
              label="Features"
              description="Used in place of an encoder: a folder of TRIDENT or CLAM files, or a table with a row for each slide. Give a path within the open folder, or a full one."
              value={features}
              onChange={(event) => setFeatures(event.currentTarget.value)}
            />
          </Folded>
        </Card>
      )}
    </Form>
  );
}

/** A folder's only table, if it has just one. A text file is more often a note. */
function likelyManifest(manifests: string[]): string {
  const [only = "", ...others] = manifests.filter((path) => !/\.txt$/i.test(path));
  return others.length === 0 ? only : "";
}
