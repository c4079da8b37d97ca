import type { ReactNode } from "react";
import { api, type Schemas } from "@/api/client";
import { WithScheme } from "@/components/labels";
import { ErrorAlert } from "@/components/states";
import { Card, CardPair, Warning } from "../shared/Card";
import { useProjectParams, useRound } from "../shared/queries";
import { ConfusionCard } from "./ConfusionCard";
import { type HeldOut, HeldOutScore } from "./HeldOutScore";
import { SiteCheckCard } from "./SiteCheckCard";

/** A round's evaluation changes only with an import or an erasure, and takes a while. */
const FRESH_MS = 60_000;

interface HeldOutCardsProps {
  title: string;
  result: HeldOut;
  /** The number of the round whose model was scored. */
  round: number | null;
  set: "test" | "sealed";
  /** Buttons at the right of the score's title. */
  actions?: ReactNode;
  /** Shown below the score. */
  children?: ReactNode;
}

/** A score with its confusion matrix and the site check. */
export function HeldOutCards({ title, result, round, set, actions, children }: HeldOutCardsProps) {
  const classes = useRound(round)?.classes;
  const { data: found, error } = useEvaluation(round, set);
  const headline = (
    <Card title={title} actions={actions}>
      <HeldOutScore result={result} set={set} auroc={found?.test?.scores.auroc} />
      {children}
    </Card>
  );
  return (
    <>
      <ErrorAlert error={error} />
      {found?.warnings.map(({ column, text }) => (
        <Warning key={column} title="Site check">
          {text}
        </Warning>
      ))}
      {result.score ? (
        <CardPair>
          {headline}
          {classes && (
            <WithScheme of={classes}>
              <ConfusionCard score={result.score} />
            </WithScheme>
          )}
        </CardPair>
      ) : (
        headline
      )}
      {found && classes && (
        <WithScheme of={classes}>
          <SiteCheckCard scored={found.test} set={set} training={found.training} />
        </WithScheme>
      )}
    </>
  );
}

function useEvaluation(round: number | null, set: "test" | "sealed") {
  const { path } = useProjectParams();
  const options = { enabled: round !== null && set === "test", staleTime: FRESH_MS };
  const ofTest = api.useQuery(
    "get",
    "/api/v1/projects/{name}/rounds/{number}/evaluation",
    { params: { path: { ...path, number: round ?? 0 } } },
    options,
  );
  const ofSealed = api.useQuery(
    "get",
    "/api/v1/projects/{name}/sealed-set/evaluation",
    { params: { path } },
    {
      ...options,
      enabled: set === "sealed",
      select: (test): Schemas["RoundEvaluation"] => ({ test, training: null, warnings: [] }),
    },
  );
  return set === "test" ? ofTest : ofSealed;
}
