import { TextInput } from "@mantine/core";
import { useState } from "react";
import { api, type Schemas } from "@/api/client";
import { FormDialog } from "../shared/forms";
import { refresh } from "../shared/queries";

export function EmailDialog({ user, onClose }: { user: Schemas["UserRow"]; onClose: () => void }) {
  const [email, setEmail] = useState(user.email ?? "");
  const save = api.useMutation("patch", "/api/v1/users/{user_name}", {
    onSuccess: () => refresh().then(onClose),
  });
  return (
    <FormDialog
      title={user.name}
      action="Save"
      request={save}
      onSubmit={() => save.mutate({ params: { path: { user_name: user.name } }, body: { email } })}
      onClose={onClose}
    >
      <TextInput
        label="Email address"
        description="Needless if their name is the address. A change ends their unused links."
        data-autofocus
        value={email}
        onChange={(event) => setEmail(event.currentTarget.value)}
      />
    </FormDialog>
  );
}
