import { Badge, Paper } from "@mantine/core";
import { IconCpu } from "@tabler/icons-react";
import type { Schemas } from "@/api/client";
import { Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/states";
import { useWorkers } from "../shared/workers";
import { DataTable } from "../table/DataTable";

export function WorkersPage() {
  const query = useWorkers();
  return (
    <Page
      title="Workers"
      description="The processes that do every project's jobs. While one has a GPU, new finetune rounds are kept for it."
    >
      <Loaded query={query}>
        {(workers) => (
          <Paper>
            {workers.length ? (
              <DataTable
                label="Workers"
                rows={workers}
                columns={[
                  { title: "Worker", cell: (worker) => worker.name },
                  { title: "Device", cell: device },
                  { title: "Why", kind: "prose", cell: (worker) => worker.reason },
                ]}
              />
            ) : (
              <Empty title="No worker is running" icon={IconCpu}>
                Ask whoever runs the server to start one.
              </Empty>
            )}
          </Paper>
        )}
      </Loaded>
    </Page>
  );
}

function device({ on_gpu, has_unusable_gpu }: Schemas["WorkerView"]) {
  if (on_gpu === null) return <Badge color="gray">Starting</Badge>;
  if (has_unusable_gpu) return <Badge color="red">CPU, despite a GPU</Badge>;
  return <Badge color={on_gpu ? "green" : "gray"}>{on_gpu ? "GPU" : "CPU"}</Badge>;
}
