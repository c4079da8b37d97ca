import type { Schemas } from "@/api/client";

export const DECISION_COLOURS: Record<Schemas["Decision"], string> = {
  informative: "#17687d",
  confident: "#8e5bb5",
  noisy: "#e08a1e",
  "return-original": "#3f9c5a",
  "return-pseudo": "#d98cc0",
};

export const COMPLEXITY_COLOURS: Record<Schemas["Complexity"], string> = {
  easy: "#56a8dc",
  medium: "#e0b01e",
  hard: "#b5323f",
};
