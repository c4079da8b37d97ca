import { Button, PasswordInput, Stack, Text, TextInput } from "@mantine/core";
import { useLocation } from "react-router";
import { api } from "@/api/client";
import { ErrorAlert } from "@/components/states";
import { admit, Entrance, withFields } from "./entrance";

export function SignInPage() {
  const ssoError = new URLSearchParams(useLocation().hash.slice(1)).get("sso-error");
  return (
    <Entrance title="Sign in">
      <Stack gap="sm">
        <ErrorAlert error={ssoError} />
        <SignInForm />
      </Stack>
      <Text size="xs" c="dimmed" mt="md">
        No password yet, or lost it? An admin can send you a link that sets one.
      </Text>
    </Entrance>
  );
}

/** With a `name`, only that user can sign in. */
export function SignInForm({ name }: { name?: string }) {
  const signIn = api.useMutation("post", "/api/v1/session", { onSuccess: admit });
  const sso = api.useQuery("get", "/api/v1/sso");
  const submit = withFields((field) =>
    signIn.mutate({ body: { name: field("name").trim(), password: field("password") } }),
  );
  return (
    <form onSubmit={submit}>
      <Stack gap="sm">
        <TextInput
          label="Name"
          name="name"
          autoComplete="username"
          autoCapitalize="none"
          defaultValue={name}
          readOnly={name !== undefined}
          variant={name ? "filled" : "default"}
          autoFocus={!name}
          required
          withAsterisk={false}
        />
        <PasswordInput
          label="Password"
          name="password"
          autoComplete="current-password"
          data-autofocus
          required
          withAsterisk={false}
        />
        <ErrorAlert error={signIn.error} />
        <Button type="submit" loading={signIn.isPending} mt={4}>
          Sign in
        </Button>
        {sso.data?.enabled && (
          <Button component="a" href="/api/v1/sso/start" variant="default">
            Sign in with your organisation
          </Button>
        )}
      </Stack>
    </form>
  );
}
