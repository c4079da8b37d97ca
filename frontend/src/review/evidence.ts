import { skipToken, useQuery } from "@tanstack/react-query";
import { client, type Schemas } from "@/api/client";
import type { Assignment } from "@/outbox/Outbox";
import { useOutbox } from "@/shell/context";

export type Evidence = Schemas["Evidence"];

export function useEvidence(gradedBlind: Assignment | undefined) {
  const outbox = useOutbox();
  return useQuery({
    queryKey: ["evidence", gradedBlind?.id],
    queryFn: gradedBlind
      ? async ({ signal }) => {
          await outbox.drained();
          const call = { params: { path: { assignment_id: gradedBlind.id } }, signal };
          const { data } = await client.GET("/api/v1/assignments/{assignment_id}/evidence", call);
          // openapi-fetch widens the points of a mark from pairs to lists.
          return data as Evidence;
        }
      : skipToken,
    gcTime: 0,
    // A verdict names the readings that were seen, so they must not change unnoticed.
    staleTime: Number.POSITIVE_INFINITY,
  });
}

export function standingReadings(evidence: Evidence): Schemas["NamedReading"][] {
  return evidence.readings.filter(
    (reading) => !reading.superseded && reading.outcome !== "withdrawn",
  );
}
