import { NativeSelect, TextInput } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { IconSearch } from "@tabler/icons-react";
import { useEffect, useState } from "react";
import { choices } from "../shared/words";

export interface Filter<Name = string> {
  /** The query parameter. */
  name: Name;
  title: string;
  words: Record<string, string>;
  /** What the list holds without this filter, if not everything. */
  unset?: string;
  /** Another filter, whose choices depend on this one. */
  clears?: Name;
}

interface FilterProps {
  value: string | undefined;
  onChange: (value: string) => void;
}

export function FilterSelect({ filter, value = "", onChange }: FilterProps & { filter: Filter }) {
  const { title, words, unset = "any" } = filter;
  return (
    <NativeSelect
      aria-label={title}
      size="xs"
      maw={190}
      value={value}
      data={[{ value: "", label: `${title}: ${unset}` }, ...choices(words)]}
      onChange={(event) => onChange(event.currentTarget.value)}
      styles={{
        input: value ? { background: "var(--mantine-color-brand-0)", fontWeight: 600 } : {},
      }}
    />
  );
}

export function SearchBox({ hint, value, onChange }: FilterProps & { hint: string }) {
  const [typed, setTyped] = useState(value ?? "");
  const search = useDebouncedCallback(onChange, 250);
  useEffect(() => {
    if (!value) setTyped("");
  }, [value]);
  return (
    <TextInput
      type="search"
      aria-label="Search"
      placeholder={hint}
      size="xs"
      w={200}
      leftSection={<IconSearch size={14} />}
      value={typed}
      onChange={({ currentTarget: { value: text } }) => {
        setTyped(text);
        search(text.trim());
      }}
    />
  );
}
