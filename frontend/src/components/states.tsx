import { Alert, Button, Center, Loader, Stack, Text, ThemeIcon } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { type Icon, IconAlertTriangle, IconInbox } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { messageOf } from "@/api/errors";

export function Loading() {
  return (
    <Center h="100%" mih={120} role="status" aria-label="Loading">
      <Loader size="sm" />
    </Center>
  );
}

interface EmptyProps {
  title: string;
  icon?: Icon;
  colour?: string;
  /** Why there is nothing here, and what would change that. */
  children?: ReactNode;
  action?: ReactNode;
}

export function Empty({ title, icon: Picture = IconInbox, colour, children, action }: EmptyProps) {
  return (
    <Stack h="100%" align="center" justify="center" gap={6} p="xl" ta="center">
      <ThemeIcon variant="light" color={colour} size={44} radius="xl" mb={6}>
        <Picture size={24} stroke={1.6} />
      </ThemeIcon>
      <Text fw={600}>{title}</Text>
      <Text component="div" size="sm" c="dimmed" maw={440}>
        {children}
      </Text>
      {action && <Center mt="xs">{action}</Center>}
    </Stack>
  );
}

export function Failed({ error, retry }: { error: unknown; retry: () => void }) {
  return (
    <Empty
      title="This could not be loaded"
      icon={IconAlertTriangle}
      colour="red"
      action={
        <Button variant="default" onClick={() => retry()}>
          Try again
        </Button>
      }
    >
      <span role="alert">{messageOf(error)}</span>
    </Empty>
  );
}

interface LoadedProps<Data> {
  query: { data: Data | undefined; error: unknown; refetch: () => unknown };
  children: (data: Data) => ReactNode;
}

/** A query's data once there is some, else its spinner or its error. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <Failed error={query.error} retry={query.refetch} /> : <Loading />;
}

/** A form's error, or nothing when there is none. */
export function ErrorAlert({ error }: { error: unknown }) {
  if (!error) return null;
  return (
    <Alert color="red" p="xs" icon={<IconAlertTriangle size={18} />}>
      {messageOf(error)}
    </Alert>
  );
}

/** For a mutation's `onError`, where there is no form to show the error in. */
export function notifyError(error: unknown): void {
  notifications.show({
    color: "red",
    message: messageOf(error),
    autoClose: 8000,
    closeButtonProps: { "aria-label": "Close" },
  });
}
