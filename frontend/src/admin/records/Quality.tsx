import { Badge } from "@mantine/core";
import type { Schemas } from "@/api/client";
import { sentenceCase } from "@/components/format";
import { SLIDE_STATES } from "../shared/words";

interface QualityProps extends Pick<Schemas["SlideRow"], "state" | "problem" | "findings"> {
  /** Says nothing of a slide with nothing wrong. */
  quiet?: boolean;
}

export function Quality({ state, problem, findings, quiet }: QualityProps) {
  const [finding] = findings.toSorted((a, b) => Number(b.blocking) - Number(a.blocking));
  if (state === "pending" || state === "companion") {
    return <Badge color="gray">{SLIDE_STATES[state]}</Badge>;
  }
  if (state === "unusable") {
    const cause = finding?.blocking ? `: ${finding.code.replaceAll("-", " ")}` : "";
    return (
      <Badge color="red" title={problem ?? undefined}>
        {SLIDE_STATES.unusable + cause}
      </Badge>
    );
  }
  if (!finding) return !quiet && SLIDE_STATES.ready;
  return (
    <Badge color="yellow" title={finding.message}>
      {sentenceCase(finding.code)}
    </Badge>
  );
}
