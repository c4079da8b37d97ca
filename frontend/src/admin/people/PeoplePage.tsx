import { Badge, Button, Radio, Stack, Text, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconUserPlus, IconUsers } from "@tabler/icons-react";
import { useState } from "react";
import { api, type Schemas } from "@/api/client";
import { Page } from "@/components/Page";
import { Empty, notifyError } from "@/components/states";
import { useMe } from "@/shell/context";
import type { Role } from "@/shell/roles";
import { Choice } from "../shared/fields";
import { FormDialog, notifyDone } from "../shared/forms";
import { refresh, useProjectParams } from "../shared/queries";
import { choices, ROLES } from "../shared/words";
import { RowButton } from "../table/columns";
import { ServerTable } from "../table/ServerTable";
import { type Invitation, InvitationLink } from "./InvitationLink";

const MEMBER = "/api/v1/projects/{name}/members/{user_name}";

const DUTIES: Record<Role, string> = {
  pathologist: "Grades slides blind.",
  reviewer: "Also rules on flagged and disputed labels.",
  admin: "Also runs the project, and sees file names, patients and the model's answers.",
};

function useMemberParams() {
  const { path } = useProjectParams();
  return (user_name: string) => ({ path: { ...path, user_name } });
}

export function PeoplePage() {
  const member = useMemberParams();
  const [inviting, inviteDialog] = useDisclosure();
  const [invitation, setInvitation] = useState<Invitation>();
  const [leaving, setLeaving] = useState<string>();
  const setRole = api.useMutation("put", MEMBER, {
    onSuccess: () => refresh().then(() => notifyDone("The role is changed.")),
    onError: notifyError,
  });
  const inviteAgain = api.useMutation("post", `${MEMBER}/invitation`, {
    onSuccess: (made, { params }) => setInvitation({ name: params.path.user_name, ...made }),
    onError: notifyError,
  });
  return (
    <Page
      title="People"
      description="Who works in this project. Server admins are admins of every project."
      width={900}
      actions={
        <Button leftSection={<IconUserPlus size={16} />} onClick={inviteDialog.open}>
          Invite someone
        </Button>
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
                  <RowButton onClick={() => inviteAgain.mutate({ params: member(name) })}>
                    New link
                  </RowButton>
                )}
                <RowButton onClick={() => setLeaving(name)}>Remove</RowButton>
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
      {inviting && <Invite onInvited={setInvitation} onClose={inviteDialog.close} />}
      {invitation && <InvitationLink {...invitation} onClose={() => setInvitation(undefined)} />}
      {leaving && <Remove name={leaving} onClose={() => setLeaving(undefined)} />}
    </Page>
  );
}

function account({ active, accepted, has_password }: Schemas["MemberRow"]) {
  if (!active) return <Badge color="gray">Deactivated</Badge>;
  if (!accepted) return <Badge color="yellow">Link not used yet</Badge>;
  return has_password ? "Active" : <Badge color="yellow">No password yet</Badge>;
}

interface InviteProps {
  onInvited: (invitation: Invitation) => void;
  onClose: () => void;
}

function Invite({ onInvited, onClose }: InviteProps) {
  const params = useProjectParams();
  const [typed, setTyped] = useState("");
  const [role, setRole] = useState<Role>("pathologist");
  const name = typed.trim();
  const howInvited = useMe().server_sends_email
    ? "If that is their email address, pathal sends the invitation."
    : "If they need a link, you get one to send them.";
  const invite = api.useMutation("post", "/api/v1/projects/{name}/members", {
    onSuccess({ link, emailed_to }) {
      refresh();
      onClose();
      if (link) onInvited({ name, link, emailed_to });
      else notifyDone(`${name} already has an account, and now has this role.`);
    },
  });
  return (
    <FormDialog
      title="Invite someone"
      action="Invite"
      disabled={!name}
      request={invite}
      onSubmit={() => invite.mutate({ params, body: { name, role } })}
      onClose={onClose}
    >
      <TextInput
        label="User name"
        description={`What they sign in with. ${howInvited}`}
        data-autofocus
        value={typed}
        onChange={(event) => setTyped(event.currentTarget.value)}
      />
      <Radio.Group label="Role" value={role} onChange={(value) => setRole(value as Role)}>
        <Stack gap="xs" mt={6}>
          {choices(ROLES).map((choice) => (
            <Radio key={choice.value} {...choice} description={DUTIES[choice.value as Role]} />
          ))}
        </Stack>
      </Radio.Group>
    </FormDialog>
  );
}

function Remove({ name, onClose }: { name: string; onClose: () => void }) {
  const member = useMemberParams();
  const remove = api.useMutation("delete", MEMBER, { onSuccess: () => refresh().then(onClose) });
  return (
    <FormDialog
      title={`Remove ${name}`}
      action="Remove"
      request={remove}
      onSubmit={() => remove.mutate({ params: member(name) })}
      onClose={onClose}
    >
      <Text size="sm">They can no longer open this project. Their readings and verdicts stay.</Text>
    </FormDialog>
  );
}
