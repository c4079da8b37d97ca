import { Button, Group, Stack } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import type { ReactNode } from "react";
import { ErrorAlert } from "@/components/states";
import classes from "../admin.module.css";

export interface FormProps {
  /** The words on its button. */
  action: string;
  /** The call that the form makes, for its spinner and its error. */
  request?: { isPending: boolean; error: unknown };
  onSubmit: () => void;
  disabled?: boolean;
  /** For what cannot be undone. */
  drastic?: boolean;
  otherButton?: ReactNode;
  /** Keeps the buttons of a long form in sight. */
  sticky?: boolean;
  children: ReactNode;
}

export function Form(props: FormProps) {
  const { action, request, onSubmit, disabled, drastic, otherButton, sticky, children } = props;
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        // React hands a dialog's events to the form that opened it.
        event.stopPropagation();
        if (!request?.isPending) onSubmit();
      }}
    >
      <Stack>
        {children}
        <Stack gap="xs" className={sticky ? classes.stickyButtons : undefined}>
          <ErrorAlert error={request?.error} />
          <Group justify="flex-end" gap="xs">
            {otherButton}
            <Button
              type="submit"
              color={drastic ? "red" : undefined}
              loading={request?.isPending}
              disabled={disabled}
            >
              {action}
            </Button>
          </Group>
        </Stack>
      </Stack>
    </form>
  );
}

export function notifyDone(message: string): void {
  notifications.show({ message, role: "status", closeButtonProps: { "aria-label": "Close" } });
}
