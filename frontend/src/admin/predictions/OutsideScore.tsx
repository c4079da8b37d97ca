import { Group, Text } from "@mantine/core";
import { api } from "@/api/client";
import { counted } from "@/components/format";
import { Loaded } from "@/components/states";
import { ConfusionCard } from "../scores/ConfusionCard";
import { SiteCheckCard } from "../scores/SiteCheckCard";
import { Card, CardPair, Note } from "../shared/Card";
import { DownloadButton } from "../shared/download";
import { EstimateFigure } from "../shared/figures";
import { METRICS } from "../shared/words";

/** Nothing, unless the manifest gave labels. It needs the model's scheme around it. */
export function OutsideScore({ path }: { path: { name: string; job_id: number } }) {
  const scores = api.useQuery("get", "/api/v1/projects/{name}/predictions/{job_id}/scores", {
    params: { path },
  });
  return (
    <Loaded query={scores}>
      {({ score, evaluation, notes }) => {
        const remarks = notes.map((note) => <Note key={note}>{note}</Note>);
        if (!evaluation) return remarks;
        const { balanced_accuracy: balanced, auroc } = evaluation.scores;
        return (
          <>
            <CardPair>
              <Card
                title="Score against the manifest"
                actions={
                  <DownloadButton
                    address={{ path: "/api/v1/projects/{name}/predictions/{job_id}/report" }}
                  >
                    Report
                  </DownloadButton>
                }
              >
                <Group gap="0.5rem 2.5rem" align="flex-start">
                  {score && <EstimateFigure name={METRICS[score.metric]} estimate={score} />}
                  {balanced && <EstimateFigure name="Balanced accuracy" estimate={balanced} />}
                  {auroc && <EstimateFigure name="AUROC" estimate={auroc} />}
                </Group>
                <Text size="sm">
                  Scored on {counted(evaluation.per_slide.count, "slide")} of{" "}
                  {counted(evaluation.patients, "patient")}. The report adds sensitivity,
                  specificity, ROC curves and calibration.
                </Text>
                {remarks}
              </Card>
              {score && <ConfusionCard score={score} />}
            </CardPair>
            <SiteCheckCard scored={evaluation} set="outside" />
          </>
        );
      }}
    </Loaded>
  );
}
