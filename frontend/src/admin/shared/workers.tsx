import { api } from "@/api/client";
import { Warning } from "./Card";
import { ALL, pollEvery, useProjectParams } from "./queries";

export function useWorkers() {
  return api.useQuery(
    "get",
    "/api/v1/projects/{name}/workers",
    { params: { ...useProjectParams(), query: ALL } },
    { select: (page) => page.items, refetchInterval: pollEvery(false) },
  );
}

export function UnusableGpu() {
  const worker = useWorkers().data?.find((each) => each.has_unusable_gpu);
  return (
    worker && (
      <Warning title="A worker cannot use its GPU">
        {worker.reason} So {worker.name} works on its CPU, which is far slower. Tell whoever runs
        the server.
      </Warning>
    )
  );
}
