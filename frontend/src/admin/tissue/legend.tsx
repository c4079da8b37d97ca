import { ColorSwatch, Group, Text } from "@mantine/core";
import { formatPercent } from "@/components/format";

/** As the worker draws them in a slide's picture. */
export const COLOURS = {
  tissue: "rgb(0 90 200)",
  patches: "rgb(0 200 60)",
  ink: "rgb(255 130 0)",
  edge: "rgb(0 205 225)",
  unsure: "rgb(245 215 0)",
  painted: "rgb(110 110 110)",
};

const KEY: Record<keyof typeof COLOURS, string> = {
  tissue: "Tissue",
  patches: "Patches",
  ink: "Ink",
  edge: "Edge or bubble",
  unsure: "Unsure",
  painted: "Painted out",
};

const REASONS: Record<string, string> = {
  ink: "ink",
  edge: "edge or bubble",
  unsure: "unsure",
  unsampled: "not sampled",
};

export function Legend() {
  return (
    <Group gap="sm" style={{ rowGap: 2 }}>
      {(Object.keys(KEY) as (keyof typeof KEY)[]).map((name) => (
        <Group key={name} gap={4} wrap="nowrap">
          <ColorSwatch color={COLOURS[name]} size={10} radius={2} withShadow={false} />
          <Text size="xs" c="dimmed">
            {KEY[name]}
          </Text>
        </Group>
      ))}
    </Group>
  );
}

/** "12% ink, 3% unsure": the largest first, without those that round to nothing. */
export function describeLeftOut(shares: Record<string, number>): string {
  return Object.entries(shares)
    .filter(([, share]) => share >= 0.005)
    .toSorted(([, one], [, other]) => other - one)
    .map(([reason, share]) => `${formatPercent(share)} ${REASONS[reason] ?? reason}`)
    .join(", ");
}

export function pictureAddress(id: string, version: string, sizePx?: number): string {
  const query = new URLSearchParams({ v: version, ...(sizePx && { size: String(sizePx) }) });
  return `/api/v1/slides/${id}/picture?${query}`;
}
