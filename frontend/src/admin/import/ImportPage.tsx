import { Checkbox, TextInput } from "@mantine/core";
import { type ComponentProps, useRef, useState } from "react";
import { api, type Schemas } from "@/api/client";
import { Page } from "@/components/Page";
import { Card } from "../shared/Card";
import { Folded } from "../shared/fields";
import { Form } from "../shared/forms";
import { useProjectParams } from "../shared/queries";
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
  const start = api.useMutation("post", "/api/v1/projects/{name}/imports", {
    onSuccess: ({ id }) => follow(id),
  });

  function follow(jobId: number) {
    change({ job: String(jobId) });
    top.current?.scrollIntoView();
  }

  function tryPattern(patient_pattern: string) {
    const request = start.variables?.body;
    source.changeOptions({ patient_pattern });
    if (request) dryRun({ ...request, options: { ...request.options, patient_pattern } });
  }

  function dryRun(request: Request) {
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
            onConfirmed={follow}
            onPattern={start.data?.id === Number(job) ? tryPattern : undefined}
          />
        )}
        <ImportForm source={source} start={start} onSubmit={dryRun} />
      </Page>
    </div>
  );
}

interface ImportFormProps extends SourceProps {
  start: ComponentProps<typeof Form>["request"];
  onSubmit: (request: Request) => void;
}

function ImportForm({ source, start, onSubmit }: ImportFormProps) {
  const [relink, setRelink] = useState(false);
  const [marks, setMarks] = useState("");
  const wanted = relink
    ? source.folder && { folder: source.folder, relink }
    : source.request && { ...source.request, marks: marks.trim() || null };

  return (
    <Form
      action="Show what will change"
      request={start}
      disabled={!wanted}
      sticky
      onSubmit={() => wanted && onSubmit(wanted)}
    >
      <Card title="Folder" description="The open folder is imported, with the folders inside it.">
        <FolderFields source={source} />
        <Checkbox
          label="The project's slides have moved to this folder"
          description="Only finds them again: by their content, or by name if they have only features. Their labels stay."
          checked={relink}
          onChange={(event) => setRelink(event.currentTarget.checked)}
        />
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
              onChange={(event) => setMarks(event.currentTarget.value)}
            />
          </Folded>
        </Card>
      )}
    </Form>
  );
}
