import { NativeSelect } from "@mantine/core";
import { api } from "@/api/client";
import { includesRole, type Role } from "@/shell/roles";
import { ALL, useProjectParams } from "../shared/queries";

interface ReaderChoiceProps {
  /** Null for anyone. */
  value: string | null;
  onChange: (name: string | null) => void;
  needs?: Role;
}

export function ReaderChoice({ value, onChange, needs = "pathologist" }: ReaderChoiceProps) {
  const members = api.useQuery("get", "/api/v1/projects/{name}/members", {
    params: { ...useProjectParams(), query: ALL },
  });
  const names = (members.data?.items ?? [])
    .filter(({ active, accepted, role }) => active && accepted && includesRole(role, needs))
    .map(({ name }) => name);
  return (
    <NativeSelect
      label="Give to"
      description="One answer is kept for them, unless they defer it or leave the project."
      data={[{ value: "", label: "Anyone" }, ...names]}
      value={value ?? ""}
      onChange={(event) => onChange(event.currentTarget.value || null)}
    />
  );
}
