import { Group, Pagination, Text } from "@mantine/core";

export const PAGE_SIZE = 50;

interface PagerProps {
  total: number;
  /** From 1. */
  page: number;
  onChange: (page: number) => void;
}

export function pageCount(total: number): number {
  return Math.max(1, Math.ceil(total / PAGE_SIZE));
}

export function Pager({ total, page, onChange }: PagerProps) {
  const [first, last] = [(page - 1) * PAGE_SIZE + 1, Math.min(page * PAGE_SIZE, total)];
  return (
    <Group
      justify="space-between"
      px="sm"
      py="xs"
      mih={46}
      style={{ borderTop: "var(--hairline)" }}
    >
      <Text size="sm" c="dimmed" role="status">
        {`${first.toLocaleString()} to ${last.toLocaleString()} of ${total.toLocaleString()}`}
      </Text>
      <Pagination
        size="sm"
        hideWithOnePage
        total={pageCount(total)}
        value={page}
        onChange={onChange}
        getControlProps={(control) => ({ "aria-label": `Go to the ${control} page` })}
      />
    </Group>
  );
}
