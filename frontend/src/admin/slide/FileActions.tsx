import { Button, Checkbox, FileInput, Group, Text, TextInput } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, client, type Schemas } from "@/api/client";
import { useProject } from "@/shell/context";
import { send } from "../import/uploads";
import { Hint } from "../shared/Card";
import { FormDialog, notifyDone } from "../shared/forms";
import { ProgressBar } from "../shared/jobs";
import { useAdminPath } from "../shared/links";
import { refresh } from "../shared/queries";

interface DialogProps {
  slide: Schemas["SlideDetail"];
  onClose: () => void;
}

export function FileActions({ slide }: Pick<DialogProps, "slide">) {
  const [dialog, setDialog] = useState<"replace" | "remove">();
  const props = { slide, onClose: () => setDialog(undefined) };
  return (
    <Group gap="xs">
      <Button variant="default" size="xs" onClick={() => setDialog("replace")}>
        Replace the file
      </Button>
      <Button variant="default" size="xs" onClick={() => setDialog("remove")}>
        Remove the slide
      </Button>
      {dialog === "replace" && <Replace {...props} />}
      {dialog === "remove" && <Remove {...props} />}
    </Group>
  );
}

function Replace({ slide, onClose }: DialogProps) {
  const { name: project } = useProject();
  const [file, setFile] = useState<File | null>(null);
  const [typed, setTyped] = useState("");
  const [sentBytes, setSentBytes] = useState(0);
  const [stopping] = useState(() => new AbortController());

  async function upload(chosen: File) {
    // Under the slide's id, so that it can overwrite no other slide's file.
    const name = `${slide.id}/${chosen.name}`;
    const to = { project, replace: true };
    const { folder } = await send(to, chosen, stopping.signal, setSentBytes, name);
    return `${folder}/${name}`;
  }

  const replace = useMutation({
    async mutationFn() {
      const body = { path: file ? await upload(file) : typed.trim() };
      await client.PATCH("/api/v1/slides/{slide_id}", {
        params: { path: { slide_id: slide.id } },
        body,
      });
    },
    onSuccess: () => refresh().then(onClose),
  });

  return (
    <FormDialog
      title="Replace this slide's file"
      action="Replace it"
      disabled={!file && !typed.trim()}
      request={replace}
      onSubmit={() => replace.mutate()}
      onClose={() => {
        stopping.abort();
        onClose();
      }}
    >
      <Text size="sm">
        For a whole copy of a damaged file, or a new scan of the same glass. The slide keeps its
        patient, label and readings.
      </Text>
      <FileInput
        label="From this computer"
        placeholder="Choose a file"
        value={file}
        onChange={setFile}
      />
      <TextInput
        label="Or its full path on the server"
        disabled={file !== null}
        value={typed}
        onChange={(event) => setTyped(event.currentTarget.value)}
      />
      {file && replace.isPending && (
        <ProgressBar text="Uploading" share={sentBytes / (file.size || 1)} />
      )}
    </FormDialog>
  );
}

function Remove({ slide, onClose }: DialogProps) {
  const navigate = useNavigate();
  const adminPath = useAdminPath();
  const [withReadings, setWithReadings] = useState(false);
  const wasRead = slide.timeline.some(({ kind, by }) => kind === "reading" && by);
  const remove = api.useMutation("delete", "/api/v1/slides/{slide_id}", {
    async onSuccess() {
      notifyDone("The slide is removed.");
      await navigate(adminPath("slides"), { replace: true });
      refresh();
    },
    onError: refresh,
  });
  const params = { path: { slide_id: slide.id }, query: { with_readings: withReadings } };
  return (
    <FormDialog
      title="Remove this slide from the project"
      action="Remove it"
      drastic
      disabled={wasRead && !withReadings}
      request={remove}
      onSubmit={() => remove.mutate({ params })}
      onClose={onClose}
    >
      <Text size="sm">
        Its label, its features and its upload go with it. This cannot be undone.
      </Text>
      <Hint>
        A file in the lab's own folders stays, and the next import of that folder adds it again. To
        keep a slide out for good, exclude it.
      </Hint>
      {wasRead && (
        <Checkbox
          label="Delete people's readings of it too"
          checked={withReadings}
          onChange={(event) => setWithReadings(event.currentTarget.checked)}
        />
      )}
    </FormDialog>
  );
}
