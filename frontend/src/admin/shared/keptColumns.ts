import { api, type Schemas } from "@/api/client";
import { useProjectParams } from "./queries";

/** Those of the project's manifests that it has no other use for. */
export function useKeptColumns(): Schemas["KeptColumn"][] {
  const params = useProjectParams();
  return api.useQuery("get", "/api/v1/projects/{name}/columns", { params }).data ?? [];
}

/** For a filter whose values are their own words. */
export function asWords(values: string[]): Record<string, string> {
  return Object.fromEntries(values.map((value) => [value, value]));
}
