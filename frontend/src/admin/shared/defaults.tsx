import { createContext, type ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { Loaded } from "@/components/states";
import { useProvided } from "@/shell/context";

const DefaultsContext = createContext<Schemas["Defaults"] | null>(null);

/** The server's own, from which forms start. */
export const useDefaults = () => useProvided(DefaultsContext);

export function WithDefaults({ children }: { children: ReactNode }) {
  const defaults = api.useQuery("get", "/api/v1/defaults", {}, { staleTime: "static" });
  return (
    <Loaded query={defaults}>
      {(given) => <DefaultsContext value={given}>{children}</DefaultsContext>}
    </Loaded>
  );
}

export function StrategyTitle({ strategy = "" }: { strategy?: string }) {
  return useDefaults().strategies[strategy]?.title;
}
