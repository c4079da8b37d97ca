import { Alert, Group, Paper, SimpleGrid, Stack, Text, Title } from "@mantine/core";
import { IconAlertTriangle, IconInfoCircle } from "@tabler/icons-react";
import { type ReactNode, useId } from "react";

interface CardProps {
  title: string;
  description?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Card({ title, description, actions, children }: CardProps) {
  const heading = useId();
  return (
    <Paper component="section" aria-labelledby={heading} p="md" miw={0}>
      <Stack gap="sm" h="100%">
        <Group justify="space-between" align="flex-start" wrap="nowrap">
          <div>
            <Title order={2} id={heading}>
              {title}
            </Title>
            {description && <Hint>{description}</Hint>}
          </div>
          {actions && (
            <Group gap="xs" flex="none">
              {actions}
            </Group>
          )}
        </Group>
        {children}
      </Stack>
    </Paper>
  );
}

/** Two cards side by side, where there is room. */
export function CardPair({ children }: { children: ReactNode }) {
  return <SimpleGrid cols={{ base: 1, lg: 2 }}>{children}</SimpleGrid>;
}

export function Note({ children }: { children: ReactNode }) {
  return (
    <Alert role="note" p="xs" icon={<IconInfoCircle size={18} />}>
      {children}
    </Alert>
  );
}

export function Warning({ title, children }: { title: string; children: ReactNode }) {
  return (
    <Alert color="yellow" title={title} icon={<IconAlertTriangle />}>
      {children}
    </Alert>
  );
}

export function Hint({ children }: { children: ReactNode }) {
  return (
    <Text size="sm" c="dimmed">
      {children}
    </Text>
  );
}
