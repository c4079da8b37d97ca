import { Alert, Group, Stack, Text } from "@mantine/core";
import { IconInfoCircle } from "@tabler/icons-react";
import { api, type Schemas } from "@/api/client";
import { counted, formatPercent } from "@/components/format";
import { Warning } from "../shared/Card";
import { ButtonLink } from "../shared/links";
import { pollEvery, useProjectParams, useSettings } from "../shared/queries";
import { EncodeButton } from "../shared/WorkStatus";

type Coverage = Schemas["Coverage"];

/** Below this, the dashboard speaks up. */
const AMPLE_SHARE = 0.8;

function useCoverage(): Coverage | undefined {
  return api.useQuery(
    "get",
    "/api/v1/projects/{name}/coverage",
    { params: useProjectParams() },
    { refetchInterval: pollEvery(false) },
  ).data;
}

function describe({ max_patches: limit }: Coverage, share: number): string {
  const seen = `Patches cover ${formatPercent(share)} of a slide's tissue, on average.`;
  return limit ? `${seen} The project keeps at most ${limit.toLocaleString()} a slide.` : seen;
}

/** One line, for the places where patches are set up or looked over. */
export function CoverageLine() {
  const coverage = useCoverage();
  if (coverage?.tissue_share == null) return null;
  return <Text size="sm">{describe(coverage, coverage.tissue_share)}</Text>;
}

export function CoverageAlerts() {
  const coverage = useCoverage();
  if (!coverage) return null;
  const { tissue_share: share, max_patches: limit, outdated } = coverage;
  return (
    <>
      {outdated > 0 && <Outdated count={outdated} />}
      {share !== null && share < AMPLE_SHARE && (
        <Alert title="A small focus can be missed" icon={<IconInfoCircle />}>
          <Group justify="space-between" gap="xs">
            <Text size="sm">{describe(coverage, share)}</Text>
            <ButtonLink to={limit ? "settings" : "slides?view=tissue"} variant="default">
              {limit ? "Open the settings" : "See what is left out"}
            </ButtonLink>
          </Group>
        </Alert>
      )}
    </>
  );
}

function Outdated({ count }: { count: number }) {
  if (!useSettings().data?.encoding) return null;
  return (
    <Warning title={`Release 0.1 chose the patches of ${counted(count, "slide")}`}>
      <Stack gap="xs" align="start">
        <Text size="sm">
          It could take pen ink for tissue, and miss fat and pale stains. Choosing them again keeps
          every label and setting. Grading goes on meanwhile.
        </Text>
        <EncodeButton>Choose patches again</EncodeButton>
      </Stack>
    </Warning>
  );
}
