import { Anchor, Modal, Stack, Text } from "@mantine/core";
import { signInExpired } from "@/api/client";
import { useMe } from "@/shell/context";
import { useStore } from "@/store";
import { SignInForm } from "./SignInPage";

/** Asks for the password over the screen, which stays as the user left it. */
export function ExpiredSignIn() {
  const me = useMe();
  return (
    <Modal
      opened={useStore(signInExpired)}
      onClose={() => {}}
      withCloseButton={false}
      title="Your sign-in has expired"
      size={380}
      zIndex={1000}
      overlayProps={{ blur: 8 }}
    >
      <Stack gap="sm">
        <Text size="sm" c="dimmed">
          Nothing is lost.{" "}
          {me.demo
            ? "Open the link that the demo printed when it started."
            : "Sign in to go on where you were."}
        </Text>
        {!me.demo && <SignInForm name={me.name} />}
        <Anchor href="/" size="xs" ta="center">
          Sign in as someone else
        </Anchor>
      </Stack>
    </Modal>
  );
}
