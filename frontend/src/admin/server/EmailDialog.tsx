import { TextInput } from "@mantine/core";
import { useState } from "react";
import { client, type Schemas } from "@/api/client";
import { FormDialog } from "../shared/actions";

export function EmailDialog({ user }: { user: Schemas["UserRow"] }) {
  const [email, setEmail] = useState(user.email ?? "");
  const params = { path: { user_name: user.name } };
  return (
    <FormDialog
      title={user.name}
      action="Save"
      send={() => client.PATCH("/api/v1/users/{user_name}", { params, body: { email } })}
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
