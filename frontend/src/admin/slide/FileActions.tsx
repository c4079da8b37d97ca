import { Checkbox, FileInput, Group, Text, TextInput } from "@mantine/core";
import { useEffect, useRef, useState } from "react";
import { useNavigate } from "react-router";
import { client, type Schemas } from "@/api/client";
import { useProject } from "@/shell/context";
import { send } from "../import/uploads";
import { DialogButton, FormDialog, SMALL } from "../shared/actions";
import { Hint } from "../shared/Card";
import { notifyDone } from "../shared/forms";
import { ProgressBar } from "../shared/jobs";
import { useAdminPath } from "../shared/links";
import { refresh } from "../shared/queries";

type Slide = Schemas["SlideDetail"];

export function patch({ id }: Slide, body: Schemas["SlideChange"]) {
  return client.PATCH("/api/v1/slides/{slide_id}", { params: { path: { slide_id: id } }, body });
}

export function FileActions({ slide }: { slide: Slide }) {
  return (
    <Group gap="xs">
      <DialogButton {...SMALL} dialog={<Replace slide={slide} />}>
        Replace the file
      </DialogButton>
      <DialogButton {...SMALL} dialog={<Remove slide={slide} />}>
        Remove the slide
      </DialogButton>
    </Group>
  );
}

function Replace({ slide }: { slide: Slide }) {
  const { name: project } = useProject();
  const [file, setFile] = useState<File | null>(null);
  const [typed, setTyped] = useState("");
  const [sentBytes, setSentBytes] = useState(0);
  const stopping = useRef<AbortController>(null);
  useEffect(() => () => stopping.current?.abort(), []);

  async function upload(chosen: File) {
    // Under the slide's id, so that it can overwrite no other slide's file.
    const name = `${slide.id}/${chosen.name}`;
    const to = { project, replace: true };
    stopping.current = new AbortController();
    const { folder } = await send(to, chosen, stopping.current.signal, setSentBytes, name);
    return `${folder}/${name}`;
  }

  return (
    <FormDialog
      title="Replace this slide's file"
      action="Replace it"
      disabled={!file && !typed.trim()}
      send={async () => patch(slide, { path: file ? await upload(file) : typed.trim() })}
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
      {file && sentBytes > 0 && (
        <ProgressBar text="Uploading" share={sentBytes / (file.size || 1)} />
      )}
    </FormDialog>
  );
}

function Remove({ slide }: { slide: Slide }) {
  const navigate = useNavigate();
  const adminPath = useAdminPath();
  const [withReadings, setWithReadings] = useState(false);
  const wasRead = slide.timeline.some(({ kind, by }) => kind === "reading" && by);
  const params = { path: { slide_id: slide.id }, query: { with_readings: withReadings } };

  async function remove() {
    // A refusal may mean that someone has read the slide meanwhile.
    const answer = await client.DELETE("/api/v1/slides/{slide_id}", { params }).catch((error) => {
      refresh();
      throw error;
    });
    await navigate(adminPath("slides"), { replace: true });
    return answer;
  }

  return (
    <FormDialog
      title="Remove this slide from the project"
      action="Remove it"
      drastic
      disabled={wasRead && !withReadings}
      send={remove}
      onDone={() => notifyDone("The slide is removed.")}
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
