import { Button } from "@mantine/core";
import { IconArrowLeft } from "@tabler/icons-react";
import { useNavigate } from "react-router";

export function Cancel() {
  const navigate = useNavigate();
  return (
    <Button
      variant="subtle"
      size="compact-xs"
      leftSection={<IconArrowLeft size={14} />}
      onClick={() => navigate(-1)}
    >
      Leave it as it is
    </Button>
  );
}
