import { Button, Code, Text, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { useState } from "react";
import { api, type Schemas } from "@/api/client";
import { Loaded, notifyError } from "@/components/states";
import { Card } from "../shared/Card";
import { Folded } from "../shared/fields";
import { Form, FormDialog, notifyDone } from "../shared/forms";
import { refresh, useProjectParams } from "../shared/queries";

const WEBHOOK = "/api/v1/projects/{name}/webhook";

export function WebhookCard() {
  const webhook = api.useQuery("get", WEBHOOK, { params: useProjectParams() });
  return (
    <Card
      title="Webhook"
      description="It is called when work waits, a round finishes, a job fails and a goal is met. No call names a patient or a file."
    >
      <Loaded query={webhook}>{(saved) => <Address key={saved?.url} saved={saved} />}</Loaded>
    </Card>
  );
}

function Address({ saved }: { saved: Schemas["WebhookView"] | null }) {
  const params = useProjectParams();
  const [url, setUrl] = useState(saved?.url ?? "");
  const [removing, removeDialog] = useDisclosure();
  const save = api.useMutation("put", WEBHOOK, { onSuccess: refresh });
  const test = api.useMutation("post", `${WEBHOOK}/test`, {
    onSuccess: () => notifyDone("The webhook took the test."),
    onError: notifyError,
    onSettled: refresh,
  });
  const isSaved = url.trim() === (saved?.url ?? "");
  const buttons = saved && (
    <>
      <Button variant="default" onClick={removeDialog.open}>
        Remove
      </Button>
      <Button
        variant="default"
        disabled={!isSaved}
        loading={test.isPending}
        onClick={() => test.mutate({ params })}
      >
        Send a test
      </Button>
    </>
  );
  return (
    <>
      <Form
        action="Save"
        request={save}
        disabled={isSaved}
        otherButton={buttons}
        onSubmit={() => save.mutate({ params, body: { url } })}
      >
        <TextInput
          label="Address"
          placeholder="https://"
          value={url}
          onChange={(event) => setUrl(event.currentTarget.value)}
        />
        {saved && (
          <Folded title="The secret that signs each call">
            <Code style={{ userSelect: "all", overflowWrap: "anywhere" }}>{saved.secret}</Code>
          </Folded>
        )}
      </Form>
      {removing && <Remove onClose={removeDialog.close} />}
    </>
  );
}

function Remove({ onClose }: { onClose: () => void }) {
  const params = useProjectParams();
  const remove = api.useMutation("delete", WEBHOOK, { onSuccess: () => refresh().then(onClose) });
  return (
    <FormDialog
      title="Remove the webhook"
      action="Remove"
      request={remove}
      onSubmit={() => remove.mutate({ params })}
      onClose={onClose}
    >
      <Text size="sm">Its secret goes too, and so do the calls that still wait.</Text>
    </FormDialog>
  );
}
