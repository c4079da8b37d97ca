import type { ReactNode } from "react";
import { Card, CardPair } from "../shared/Card";
import { BreakdownCards } from "./BreakdownCards";
import { ConfusionCard } from "./ConfusionCard";
import { type HeldOut, HeldOutScore } from "./HeldOutScore";

interface HeldOutCardsProps {
  title: string;
  result: HeldOut;
  set: "test" | "sealed";
  /** Buttons at the right of the score's title. */
  actions?: ReactNode;
  /** Shown below the score. */
  children?: ReactNode;
}

/** A score with its confusion matrix and its parts by site and scanner. */
export function HeldOutCards({ title, result, set, actions, children }: HeldOutCardsProps) {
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
        <ConfusionCard score={result.score} />
      </CardPair>
      <BreakdownCards result={result} />
    </>
  );
}
