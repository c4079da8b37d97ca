import { Center, Group, Paper, Stack, Text, Title } from "@mantine/core";
import type { ReactNode, SubmitEvent } from "react";
import { api, queryClient, type Schemas, signInExpired } from "@/api/client";
import logo from "@/shell/logo.svg";

/** The frame of the pages that are open to everyone. */
export function Entrance({ title, children }: { title: string; children: ReactNode }) {
  return (
    <Center component="main" mih="100dvh" p="md">
      <title>{`${title} · pathal`}</title>
      <Stack w={380} pb="10dvh">
        <Group justify="center" gap="sm">
          <img src={logo} alt="" width={36} height={36} />
          <Text fz={24} fw={650}>
            pathal
          </Text>
        </Group>
        <Paper p="xl" shadow="xs">
          <Title order={1} fz="lg" mb="md">
            {title}
          </Title>
          {children}
        </Paper>
      </Stack>
    </Center>
  );
}

export function admit(me: Schemas["Me"]): void {
  queryClient.setQueryData(api.queryOptions("get", "/api/v1/me").queryKey, me);
  signInExpired.set(false);
  void queryClient.invalidateQueries();
}

/** A submit handler that is given a way to read the form's fields by name. */
export function withFields(submit: (field: (name: string) => string) => void) {
  return (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget);
    submit((name) => String(data.get(name) ?? ""));
  };
}
