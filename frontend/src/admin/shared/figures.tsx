import { Text } from "@mantine/core";
import type { ReactNode } from "react";
import classes from "../admin.module.css";

interface FigureProps {
  name: string;
  value: number | string;
  note?: ReactNode;
}

/** A number to take in at a glance. */
export function Figure({ name, value, note }: FigureProps) {
  return (
    <div>
      <Text size="xs" c="dimmed" fw={500}>
        {name}
      </Text>
      <Text fz={24} fw={600} lh={1.3}>
        {value.toLocaleString()}
      </Text>
      {note && (
        <Text size="xs" c="dimmed">
          {note}
        </Text>
      )}
    </div>
  );
}

/** Names and their values. One with no value is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }) {
  const known = Object.entries(facts).filter(([, value]) => value || value === 0);
  return (
    <dl className={classes.facts}>
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{typeof value === "number" ? value.toLocaleString() : value}</dd>
        </div>
      ))}
    </dl>
  );
}

interface Estimate {
  value: number;
  low: number | null;
  high: number | null;
}

type Format = (value: number) => string;

export const formatScore: Format = (value) => value.toFixed(3).replace("-", "−");

/** A score that has no interval comes with one of no width. */
export function formatInterval({ low, high }: Estimate, format = formatScore): string | null {
  return low === null || high === null || low === high ? null : `${format(low)} to ${format(high)}`;
}

/** A large estimate, with its interval below. */
export function EstimateFigure(props: { name: string; estimate: Estimate; format?: Format }) {
  const { name, estimate, format = formatScore } = props;
  const interval = formatInterval(estimate, format);
  return (
    <Figure
      name={name}
      value={format(estimate.value)}
      note={interval ? `95% interval ${interval}` : "No interval"}
    />
  );
}

/** An estimate for a table's cell, with its interval in brackets. */
export function EstimateText(props: { estimate: Estimate; format?: Format }) {
  const { estimate, format = formatScore } = props;
  const interval = formatInterval(estimate, format);
  return (
    <span className={classes.oneLine}>
      <Text span inherit fw={600}>
        {format(estimate.value)}
      </Text>
      {interval && <Text span inherit c="dimmed">{` (${interval})`}</Text>}
    </span>
  );
}
