import { Alert, Group, Text } from "@mantine/core";
import { IconArchive } from "@tabler/icons-react";
import { client } from "@/api/client";
import { formatTime } from "@/components/format";
import { Page } from "@/components/Page";
import { useProject } from "@/shell/context";
import { ActionButton, DialogButton, FormDialog } from "../shared/actions";
import { Card, Hint } from "../shared/Card";
import { useProjectParams } from "../shared/queries";

const ARCHIVE = "/api/v1/projects/{name}/archive";

export function ArchivePage() {
  const archived = useProject().archived_at !== null;
  return (
    <Page title="Archive or delete" description="For a study that is over." width={900}>
      <Card
        title="Archive"
        actions={
          <DialogButton variant="default" disabled={archived} dialog={<Archive />}>
            Archive the project
          </DialogButton>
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
          <DialogButton color="red" disabled={!archived} dialog={<Delete />}>
            Delete the project
          </DialogButton>
        }
      >
        <Text size="sm">
          Its readings, labels, features, models and uploaded files go for good. Slide files that
          are read in place, earlier backups and the audit log stay.
        </Text>
      </Card>
    </Page>
  );
}

/** Above each of an archived project's screens. */
export function ArchivedNotice() {
  const { archived_at } = useProject();
  const params = useProjectParams();
  if (!archived_at) return null;
  return (
    <Alert role="note" color="gray" radius={0} py={8} flex="none" icon={<IconArchive size={18} />}>
      <Group gap="xs">
        <Text size="sm" flex={1}>
          <b>Archived</b> {formatTime(archived_at)}. Nothing in this project can change.
        </Text>
        <ActionButton size="compact-xs" send={() => client.DELETE(ARCHIVE, { params })}>
          Bring it back
        </ActionButton>
      </Group>
    </Alert>
  );
}

function Archive() {
  const params = useProjectParams();
  return (
    <FormDialog
      title={`Archive ${params.path.name}`}
      action="Archive"
      send={() => client.PUT(ARCHIVE, { params })}
    >
      <Text size="sm">Running jobs are cancelled, a goal pauses, and readers are shut out.</Text>
      <Hint>An answer that is on its way stays in its reader's browser.</Hint>
    </FormDialog>
  );
}

function Delete() {
  const params = useProjectParams();

  async function remove() {
    await client.DELETE("/api/v1/projects/{name}", { params });
    // Loading the page afresh leaves nothing of the project in memory. Until then it stays as it is.
    window.location.assign("/projects");
    return new Promise<never>(() => {});
  }

  return (
    <FormDialog
      title={`Delete ${params.path.name}`}
      action="Delete for good"
      confirmBy={params.path.name}
      send={remove}
    >
      <Text size="sm">This cannot be undone. Download what you need from Results first.</Text>
    </FormDialog>
  );
}
