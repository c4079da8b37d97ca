import { Button } from "@mantine/core";
import { IconArrowLeft } from "@tabler/icons-react";
import { useNavigate } from "react-router";

export function Cancel({ onCancel }: { onCancel?: () => void }) {
  const navigate = useNavigate();
  function leave() {
    onCancel?.();
    void navigate(-1);
  }
  return (
    <Button
      variant="subtle"
      size="compact-xs"
      leftSection={<IconArrowLeft size={14} />}
      onClick={leave}
    >
      Leave it as it is
    </Button>
  );
}
