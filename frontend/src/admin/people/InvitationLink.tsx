import { Button, CopyButton, Group, Modal, Stack, TextInput } from "@mantine/core";
import { Hint, Note } from "../shared/Card";

const THIS_MACHINE = ["127.0.0.1", "localhost", "[::1]"];

export interface Invitation {
  name: string;
  link: string;
  emailed_to: string | null;
}

export function InvitationLink(props: Invitation & { onClose: () => void }) {
  const { name, link, emailed_to, onClose } = props;
  return (
    <Modal
      opened
      title={emailed_to ? `An email is on its way to ${emailed_to}` : `Send this link to ${name}`}
      size="lg"
      onClose={onClose}
      closeOnClickOutside={false}
    >
      <Stack>
        <Hint>
          {emailed_to && "If it does not arrive, send them this link. "}
          It lets them in, with a password that they choose. It works once, for seven days, and is
          not shown again.
        </Hint>
        {THIS_MACHINE.includes(new URL(link, location.href).hostname) && (
          <Note>
            This address opens only on the machine that pathal runs on. For readers elsewhere, see
            the manual's page on deployment.
          </Note>
        )}
        <Group gap="xs">
          <TextInput
            aria-label="Link"
            readOnly
            flex={1}
            value={link}
            data-autofocus
            onFocus={(event) => event.currentTarget.select()}
          />
          {/* Over plain HTTP, browsers keep the clipboard from scripts. */}
          {window.isSecureContext && (
            <CopyButton value={link}>
              {({ copied, copy }) => (
                <Button variant="default" w={90} onClick={copy}>
                  {copied ? "Copied" : "Copy"}
                </Button>
              )}
            </CopyButton>
          )}
          <Button onClick={onClose}>Done</Button>
        </Group>
      </Stack>
    </Modal>
  );
}
