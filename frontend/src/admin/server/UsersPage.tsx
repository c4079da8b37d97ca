import { Badge, Button, Checkbox, Text, TextInput } from "@mantine/core";
import { useDisclosure, useSetState } from "@mantine/hooks";
import { IconUserPlus } from "@tabler/icons-react";
import { useState } from "react";
import { Link } from "react-router";
import { api, type Schemas } from "@/api/client";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { useMe } from "@/shell/context";
import { type Invitation, InvitationLink } from "../people/InvitationLink";
import { FormDialog } from "../shared/forms";
import { refresh } from "../shared/queries";
import { RowButton, WHEN } from "../table/columns";
import { ServerTable } from "../table/ServerTable";
import { EmailDialog } from "./EmailDialog";

interface Change {
  name: string;
  action: string;
  effect: string;
  body: Schemas["UserChange"];
}

export function UsersPage() {
  const me = useMe();
  const [adding, addDialog] = useDisclosure();
  const [invitation, setInvitation] = useState<Invitation>();
  const [change, setChange] = useState<Change>();
  const [resetting, setResetting] = useState<string>();
  const [addressing, setAddressing] = useState<Schemas["UserRow"]>();

  function email(user: Schemas["UserRow"]) {
    const unset = user.name.includes("@") ? "As the name" : "Add";
    return <RowButton onClick={() => setAddressing(user)}>{user.email ?? unset}</RowButton>;
  }

  function actions(user: Schemas["UserRow"]) {
    if (user.id === me.id) return null;
    return (
      <>
        {user.active && (
          <RowButton onClick={() => setResetting(user.name)}>Reset password</RowButton>
        )}
        {changesFor(user).map((offered) => (
          <RowButton key={offered.action} onClick={() => setChange(offered)}>
            {offered.action}
          </RowButton>
        ))}
      </>
    );
  }

  return (
    <Page
      title="Users"
      description="Every account on this server. Roles are given in each project."
      width={1100}
      actions={
        <>
          <Button component={Link} to="/server/audit" variant="default">
            Audit log
          </Button>
          <Button component={Link} to="/server/messages" variant="default">
            Messages
          </Button>
          <Button leftSection={<IconUserPlus size={16} />} onClick={addDialog.open}>
            Add a user
          </Button>
        </>
      }
    >
      <ServerTable
        label="Users"
        path="/api/v1/users"
        columns={[
          { title: "Name", cell: (user) => user.name },
          { title: "Account", cell: account },
          ...(me.server_sends_email ? [{ title: "Email", cell: email }] : []),
          { ...WHEN, title: "Created" },
          { title: "Actions", kind: "action", cell: actions },
        ]}
        empty={<Empty title="There are no users" />}
      />
      {adding && <AddUser onAdded={setInvitation} onClose={addDialog.close} />}
      {resetting && (
        <Reset name={resetting} onReset={setInvitation} onClose={() => setResetting(undefined)} />
      )}
      {invitation && <InvitationLink {...invitation} onClose={() => setInvitation(undefined)} />}
      {addressing && <EmailDialog user={addressing} onClose={() => setAddressing(undefined)} />}
      {change && <ConfirmChange {...change} onClose={() => setChange(undefined)} />}
    </Page>
  );
}

function account({ active, is_admin }: Schemas["UserRow"]) {
  if (!active) return <Badge color="gray">Deactivated</Badge>;
  return is_admin ? <Badge>Server admin</Badge> : "Active";
}

const ADMIN_POWERS = "create projects, manage users, and see everything in every project";

function changesFor({ name, active, is_admin }: Schemas["UserRow"]): Change[] {
  if (!active) {
    return [
      { name, action: "Reactivate", effect: "They can sign in again.", body: { active: true } },
    ];
  }
  return [
    {
      name,
      action: is_admin ? "Remove as server admin" : "Make server admin",
      effect: `They can ${is_admin ? "no longer" : "then"} ${ADMIN_POWERS}.`,
      body: { is_admin: !is_admin },
    },
    {
      name,
      action: "Deactivate",
      effect: "Their sign-ins and API tokens end at once. Their readings and verdicts stay.",
      body: { active: false },
    },
  ];
}

function ConfirmChange({ name, action, effect, body, onClose }: Change & { onClose: () => void }) {
  const change = api.useMutation("patch", "/api/v1/users/{user_name}", {
    onSuccess: () => refresh().then(onClose),
  });
  return (
    <FormDialog
      title={name}
      action={action}
      request={change}
      onSubmit={() => change.mutate({ params: { path: { user_name: name } }, body })}
      onClose={onClose}
    >
      <Text size="sm">{effect}</Text>
    </FormDialog>
  );
}

interface ResetProps {
  name: string;
  onReset: (invitation: Invitation) => void;
  onClose: () => void;
}

function Reset({ name, onReset, onClose }: ResetProps) {
  const reset = api.useMutation("post", "/api/v1/users/{user_name}/invitation", {
    onSuccess(made) {
      onClose();
      onReset({ name, ...made });
    },
  });
  return (
    <FormDialog
      title={name}
      action="Reset password"
      request={reset}
      onSubmit={() => reset.mutate({ params: { path: { user_name: name } } })}
      onClose={onClose}
    >
      <Text size="sm">
        Their password, sign-ins and API tokens end at once. You get a link to send them, which sets
        a new password.
      </Text>
    </FormDialog>
  );
}

function AddUser({
  onAdded,
  onClose,
}: {
  onAdded: (invitation: Invitation) => void;
  onClose: () => void;
}) {
  const [user, change] = useSetState({ name: "", is_admin: false, email: "" });
  const sendsEmail = useMe().server_sends_email;
  const name = user.name.trim();
  const add = api.useMutation("post", "/api/v1/users", {
    onSuccess(made) {
      refresh();
      onClose();
      onAdded({ name, ...made });
    },
  });
  return (
    <FormDialog
      title="Add a user"
      action="Add"
      disabled={!name}
      request={add}
      onSubmit={() => add.mutate({ body: { ...user, name } })}
      onClose={onClose}
    >
      <TextInput
        label="User name"
        data-autofocus
        value={user.name}
        onChange={(event) => change({ name: event.currentTarget.value })}
      />
      {sendsEmail && (
        <TextInput
          label="Email address"
          description="Needless if their name is the address."
          value={user.email}
          onChange={(event) => change({ email: event.currentTarget.value })}
        />
      )}
      <Checkbox
        label="Server admin"
        description={`Can ${ADMIN_POWERS}.`}
        checked={user.is_admin}
        onChange={(event) => change({ is_admin: event.currentTarget.checked })}
      />
    </FormDialog>
  );
}
