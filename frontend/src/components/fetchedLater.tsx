import { Button, Stack, Text } from "@mantine/core";
import { type ComponentType, type ReactNode, useSyncExternalStore } from "react";
import { api } from "@/api/client";
import { messageOf } from "@/api/errors";

/**
 * A component whose code is fetched when it is first shown. If that fails, only it is missing.
 * React's `lazy` would hold it back until its fallback had been up for 300 ms.
 */
export function fetchedLater<Props extends object>(
  load: () => Promise<ComponentType<Props>>,
  meanwhile: ReactNode,
) {
  let fetching: Promise<ComponentType<Props>> | undefined;
  let fetched: ComponentType<Props> | undefined;
  function fetchThen(show: () => void) {
    fetching ??= load().catch(() => NotFetched);
    fetching.then((part) => {
      fetched = part;
      show();
    });
    return () => {};
  }
  return (props: Props) => {
    const Part = useSyncExternalStore(fetchThen, () => fetched);
    return Part ? <Part {...props} /> : meanwhile;
  };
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
