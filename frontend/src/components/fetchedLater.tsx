import { Button, Stack, Text } from "@mantine/core";
import { type ComponentType, lazy, type ReactNode, Suspense } from "react";
import { api } from "@/api/client";
import { messageOf } from "@/api/errors";

/** A component whose code is fetched when it is first shown. If that fails, only it is missing. */
export function fetchedLater<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
  meanwhile: ReactNode,
) {
  const Part = lazy<ComponentType<Props>>(async () => ({
    default: await load().catch(() => NotFetched),
  }));
  return (props: Props) => (
    <Suspense fallback={meanwhile}>
      <Part {...props} />
    </Suspense>
  );
}

/** Browsers do not ask for a script twice. A reload with no server would lose the whole page. */
function NotFetched() {
  const reach = api.useMutation("get", "/api/v1/me", { onSuccess: () => window.location.reload() });
  return (
    <Stack h="100%" align="center" justify="center" gap="xs" p="xs" ta="center">
      <Text size="sm" role="alert" maw={440}>
        {reach.error
          ? messageOf(reach.error)
          : "This part could not be loaded. The connection dropped, or pathal has been upgraded."}
      </Text>
      <Button variant="default" size="xs" onClick={() => reach.mutate({})}>
        Reload
      </Button>
    </Stack>
  );
}
