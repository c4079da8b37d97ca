import { QueryClient } from "@tanstack/react-query";
import createFetchClient from "openapi-fetch";
import createQueryHooks from "openapi-react-query";
import { Store } from "@/store";
import { ApiError, isPassing } from "./errors";
import type { components, paths } from "./schema.gen";

export type Schemas = components["schemas"];

/** Set when the server stops accepting the cookie; the shell then asks for the password. */
export const signInExpired = new Store(false);

/** Plain calls. Every failure is thrown as an ApiError whose message can be shown as it is. */
export const client = createFetchClient<paths>();

client.use({
  async onResponse({ response }) {
    if (response.status === 401) signInExpired.set(true);
    if (!response.ok) throw await ApiError.from(response);
  },
  onError: ({ request }) => (request.signal.aborted ? undefined : ApiError.unreachable()),
});

/** The same calls as hooks: `api.useQuery("get", path, init)`, `api.useMutation("post", path)`. */
export const api = createQueryHooks(client);

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server may be this very machine, which the browser's idea of "offline" ignores.
    queries: {
      networkMode: "always",
      refetchOnReconnect: true,
      // The browser reports no reconnection when it was the server or a proxy that was away.
      refetchInterval: ({ state }) => Boolean(state.error) && isPassing(state.error) && 5000,
      retry: (failures, error) => failures < 2 && isPassing(error),
    },
    mutations: { networkMode: "always" },
  },
});
