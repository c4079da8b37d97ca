import { Badge, Text, TextInput } from "@mantine/core";
import { IconUserPlus, IconUsers } from "@tabler/icons-react";
import { useState } from "react";
import { api, client, type Schemas } from "@/api/client";
import { Page } from "@/components/Page";
import { Empty, notifyError } from "@/components/states";
import { useMe } from "@/shell/context";
import type { Role } from "@/shell/roles";
import { ActionButton, DialogButton, FormDialog, ROW } from "../shared/actions";
import { Choice, RadioChoice } from "../shared/fields";
import { notifyDone } from "../shared/forms";
import { refresh, useProjectParams } from "../shared/queries";
import { ROLES } from "../shared/words";
import { ServerTable } from "../table/ServerTable";
import { type Invitation, InvitationLink } from "./InvitationLink";

const MEMBER = "/api/v1/projects/{name}/members/{user_name}";

const DUTIES: Record<Role, [string, string]> = {
  pathologist: [ROLES.pathologist, "Grades slides blind."],
  reviewer: [ROLES.reviewer, "Also rules on flagged and disputed labels."],
  admin: [
    ROLES.admin,
    "Also runs the project, and sees file names, patients and the model's answers.",
  ],
};

function useMemberParams() {
  const { path } = useProjectParams();
  return (user_name: string) => ({ path: { ...path, user_name } });
}

export function PeoplePage() {
  const member = useMemberParams();
  const [invitation, setInvitation] = useState<Invitation>();
  const setRole = api.useMutation("put", MEMBER, {
    onSuccess: () => refresh().then(() => notifyDone("The role is changed.")),
    onError: notifyError,
  });
  return (
    <Page
      title="People"
      description="Who works in this project. Server admins are admins of every project."
      width={900}
      actions={
        <DialogButton
          leftSection={<IconUserPlus size={16} />}
          dialog={<Invite onInvited={setInvitation} />}
        >
          Invite someone
        </DialogButton>
      }
    >
      <ServerTable
        label="People"
        path="/api/v1/projects/{name}/members"
        columns={[
          { title: "Name", cell: (row) => row.name },
          {
            title: "Role",
            cell: ({ name, role }) => (
              <Choice
                aria-label={`Role of ${name}`}
                size="xs"
                w={130}
                words={ROLES}
                value={role}
                onChange={(role) => setRole.mutate({ params: member(name), body: { role } })}
              />
            ),
          },
          { title: "Account", cell: account },
          {
            title: "Action",
            kind: "action",
            cell: ({ name, active, awaits_link }) => (
              <>
                {active && awaits_link && (
                  <ActionButton
                    {...ROW}
                    send={() => client.POST(`${MEMBER}/invitation`, { params: member(name) })}
                    onDone={(made) => setInvitation({ name, ...made })}
                  >
                    New link
                  </ActionButton>
                )}
                <DialogButton {...ROW} dialog={<Remove name={name} />}>
                  Remove
                </DialogButton>
              </>
            ),
          },
        ]}
        empty={
          <Empty title="Nobody has a role here yet" icon={IconUsers}>
            Invite the pathologists who will grade, and someone to review.
          </Empty>
        }
      />
      {invitation && <InvitationLink {...invitation} onClose={() => setInvitation(undefined)} />}
    </Page>
  );
}

function account({ active, accepted, has_password }: Schemas["MemberRow"]) {
  if (!active) return <Badge color="gray">Deactivated</Badge>;
  if (!accepted) return <Badge color="yellow">Link not used yet</Badge>;
  return has_password ? "Active" : <Badge color="yellow">No password yet</Badge>;
}

function Invite({ onInvited }: { onInvited: (invitation: Invitation) => void }) {
  const params = useProjectParams();
  const [typed, setTyped] = useState("");
  const [role, setRole] = useState<Role>("pathologist");
  const name = typed.trim();
  const howInvited = useMe().server_sends_email
    ? "If that is their email address, pathal sends the invitation."
    : "If they need a link, you get one to send them.";
  return (
    <FormDialog
      title="Invite someone"
      action="Invite"
      disabled={!name}
      send={() => client.POST("/api/v1/projects/{name}/members", { params, body: { name, role } })}
      onDone={({ link, emailed_to }) =>
        link
          ? onInvited({ name, link, emailed_to })
          : notifyDone(`${name} already has an account, and now has this role.`)
      }
    >
      <TextInput
        label="User name"
        description={`What they sign in with. ${howInvited}`}
        data-autofocus
        value={typed}
        onChange={(event) => setTyped(event.currentTarget.value)}
      />
      <RadioChoice label="Role" options={DUTIES} value={role} onChange={setRole} />
    </FormDialog>
  );
}

function Remove({ name }: { name: string }) {
  const member = useMemberParams();
  return (
    <FormDialog
      title={`Remove ${name}`}
      action="Remove"
      send={() => client.DELETE(MEMBER, { params: member(name) })}
    >
      <Text size="sm">They can no longer open this project. Their readings and verdicts stay.</Text>
    </FormDialog>
  );
}
