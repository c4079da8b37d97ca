import { Anchor, Stack, Text } from "@mantine/core";
import { Link, useLocation, useNavigate } from "react-router";
import { api } from "@/api/client";
import { statusOf } from "@/api/errors";
import { ErrorAlert, Loaded } from "@/components/states";
import { admit, Entrance } from "./entrance";
import { PasswordForm } from "./PasswordForm";

export function SetPasswordPage() {
  // After the #, the token reaches no server's log.
  const token = useLocation().hash.slice(1);
  const navigate = useNavigate();
  // Static, because asking again once the link is used would look like an expired sign-in.
  const link = api.useQuery(
    "post",
    "/api/v1/invitation",
    { body: { token } },
    { staleTime: "static" },
  );
  const setPassword = api.useMutation("post", "/api/v1/password", {
    onSuccess(me) {
      admit(me);
      void navigate("/", { replace: true });
    },
  });
  return (
    <Entrance title="Choose your password">
      {statusOf(link.error) === 401 ? (
        <Stack gap="sm">
          <ErrorAlert error={link.error} />
          <Anchor component={Link} to="/" reloadDocument size="sm">
            Sign in
          </Anchor>
        </Stack>
      ) : (
        <Loaded query={link}>
          {({ name, project, needs_current_password: joining }) => (
            <Stack gap="sm">
              <Text size="sm" style={{ overflowWrap: "anywhere" }}>
                You sign in as <b>{name}</b>.
                {joining &&
                  ` To join ${project}, replace your password with one that nobody else knows. Your API tokens then end. If you never chose one, ask a server admin to reset it.`}
              </Text>
              <PasswordForm
                replacing={joining}
                action="Save and sign in"
                request={setPassword}
                onSubmit={(passwords) => setPassword.mutate({ body: { token, ...passwords } })}
              />
            </Stack>
          )}
        </Loaded>
      )}
    </Entrance>
  );
}
