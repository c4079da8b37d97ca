import {
  Alert,
  Anchor,
  Box,
  Button,
  Checkbox,
  Code,
  Group,
  NumberInput,
  Paper,
  Table,
  Text,
  TextInput,
  Title,
} from "@mantine/core";
import { IconKey } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { api, queryClient, type Schemas } from "@/api/client";
import { formatTime } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty, ErrorAlert, Loaded, notifyError } from "@/components/states";
import { useMe } from "@/shell/context";
import { admit, withFields } from "./entrance";
import { PasswordForm } from "./PasswordForm";

export function AccountPage() {
  const me = useMe();
  return (
    <Page title="Your account" width={820}>
      {me.has_password && <ChangePassword />}
      {me.email && <Reminders />}
      <ApiTokens />
    </Page>
  );
}

function ChangePassword() {
  const change = api.useMutation("put", "/api/v1/me/password", { onSuccess: admit });
  return (
    <>
      <Heading title="Password">
        Changing it signs you out elsewhere, and ends your API tokens.
      </Heading>
      <Paper p="md">
        {change.isSuccess ? (
          <Text size="sm" role="status">
            Your password is changed.
          </Text>
        ) : (
          <Box maw={340}>
            <PasswordForm
              replacing
              action="Change password"
              request={change}
              onSubmit={(body) => change.mutate({ body })}
            />
          </Box>
        )}
      </Paper>
    </>
  );
}

function Reminders() {
  const { email, wants_reminders } = useMe();
  const change = api.useMutation("put", "/api/v1/me/reminders", {
    onSuccess: () => queryClient.invalidateQueries({ queryKey: ["get", "/api/v1/me"] }),
    onError: notifyError,
  });
  return (
    <>
      <Heading title="Email">pathal writes to {email}. A server admin can change that.</Heading>
      <Paper p="md">
        <Checkbox
          label="Remind me, at most once a day, while slides wait for me"
          checked={change.isPending ? change.variables.body.wanted : wants_reminders}
          onChange={(event) => change.mutate({ body: { wanted: event.currentTarget.checked } })}
        />
      </Paper>
    </>
  );
}

function Heading({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div>
      <Title order={2} fz="md">
        {title}
      </Title>
      <Text size="sm" c="dimmed">
        {children}
      </Text>
    </div>
  );
}

function ApiTokens() {
  const tokens = api.useQuery("get", "/api/v1/tokens", { params: { query: { limit: 1000 } } });
  const create = api.useMutation("post", "/api/v1/tokens", { onSuccess: () => tokens.refetch() });
  const revoke = api.useMutation("delete", "/api/v1/tokens/{token_id}", {
    onSuccess() {
      create.reset();
      return tokens.refetch();
    },
    onError: notifyError,
  });
  const submit = withFields((field) =>
    create.mutate({ body: { note: field("note"), days: Number(field("days")) } }),
  );
  return (
    <>
      <Heading title="API tokens">
        A token lets a script use the{" "}
        <Anchor href="/api/v1/docs" inherit underline="always">
          REST API
        </Anchor>{" "}
        with your roles.
      </Heading>
      <Paper p="md">
        <form onSubmit={submit}>
          <Group align="flex-end">
            <TextInput label="What it is for" name="note" flex={1} />
            <NumberInput
              label="Days valid"
              name="days"
              defaultValue={90}
              min={1}
              allowDecimal={false}
              hideControls
              w={100}
            />
            <Button type="submit" loading={create.isPending}>
              Create token
            </Button>
          </Group>
        </form>
      </Paper>
      <ErrorAlert error={create.error} />
      {create.data && (
        <Alert title="Copy the token now. It is not shown again.">
          <Code
            fz="sm"
            bg="white"
            data-testid="token"
            style={{ userSelect: "all", overflowWrap: "anywhere" }}
          >
            {create.data.token}
          </Code>
        </Alert>
      )}
      <Paper>
        <Loaded query={tokens}>
          {({ items }) => (
            <Tokens
              rows={items}
              onRevoke={(id) => revoke.mutate({ params: { path: { token_id: id } } })}
            />
          )}
        </Loaded>
      </Paper>
    </>
  );
}

function Tokens({
  rows,
  onRevoke,
}: {
  rows: Schemas["TokenRow"][];
  onRevoke: (id: number) => void;
}) {
  if (rows.length === 0) return <Empty title="You have no tokens" icon={IconKey} />;
  return (
    <Table
      horizontalSpacing="md"
      data={{
        head: ["For", "Created", "Expires", "Action"],
        body: rows.map(({ id, note, created_at, expires_at }) => [
          note,
          formatTime(created_at),
          formatTime(expires_at),
          <Button key={id} variant="default" size="compact-xs" onClick={() => onRevoke(id)}>
            Revoke
          </Button>,
        ]),
      }}
    />
  );
}
