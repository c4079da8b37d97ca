import { Button } from "@mantine/core";
import { IconMapOff } from "@tabler/icons-react";
import { Link, useRouteError } from "react-router";
import { Empty, Failed } from "@/components/states";

export function NotFound() {
  return (
    <Empty
      title="There is no such page"
      icon={IconMapOff}
      action={
        <Button component={Link} to="/" variant="default">
          Go to the start
        </Button>
      }
    />
  );
}

export function Crashed() {
  return (
    <main style={{ height: "100dvh" }}>
      <Failed error={useRouteError()} retry={() => window.location.reload()} />
    </main>
  );
}
