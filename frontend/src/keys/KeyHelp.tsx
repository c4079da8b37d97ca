import { Button, Group, Kbd, Modal, Text, Title } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconKeyboard } from "@tabler/icons-react";
import { keyGroupsInForce, useKeys } from "./useKeys";

const KEY_CAPS: Record<string, string> = {
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
};

export function KeyCap({ name }: { name: string }) {
  return (
    <Kbd size="xs">{KEY_CAPS[name] ?? name.replace(/\b[a-z]$/, (key) => key.toUpperCase())}</Kbd>
  );
}

/** A button, and the ? key, that list the keys of the screen. */
export function KeyHelp() {
  const [opened, { open, close }] = useDisclosure();
  useKeys("Help", [{ keys: ["?"], does: "This list", run: open }]);
  return (
    <>
      <Button
        variant="subtle"
        color="gray"
        size="compact-xs"
        leftSection={<IconKeyboard size={16} />}
        rightSection={<KeyCap name="?" />}
        onClick={open}
      >
        Keys
      </Button>
      <Modal opened={opened} onClose={close} title="Keys" size={820}>
        <KeyList />
      </Modal>
    </>
  );
}

function KeyList() {
  return (
    <div style={{ columns: "20rem", columnGap: "2.5rem" }}>
      {keyGroupsInForce().map(({ title, bindings }) => (
        <section key={title} style={{ breakInside: "avoid", paddingBottom: "1rem" }}>
          <Title order={3} mb={4}>
            {title}
          </Title>
          {bindings.map(({ keys, shown = keys, does }) => (
            <Group key={does} justify="space-between" wrap="nowrap" py={2}>
              <Text size="sm">{does}</Text>
              <Group gap={4} wrap="nowrap">
                {shown.map((name) => (
                  <KeyCap key={name} name={name} />
                ))}
              </Group>
            </Group>
          ))}
        </section>
      ))}
    </div>
  );
}
