import { Anchor, Button, Group, Image, Modal, Stack, Text, Title } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconBook } from "@tabler/icons-react";
import type { Schemas } from "@/api/client";
import { Label, WithScheme } from "@/components/labels";
import { KeyCap } from "@/keys/KeyHelp";
import { InDialog, useKeys } from "@/keys/useKeys";
import { type Question, questionsOf, useProject } from "@/shell/context";

const PROSE = { whiteSpace: "pre-wrap", overflowWrap: "anywhere" } as const;

export function examplePath(project: string, example: Schemas["ExampleView"]): string {
  return `/api/v1/projects/${encodeURIComponent(project)}/examples/${example.id}`;
}

/** The project's instructions, and what each class looks like. Absent until there are some. */
export function Guide() {
  const project = useProject();
  const [opened, { open, close }] = useDisclosure();
  const described = questionsOf(project).filter(({ classes }) =>
    classes.some(({ description, examples }) => description || examples.length > 0),
  );
  const exists = project.instructions !== "" || described.length > 0;
  useKeys(
    "Help",
    exists ? [{ keys: ["/", "F1"], does: "Instructions and examples", run: open }] : [],
  );
  if (!exists) return null;
  return (
    <>
      <Button
        variant="subtle"
        color="gray"
        size="compact-xs"
        flex="none"
        mr="auto"
        leftSection={<IconBook size={16} />}
        rightSection={<KeyCap name="/" />}
        onClick={open}
      >
        Guide
      </Button>
      <Modal opened={opened} onClose={close} title="Instructions and examples" size={900}>
        <InDialog value>
          <CloseKey run={close} />
        </InDialog>
        <Stack gap="lg">
          {project.instructions && <Text style={PROSE}>{project.instructions}</Text>}
          {described.map((question) => (
            <Classes key={question.key} question={question} />
          ))}
        </Stack>
      </Modal>
    </>
  );
}

function CloseKey({ run }: { run: () => void }) {
  useKeys("Help", [{ keys: ["/", "F1"], does: "Close", run }]);
  return null;
}

function Classes({ question }: { question: Question }) {
  const project = useProject();
  return (
    <WithScheme of={question.choices}>
      <Stack component="section" gap="sm">
        <Title order={3}>{question.title}</Title>
        {question.classes.map(({ id, name, description, examples }) => (
          <Stack key={id} gap={4}>
            <Label label={name} />
            {description && (
              <Text size="sm" style={PROSE}>
                {description}
              </Text>
            )}
            <Group gap="xs" align="flex-start">
              {examples.map((example) => (
                <figure key={example.id} style={{ margin: 0, width: 270 }}>
                  <Anchor href={examplePath(project.name, example)} target="_blank">
                    <Image
                      src={examplePath(project.name, example)}
                      alt={`An example of ${name}`}
                      loading="lazy"
                      h={200}
                      fit="contain"
                      bg="gray.1"
                      radius="sm"
                    />
                  </Anchor>
                  <Text component="figcaption" size="xs" c="dimmed" style={PROSE}>
                    {example.caption}
                  </Text>
                </figure>
              ))}
            </Group>
          </Stack>
        ))}
      </Stack>
    </WithScheme>
  );
}
