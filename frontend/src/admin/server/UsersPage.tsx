import { Badge, Button, Checkbox, Text, TextInput } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { IconUserPlus } from "@tabler/icons-react";
import { useState } from "react";
import { Link } from "react-router";
import { client, type Schemas } from "@/api/client";
import { Page } from "@/components/Page";
import { Empty } from "@/components/states";
import { useMe } from "@/shell/context";
import { type Invitation, InvitationLink } from "../people/InvitationLink";
import { DialogButton, FormDialog, ROW } from "../shared/actions";
import { WHEN } from "../table/columns";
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
  const [invitation, setInvitation] = useState<Invitation>();

  function email(user: Schemas["UserRow"]) {
    const unset = user.name.includes("@") ? "As the name" : "Add";
    return (
      <DialogButton {...ROW} dialog={<EmailDialog user={user} />}>
        {user.email ?? unset}
      </DialogButton>
    );
  }

  function actions(user: Schemas["UserRow"]) {
    if (user.id === me.id) return null;
    return (
      <>
        {user.active && (
          <DialogButton {...ROW} dialog={<Reset name={user.name} onReset={setInvitation} />}>
            Reset password
          </DialogButton>
        )}
        {changesFor(user).map((offered) => (
          <DialogButton {...ROW} key={offered.action} dialog={<ConfirmChange {...offered} />}>
            {offered.action}
          </DialogButton>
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
          <DialogButton
            leftSection={<IconUserPlus size={16} />}
            dialog={<AddUser onAdded={setInvitation} />}
          >
            Add a user
          </DialogButton>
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
      {invitation && <InvitationLink {...invitation} onClose={() => setInvitation(undefined)} />}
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

function ConfirmChange({ name, action, effect, body }: Change) {
  return (
    <FormDialog
      title={name}
      action={action}
      send={() =>
        client.PATCH("/api/v1/users/{user_name}", { params: { path: { user_name: name } }, body })
      }
    >
      <Text size="sm">{effect}</Text>
    </FormDialog>
  );
}

interface ResetProps {
  name: string;
  onReset: (invitation: Invitation) => void;
}

function Reset({ name, onReset }: ResetProps) {
  return (
    <FormDialog
      title={name}
      action="Reset password"
      send={() =>
        client.POST("/api/v1/users/{user_name}/invitation", {
          params: { path: { user_name: name } },
        })
      }
      onDone={(made) => onReset({ name, ...made })}
    >
      <Text size="sm">
        Their password, sign-ins and API tokens end at once. You get a link to send them, which sets
        a new password.
      </Text>
    </FormDialog>
  );
}

function AddUser({ onAdded }: { onAdded: (invitation: Invitation) => void }) {
  const [user, change] = useSetState({ name: "", is_admin: false, email: "" });
  const sendsEmail = useMe().server_sends_email;
  const name = user.name.trim();
  return (
    <FormDialog
      title="Add a user"
      action="Add"
      disabled={!name}
      send={() => client.POST("/api/v1/users", { body: { ...user, name } })}
      onDone={(made) => onAdded({ name, ...made })}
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
