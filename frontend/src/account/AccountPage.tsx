import {
  Alert,
  Anchor,
  Button,
  Code,
  Group,
  NumberInput,
  Paper,
  Table,
  TextInput,
} from "@mantine/core";
import { IconKey } from "@tabler/icons-react";
import { api, type Schemas } from "@/api/client";
import { formatTime } from "@/components/format";
import { Page } from "@/components/Page";
import { Empty, ErrorAlert, Loaded, notifyError } from "@/components/states";
import { withFields } from "./entrance";

export function AccountPage() {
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
  const description = (
    <>
      A token lets a script use the{" "}
      <Anchor href="/api/v1/docs" inherit underline="always">
        REST API
      </Anchor>{" "}
      with your roles.
    </>
  );
  return (
    <Page title="API tokens" description={description} width={820}>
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
    </Page>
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
