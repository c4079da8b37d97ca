import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { client, queryClient } from "@/api/client";
import type { Assignment } from "@/outbox/Outbox";
import { useMe, useOutbox, useProject } from "@/shell/context";
import type { Task } from "./draft";
import { useAway } from "./useStopwatch";

export type QueueName = "queue" | "review";

export interface Case extends Assignment, Task {
  awaits_verdict?: boolean;
}

const RENEW_MS = 20_000;
/** While the queue is empty. A round refills it within seconds. */
const ASK_AGAIN_MS = 4000;
/** After this long away, a reader's slides are left to expire and go to someone else. */
const RELEASE_AFTER_MS = 10 * 60_000;

/**
 * The slide on the screen and the one after it. Only the reader moves on from a slide: the server
 * is asked in the background, which also renews the leases, and only fills the place behind it.
 */
export function useQueue(queue: QueueName) {
  const { name, questions_version: version } = useProject();
  const header = { "x-author": useMe().id };
  const outbox = useOutbox();
  const away = useAway(RELEASE_AFTER_MS);
  const [held, setHeld] = useState({ turn: performance.now(), cases: [] as Case[] });

  const lease = useQuery({
    queryKey: ["lease", name, queue, held.turn],
    async queryFn({ signal }): Promise<Case[]> {
      await outbox.drained();
      const call = { params: { path: { name }, header }, signal };
      const { data } = await client.POST(`/api/v1/projects/{name}/${queue}/next`, call);
      // An admin has changed what is asked, and this slide may be here for that very reason.
      if (data && data.questions_version !== version) {
        await queryClient.invalidateQueries({ queryKey: ["get", "/api/v1/projects/{name}"] });
      }
      return [data, data?.upcoming].filter((each) => each != null);
    },
    gcTime: 0,
    refetchInterval: ({ state }) => !away && (state.data?.length === 0 ? ASK_AGAIN_MS : RENEW_MS),
  });

  const leased = lease.data;
  if (held.cases.length === 0 && leased?.[0]) setHeld({ ...held, cases: leased });
  const [present] = held.cases;
  const upcoming = (leased ?? held.cases).find(({ id }) => id !== present?.id);
  const hold = (...cases: (Case | undefined)[]) =>
    setHeld({ turn: performance.now(), cases: cases.filter((each) => each !== undefined) });

  return {
    name: queue,
    present,
    /** As the server last described it: it may have been fetched before its case was answered. */
    task: leased?.find(({ id }) => id === present?.id) ?? present,
    upcoming,
    lease,
    /** The server no longer counts the present slide as this reader's. */
    lost: leased !== undefined && !leased.some(({ id }) => id === present?.id),
    moveOn: () => hold(upcoming),
    goBackTo: (earlier: Case) =>
      hold({ ...earlier }, present?.id === earlier.id ? upcoming : present),
  };
}

export type Queue = ReturnType<typeof useQueue>;
