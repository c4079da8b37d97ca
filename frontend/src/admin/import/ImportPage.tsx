import { Checkbox, TextInput } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { hashKey } from "@tanstack/react-query";
import { useRef } from "react";
import { api, type Schemas } from "@/api/client";
import { Page } from "@/components/Page";
import { Card } from "../shared/Card";
import { Folded } from "../shared/fields";
import { Form } from "../shared/forms";
import { slideCount, useOverview, useProjectParams } from "../shared/queries";
import { useAddressState } from "../shared/useAddressState";
import { WorkStatus } from "../shared/WorkStatus";
import { NameOptions } from "./ImportOptions";
import { ImportReport } from "./ImportReport";
import {
  FeaturesField,
  FolderFields,
  ManifestFields,
  type SourceProps,
  useSlideSource,
} from "./SlideSource";

type Request = Schemas["ImportRequest"];

export function ImportPage() {
  const [{ job }, change] = useAddressState();
  const top = useRef<HTMLDivElement>(null);
  const params = useProjectParams();
  const source = useSlideSource();
  const [extras, changeExtras] = useSetState({ relink: false, marks: "" });
  const start = api.useMutation("post", "/api/v1/projects/{name}/imports", {
    onSuccess: ({ id }) => follow(id),
  });
  const wanted = extras.relink
    ? source.folder && { folder: source.folder, relink: true }
    : source.request && { ...source.request, marks: extras.marks.trim() || null };
  const shown = start.data?.id === Number(job) ? start.variables?.body : undefined;

  function follow(jobId: number) {
    change({ job: String(jobId) });
    top.current?.scrollIntoView();
  }

  function tryPattern(patient_pattern: string) {
    source.changeOptions({ patient_pattern });
    if (shown) dryRun({ ...shown, options: { ...shown.options, patient_pattern } });
  }

  function dryRun(request: Request) {
    source.keepManifest();
    start.mutate({ params, body: { ...request, dry_run: true } });
  }

  return (
    <div ref={top}>
      <Page
        title="Import"
        description="Slides are read where they lie and never changed. You see what an import will do before it does it."
        width={900}
      >
        <WorkStatus />
        {job && (
          <ImportReport
            key={job}
            jobId={Number(job)}
            isOutdated={!!wanted && hashKey([{ ...wanted, dry_run: true }]) !== hashKey([shown])}
            onConfirmed={follow}
            onPattern={shown && tryPattern}
          />
        )}
        <Form
          action="Show what will change"
          request={start}
          disabled={!wanted}
          sticky
          onSubmit={() => wanted && dryRun(wanted)}
        >
          <ImportFields source={source} {...extras} onChange={changeExtras} />
        </Form>
      </Page>
    </div>
  );
}

interface ImportFieldsProps extends SourceProps {
  relink: boolean;
  marks: string;
  onChange: (changes: { relink: boolean } | { marks: string }) => void;
}

function ImportFields({ source, relink, marks, onChange }: ImportFieldsProps) {
  const overview = useOverview().data;
  return (
    <>
      <Card title="Folder" description="The open folder is imported, with the folders inside it.">
        <FolderFields source={source} />
        {overview && slideCount(overview) > 0 && (
          <Checkbox
            label="The project's slides have moved to this folder"
            description="Only finds them again: by their content, or by name if they have only features. Their labels stay."
            checked={relink}
            onChange={(event) => onChange({ relink: event.currentTarget.checked })}
          />
        )}
      </Card>
      {!relink && (
        <Card title="Patients and labels">
          <ManifestFields source={source} />
          <NameOptions options={source.options} onChange={source.changeOptions} />
          <Folded title="Features that the lab already has">
            <FeaturesField source={source} />
          </Folded>
          <Folded title="Marks from QuPath or ASAP">
            <TextInput
              label="Folder of marks"
              description="It has NAME.geojson or NAME.xml for some of the slides. The model learns from them."
              placeholder="Within the open folder, or a full path"
              value={marks}
              onChange={(event) => onChange({ marks: event.currentTarget.value })}
            />
          </Folded>
        </Card>
      )}
    </>
  );
}
