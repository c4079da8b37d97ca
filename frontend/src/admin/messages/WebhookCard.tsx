import { Code, Text, TextInput } from "@mantine/core";
import { useState } from "react";
import { api, client, type Schemas } from "@/api/client";
import { Loaded } from "@/components/states";
import { ActionButton, DialogButton, FormDialog } from "../shared/actions";
import { Card } from "../shared/Card";
import { Folded } from "../shared/fields";
import { Form, notifyDone } from "../shared/forms";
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
  const save = api.useMutation("put", WEBHOOK, { onSuccess: refresh });
  const isSaved = url.trim() === (saved?.url ?? "");
  const buttons = saved && (
    <>
      <DialogButton variant="default" dialog={<Remove />}>
        Remove
      </DialogButton>
      <ActionButton
        size="sm"
        disabled={!isSaved}
        send={() => client.POST(`${WEBHOOK}/test`, { params })}
        onDone={() => notifyDone("The webhook took the test.")}
      >
        Send a test
      </ActionButton>
    </>
  );
  return (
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
  );
}

function Remove() {
  const params = useProjectParams();
  return (
    <FormDialog
      title="Remove the webhook"
      action="Remove"
      send={() => client.DELETE(WEBHOOK, { params })}
    >
      <Text size="sm">Its secret goes too, and so do the calls that still wait.</Text>
    </FormDialog>
  );
}
