import { Button, PasswordInput, Stack } from "@mantine/core";
import { useState } from "react";
import { useLocation, useNavigate } from "react-router";
import { api } from "@/api/client";
import { ErrorAlert } from "@/components/states";
import { admit, Entrance, withFields } from "./entrance";

export function SetPasswordPage() {
  // After the #, the token reaches no server's log.
  const token = useLocation().hash.slice(1);
  const navigate = useNavigate();
  const [differ, setDiffer] = useState(false);
  const setPassword = api.useMutation("post", "/api/v1/password", {
    onSuccess(me) {
      admit(me);
      void navigate("/", { replace: true });
    },
  });
  const submit = withFields((field) => {
    const password = field("password");
    setDiffer(password !== field("again"));
    if (password === field("again")) setPassword.mutate({ body: { token, password } });
  });
  const shared = { autoComplete: "new-password", required: true, withAsterisk: false };
  return (
    <Entrance title="Choose your password">
      <form onSubmit={submit}>
        <Stack gap="sm">
          <PasswordInput
            {...shared}
            label="Password"
            name="password"
            description="At least 10 characters. A few words do well."
            autoFocus
          />
          <PasswordInput
            {...shared}
            label="Once more"
            name="again"
            error={differ && "The two passwords differ."}
          />
          <ErrorAlert error={setPassword.error} />
          <Button type="submit" loading={setPassword.isPending} mt={4}>
            Save and sign in
          </Button>
        </Stack>
      </form>
    </Entrance>
  );
}
