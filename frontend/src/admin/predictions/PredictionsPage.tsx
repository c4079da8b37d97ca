import { Paper } from "@mantine/core";
import { IconWand } from "@tabler/icons-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, client, type Schemas } from "@/api/client";
import { Page } from "@/components/Page";
import { Empty, Loaded } from "@/components/states";
import { FeaturesField, FolderFields, ManifestFields, useSlideSource } from "../import/SlideSource";
import { DialogButton, FormDialog } from "../shared/actions";
import { JobBadge } from "../shared/jobs";
import { CellLink, useAdminPath } from "../shared/links";
import { NoModel } from "../shared/NoModel";
import {
  ALL,
  isUnderWay,
  pollEvery,
  useProjectParams,
  useSettings,
  useTrainedRounds,
} from "../shared/queries";
import { RoundSelect } from "../shared/RoundSelect";
import { WorkStatus } from "../shared/WorkStatus";
import { ROUND, WHEN } from "../table/columns";
import { type Columns, DataTable } from "../table/DataTable";

const COLUMNS: Columns<Schemas["PredictionView"]> = [
  {
    title: "Slides from",
    kind: "prose",
    cell: ({ id, source }) => <CellLink to={`predictions/${id}`}>{source}</CellLink>,
  },
  { title: "State", cell: ({ state }) => <JobBadge state={state} /> },
  { ...ROUND, title: "Model of round" },
  { title: "Graded", kind: "number", cell: ({ summary }) => summary?.graded },
  { title: "Problems", kind: "number", cell: ({ summary }) => summary?.problems },
  WHEN,
];

export function PredictionsPage() {
  const predictions = api.useQuery(
    "get",
    "/api/v1/projects/{name}/predictions",
    { params: { ...useProjectParams(), query: ALL } },
    { refetchInterval: ({ state }) => pollEvery(state.data?.items.some(isUnderWay)) },
  );
  const trained = useTrainedRounds();
  const latest = trained?.at(-1);
  return (
    <Page
      title="Predictions"
      description="A round's model grades new slides, and is scored on any that a manifest labels. They do not join the project."
      actions={
        <DialogButton
          leftSection={<IconWand size={16} />}
          disabled={!latest}
          dialog={latest && <Start latest={latest.number} />}
        >
          Grade new slides
        </DialogButton>
      }
    >
      <WorkStatus />
      <Paper>
        <Loaded query={predictions}>
          {({ items }) => {
            if (items.length > 0)
              return <DataTable label="Predictions" columns={COLUMNS} rows={items} />;
            if (trained?.length === 0) return <NoModel />;
            return (
              <Empty title="No predictions yet" icon={IconWand}>
                Choose a folder of new slides, or upload some. The model's labels are for research,
                and no person has checked them.
              </Empty>
            );
          }}
        </Loaded>
      </Paper>
    </Page>
  );
}

/** `crypto.randomUUID` is missing on a lab's plain HTTP. */
function randomId(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function Start({ latest }: { latest: number }) {
  const params = useProjectParams();
  const navigate = useNavigate();
  const adminPath = useAdminPath();
  const [prediction] = useState(randomId);
  const source = useSlideSource(prediction);
  const [round, setRound] = useState(latest);
  const needsFeatures = useSettings().data?.encoding === null;
  return (
    <FormDialog
      title="Grade new slides"
      size="xl"
      action="Grade them"
      disabled={!source.request}
      send={() =>
        client.POST("/api/v1/projects/{name}/predictions", {
          params,
          body: { ...source.request, round },
        })
      }
      onDone={({ id }) => navigate(adminPath(`predictions/${id}`))}
    >
      <FolderFields source={source} />
      <ManifestFields source={source} />
      {needsFeatures && <FeaturesField source={source} />}
      <RoundSelect label="Model" value={round} onChange={setRound} />
    </FormDialog>
  );
}
