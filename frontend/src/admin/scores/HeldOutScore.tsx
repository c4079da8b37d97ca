import { Alert, Group, Stack, Text } from "@mantine/core";
import { IconInfoCircle } from "@tabler/icons-react";
import type { Schemas } from "@/api/client";
import { counted, formatPercent } from "@/components/format";
import { Hint } from "../shared/Card";
import { EstimateFigure, Figure, formatScore } from "../shared/figures";
import { METRICS } from "../shared/words";

export type HeldOut = Schemas["HeldOutResult"];

/** What a score leaves out. No score is shown without it. */
export function describeLeftOut({ unread, disputed, excluded }: HeldOut): string {
  const counts = Object.entries({ unread, disputed, excluded });
  return counts.map(([state, count]) => `${count.toLocaleString()} ${state}`).join(", ");
}

export function MayBeOptimistic({ result }: { result: HeldOut }) {
  if (result.without_patient_id === 0) return null;
  return (
    <Alert color="yellow" p="xs" role="note" icon={<IconInfoCircle size={18} />}>
      The score may be optimistic. With no patient identifier for{" "}
      {counted(result.without_patient_id, "slide")}, one patient may be both trained on and scored.
    </Alert>
  );
}

interface HeldOutScoreProps {
  result: HeldOut;
  set: "test" | "sealed";
  auroc?: Schemas["Estimate"] | null;
}

export function HeldOutScore({ result, set, auroc }: HeldOutScoreProps) {
  const { score, calibration } = result;
  const slides = counted(result.slides, `${set} slide`);
  if (!score) {
    return (
      <Hint>
        {result.slides === 0
          ? `There is no score, because the project has no ${set} slides.`
          : `There is no score: it needs a model, and graded ${set} slides of more than one class. ` +
            `Of ${slides}: ${describeLeftOut(result)}.`}
      </Hint>
    );
  }
  return (
    <Stack gap="xs">
      <Group gap="0.5rem 2.5rem" align="flex-start">
        <EstimateFigure name={METRICS[score.metric]} estimate={score} />
        {auroc && <EstimateFigure name="AUROC" estimate={auroc} />}
        {score.balanced_accuracy !== null && (
          <Figure name="Balanced accuracy" value={formatScore(score.balanced_accuracy)} />
        )}
        {calibration && (
          <Figure
            name="Calibration error"
            value={formatScore(calibration.error)}
            note={`${formatPercent(calibration.confidence)} sure, ${formatPercent(calibration.accuracy)} right`}
          />
        )}
      </Group>{" "}
      <Text size="sm">
        Scored on {score.slides.toLocaleString()} of {slides}: {describeLeftOut(result)}.
      </Text>
      <MayBeOptimistic result={result} />
    </Stack>
  );
}
