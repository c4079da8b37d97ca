import { Alert, Button, Group, Text, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconArchive } from "@tabler/icons-react";
import { useState } from "react";
import { api } from "@/api/client";
import { formatTime } from "@/components/format";
import { Page } from "@/components/Page";
import { notifyError } from "@/components/states";
import { useProject } from "@/shell/context";
import { Card, Hint } from "../shared/Card";
import { FormDialog } from "../shared/forms";
import { refresh, useProjectParams } from "../shared/queries";

const ARCHIVE = "/api/v1/projects/{name}/archive";

export function ArchivePage() {
  const archived = useProject().archived_at !== null;
  const [archiving, archiveDialog] = useDisclosure();
  const [deleting, deleteDialog] = useDisclosure();
  return (
    <Page title="Archive or delete" description="For a study that is over." width={900}>
      <Card
        title="Archive"
        actions={
          <Button variant="default" disabled={archived} onClick={archiveDialog.open}>
            Archive the project
          </Button>
        }
      >
        <Text size="sm">
          Nothing in the project changes any more, and only its admins see it. They can still open
          every slide, figure and export, and can bring it back as it was.
        </Text>
      </Card>
      <Card
        title="Delete"
        description={!archived && "Archive it first."}
        actions={
          <Button color="red" disabled={!archived} onClick={deleteDialog.open}>
            Delete the project
          </Button>
        }
      >
        <Text size="sm">
          Its readings, labels, features, models and uploaded files go for good. Slide files that
          are read in place, earlier backups and the audit log stay.
        </Text>
      </Card>
      {archiving && <Archive onClose={archiveDialog.close} />}
      {deleting && <Delete onClose={deleteDialog.close} />}
    </Page>
  );
}

/** Above each of an archived project's screens. */
export function ArchivedNotice() {
  const { archived_at } = useProject();
  const params = useProjectParams();
  const bringBack = api.useMutation("delete", ARCHIVE, {
    onSuccess: refresh,
    onError: notifyError,
  });
  if (!archived_at) return null;
  return (
    <Alert role="note" color="gray" radius={0} py={8} flex="none" icon={<IconArchive size={18} />}>
      <Group gap="xs">
        <Text size="sm" flex={1}>
          <b>Archived</b> {formatTime(archived_at)}. Nothing in this project can change.
        </Text>
        <Button
          size="compact-xs"
          variant="default"
          loading={bringBack.isPending}
          onClick={() => bringBack.mutate({ params })}
        >
          Bring it back
        </Button>
      </Group>
    </Alert>
  );
}

function Archive({ onClose }: { onClose: () => void }) {
  const params = useProjectParams();
  const archive = api.useMutation("put", ARCHIVE, { onSuccess: () => refresh().then(onClose) });
  return (
    <FormDialog
      title={`Archive ${params.path.name}`}
      action="Archive"
      request={archive}
      onSubmit={() => archive.mutate({ params })}
      onClose={onClose}
    >
      <Text size="sm">Running jobs are cancelled, a goal pauses, and readers are shut out.</Text>
      <Hint>An answer that is on its way stays in its reader's browser.</Hint>
    </FormDialog>
  );
}

function Delete({ onClose }: { onClose: () => void }) {
  const params = useProjectParams();
  const [typed, setTyped] = useState("");
  const remove = api.useMutation("delete", "/api/v1/projects/{name}", {
    // Loading the page afresh leaves nothing of the project in memory.
    onSuccess: () => window.location.assign("/projects"),
  });
  return (
    <FormDialog
      title={`Delete ${params.path.name}`}
      action="Delete for good"
      drastic
      disabled={typed.trim() !== params.path.name}
      request={remove}
      onSubmit={() => remove.mutate({ params })}
      onClose={onClose}
    >
      <Text size="sm">This cannot be undone. Download what you need from Results first.</Text>
      <TextInput
        label="Type the project's name"
        data-autofocus
        value={typed}
        onChange={(event) => setTyped(event.currentTarget.value)}
      />
    </FormDialog>
  );
}
