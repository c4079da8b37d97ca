import { Alert, Button, Group, Stack, Text } from "@mantine/core";
import { IconFileUpload, IconFolderUp } from "@tabler/icons-react";
import { type ChangeEvent, useRef } from "react";
import { counted } from "@/components/format";
import { useProject } from "@/shell/context";
import { useStore } from "@/store";
import { Hint } from "../shared/Card";
import { ProgressBar } from "../shared/jobs";
import { nameOf, type Upload, upload, uploadFiles } from "./uploads";

const FAILURES_SHOWN = 5;

interface UploaderProps {
  prediction: string | undefined;
  /** Gets the folder on the server, and the name of the one that was sent, or "" for loose files. */
  onEnded: (uploads: string, folder: string) => void;
}

export function Uploader({ prediction, onEnded }: UploaderProps) {
  const { name } = useProject();
  const batch = useStore(upload);
  const files = useRef<HTMLInputElement>(null);
  const folder = useRef<HTMLInputElement>(null);
  const button = { variant: "default", size: "xs", disabled: batch?.state === "running" };

  async function start(chosen: File[], replace = false) {
    const [first] = chosen;
    if (!first) return;
    const uploads = await uploadFiles({ project: name, prediction, replace }, chosen);
    if (uploads) onEnded(uploads, first.webkitRelativePath.split("/")[0] ?? "");
  }

  function take({ currentTarget: input }: ChangeEvent<HTMLInputElement>) {
    start([...(input.files ?? [])]);
    input.value = "";
  }

  return (
    <Stack gap="sm">
      <Group gap="xs">
        <Hint>Or from this computer:</Hint>
        <Button
          {...button}
          leftSection={<IconFileUpload size={16} />}
          onClick={() => files.current?.click()}
        >
          Upload files
        </Button>
        <Button
          {...button}
          leftSection={<IconFolderUp size={16} />}
          onClick={() => folder.current?.click()}
        >
          Upload a folder
        </Button>
        <input ref={files} type="file" multiple hidden onChange={take} />
        <input ref={folder} type="file" hidden onChange={take} {...{ webkitdirectory: "" }} />
      </Group>
      {batch?.project === name && batch.prediction === prediction && (
        <Status batch={batch} onRetry={start} />
      )}
    </Stack>
  );
}

interface StatusProps {
  batch: Upload;
  onRetry: (files: File[], replace?: boolean) => void;
}

function Status({ batch, onRetry }: StatusProps) {
  const { state, failures } = batch;
  const taken = failures.filter((failure) => failure.nameIsTaken).map(({ file }) => file);
  const stored = `${batch.storedFiles.toLocaleString()} of ${counted(batch.files, "file")}`;
  if (state === "running") {
    return (
      <ProgressBar
        text={`Uploading: ${stored}`}
        share={batch.sentBytes / (batch.bytes || 1)}
        action={
          <Button variant="default" size="xs" onClick={batch.stop}>
            Stop
          </Button>
        }
      />
    );
  }
  return (
    <>
      <Text size="sm" role="status">
        {state === "stopped" ? "Stopped after" : "Uploaded"} {stored}.
      </Text>
      {failures.length > 0 && (
        <Alert
          color="red"
          p="sm"
          title={`${counted(failures.length, "file")} could not be uploaded`}
        >
          {failures.slice(0, FAILURES_SHOWN).map(({ file, message }) => (
            <Text key={nameOf(file)} size="sm">
              <b>{nameOf(file)}</b>: {message}
            </Text>
          ))}
          <Group gap="xs" mt="xs">
            <Button
              variant="default"
              size="xs"
              onClick={() => onRetry(failures.map(({ file }) => file))}
            >
              Try those again
            </Button>
            {taken.length > 0 && !batch.replace && (
              <Button variant="default" size="xs" onClick={() => onRetry(taken, true)}>
                Replace the earlier files
              </Button>
            )}
          </Group>
        </Alert>
      )}
    </>
  );
}
