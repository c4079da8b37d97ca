import { Container, Group, Stack, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";

interface PageProps {
  title: string;
  description?: ReactNode;
  /** Buttons at the right of the title. */
  actions?: ReactNode;
  width?: number;
  children: ReactNode;
}

export function Page({ title, description, actions, width = 1280, children }: PageProps) {
  return (
    <Container size={width} p="lg">
      <title>{`${title} · pathal`}</title>
      <Stack>
        <Group justify="space-between" align="flex-end">
          <div>
            <Title order={1}>{title}</Title>
            {description && (
              <Text c="dimmed" size="sm" mt={2}>
                {description}
              </Text>
            )}
          </div>
          {actions && <Group gap="xs">{actions}</Group>}
        </Group>
        {children}
      </Stack>
    </Container>
  );
}
