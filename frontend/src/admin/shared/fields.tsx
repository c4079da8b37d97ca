import {
  Button,
  NativeSelect,
  type NativeSelectProps,
  Radio,
  Stack,
  Text,
  TextInput,
  type TextInputProps,
} from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconChevronDown, IconChevronRight } from "@tabler/icons-react";
import type { ReactNode } from "react";
import { choices } from "./words";

interface NumberFieldProps extends Omit<TextInputProps, "value" | "onChange"> {
  value: number | null | undefined;
  /** Gets NaN while the field is empty, which JSON sends as null. */
  onChange: (value: number) => void;
  unit?: string;
  optional?: boolean;
}

/** The browser checks `min`, `max` and `step` when the form is sent. */
export function NumberField({ value, onChange, unit, optional, ...props }: NumberFieldProps) {
  return (
    <TextInput
      type="number"
      value={Number.isFinite(value) ? (value as number) : ""}
      onChange={(event) => onChange(event.currentTarget.valueAsNumber)}
      required={!optional}
      rightSection={
        unit && (
          <Text size="sm" c="dimmed">
            {unit}
          </Text>
        )
      }
      rightSectionWidth={unit && 20 + 8 * unit.length}
      {...props}
    />
  );
}

/** 0.07 becomes 7, and not 7.000000000000001. */
export function toPercent(share: number): number {
  return Number((share * 100).toPrecision(10));
}

/** A share from 0 to 1, typed as a percentage. */
export function PercentField({ value, onChange, ...props }: NumberFieldProps & { value: number }) {
  return (
    <NumberField
      value={toPercent(value)}
      onChange={(percent) => onChange(percent / 100)}
      unit="%"
      min={0}
      step="any"
      {...props}
    />
  );
}

interface ChoiceProps<Code extends string> extends Omit<NativeSelectProps, "value" | "onChange"> {
  words: Record<Code, string>;
  value: NoInfer<Code>;
  onChange: (value: NoInfer<Code>) => void;
}

export function Choice<Code extends string>({ words, onChange, ...props }: ChoiceProps<Code>) {
  return (
    <NativeSelect
      data={choices(words)}
      onChange={(event) => onChange(event.currentTarget.value as Code)}
      {...props}
    />
  );
}

interface RadioChoiceProps<Code extends string> {
  label: string;
  options: Partial<Record<Code, [label: string, description: string]>>;
  value: Code;
  onChange: (value: Code) => void;
}

export function RadioChoice<Code extends string>(props: RadioChoiceProps<Code>) {
  const { label, options, value, onChange } = props;
  return (
    <Radio.Group label={label} value={value} onChange={(code) => onChange(code as Code)}>
      <Stack gap="xs" mt={6}>
        {Object.entries(options as Record<string, string[]>).map(([code, [name, description]]) => (
          <Radio key={code} value={code} label={name} description={description} />
        ))}
      </Stack>
    </Radio.Group>
  );
}

/** Options that most people never need. */
export function Folded({ title, children }: { title: string; children: ReactNode }) {
  const [open, { toggle }] = useDisclosure();
  const Chevron = open ? IconChevronDown : IconChevronRight;
  return (
    <div>
      <Button
        variant="transparent"
        size="compact-sm"
        px={0}
        leftSection={<Chevron size={16} />}
        aria-expanded={open}
        onClick={toggle}
      >
        {title}
      </Button>
      {open && (
        <Stack gap="sm" pt="xs">
          {children}
        </Stack>
      )}
    </div>
  );
}
