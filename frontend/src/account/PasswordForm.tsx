import { Button, PasswordInput, Stack } from "@mantine/core";
import { useState } from "react";
import type { Schemas } from "@/api/client";
import { ErrorAlert } from "@/components/states";
import { withFields } from "./entrance";

interface PasswordFormProps {
  /** Whether there is a current password to ask for. */
  replacing: boolean;
  action: string;
  request: { isPending: boolean; error: unknown };
  onSubmit: (passwords: Schemas["PasswordChange"]) => void;
}

const REQUIRED = { required: true, withAsterisk: false };

export function PasswordForm({ replacing, action, request, onSubmit }: PasswordFormProps) {
  const [differ, setDiffer] = useState(false);
  const submit = withFields((field) => {
    const password = field("password");
    setDiffer(password !== field("again"));
    if (password === field("again")) onSubmit({ current_password: field("current"), password });
  });
  return (
    <form onSubmit={submit}>
      <Stack gap="sm">
        {replacing && (
          <PasswordInput
            {...REQUIRED}
            label="Current password"
            name="current"
            autoComplete="current-password"
          />
        )}
        <PasswordInput
          {...REQUIRED}
          label={replacing ? "New password" : "Password"}
          name="password"
          description="At least 10 characters. A few words do well."
          autoComplete="new-password"
          autoFocus={!replacing}
        />
        <PasswordInput
          {...REQUIRED}
          label="Once more"
          name="again"
          autoComplete="new-password"
          error={differ && "The two passwords differ."}
        />
        <ErrorAlert error={request.error} />
        <Button type="submit" loading={request.isPending} mt={4}>
          {action}
        </Button>
      </Stack>
    </form>
  );
}
