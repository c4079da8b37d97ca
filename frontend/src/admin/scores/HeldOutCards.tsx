import type { ReactNode } from "react";
import { WithScheme } from "@/components/labels";
import { Card, CardPair } from "../shared/Card";
import { useRound } from "../shared/queries";
import { BreakdownCards } from "./BreakdownCards";
import { ConfusionCard } from "./ConfusionCard";
import { type HeldOut, HeldOutScore } from "./HeldOutScore";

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

/** A score with its confusion matrix and its parts by site and scanner. */
export function HeldOutCards({ title, result, round, set, actions, children }: HeldOutCardsProps) {
  const classes = useRound(round)?.classes;
  const headline = (
    <Card title={title} actions={actions}>
      <HeldOutScore result={result} set={set} />
      {children}
    </Card>
  );
  if (!result.score) return headline;
  return (
    <>
      <CardPair>
        {headline}
        {classes && (
          <WithScheme of={classes}>
            <ConfusionCard score={result.score} />
          </WithScheme>
        )}
      </CardPair>
      <BreakdownCards result={result} round={set === "test" ? round : null} />
    </>
  );
}
