/** The calls that several admin screens share. */

import { usePrevious } from "@mantine/hooks";
import { useEffect } from "react";
import { api, queryClient, type Schemas } from "@/api/client";
import { useProject } from "@/shell/context";

export type Round = Schemas["RoundView"];
export type FinishedRound = Round & { metrics: Schemas["RoundMetrics"] };

/** As many rows as the server sends at once. */
export const ALL = { limit: 10_000 };

/** Readers and workers change a project while a page is open. */
export function pollEvery(busy: boolean | undefined): number {
  return busy ? 1000 : 15_000;
}

/** After a change, every figure on the screen is fetched again. */
export function refresh(): Promise<void> {
  return queryClient.invalidateQueries();
}

/** For work that the page follows, and whose end changes other figures. */
export function useRefreshWhenDone(busy: boolean | undefined): void {
  const wasBusy = usePrevious(busy);
  useEffect(() => {
    if (wasBusy && !busy) refresh();
  }, [busy, wasBusy]);
}

export function isUnderWay(job: { state: Schemas["JobState"] } | null | undefined): boolean {
  return job?.state === "queued" || job?.state === "running";
}

export function isFinished(round: Round): round is FinishedRound {
  return round.metrics !== null;
}

/** The `params` of a call about the open project. */
export function useProjectParams() {
  return { path: { name: useProject().name } };
}

/** Oldest first. */
export function useRounds() {
  return api.useQuery(
    "get",
    "/api/v1/projects/{name}/rounds",
    { params: { ...useProjectParams(), query: ALL } },
    {
      select: (page) => page.items,
      refetchInterval: ({ state }) => pollEvery(state.data?.items.some(isUnderWay)),
    },
  );
}

export function useRound(number: number | null | undefined): Round | undefined {
  return useRounds().data?.find((round) => round.number === number);
}

/** Those that trained a model. */
export function useTrainedRounds(): FinishedRound[] | undefined {
  return useRounds()
    .data?.filter(isFinished)
    .filter((round) => round.has_model);
}

export function useOverview() {
  return api.useQuery(
    "get",
    "/api/v1/projects/{name}/overview",
    { params: useProjectParams() },
    { refetchInterval: ({ state }) => pollEvery(Boolean(state.data?.encoding_jobs)) },
  );
}

export function useSettings() {
  return api.useQuery("get", "/api/v1/projects/{name}/settings", { params: useProjectParams() });
}

export function slideCount(overview: Schemas["Overview"]): number {
  return Object.values(overview.slides).reduce((sum, count) => sum + count, 0);
}
