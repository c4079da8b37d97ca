import type { Schemas } from "@/api/client";

type Settings = Schemas["RoundSettings-Output"];

export const STRATEGIES: Record<NonNullable<Settings["strategy"]>, string> = {
  auto: "Automatic",
  pathal: "PathAL",
  random: "Random",
  "least-confidence": "Least confidence",
  margin: "Margin",
  entropy: "Entropy",
  badge: "BADGE",
  "mc-dropout": "Monte Carlo dropout",
  qbc: "Query by committee",
  vaal: "VAAL",
  "core-set": "Core set",
};

export const PATIENT_AWARENESS = {
  off: "No limit",
  ranked: "One, the best ranked",
  random: "One, at random",
};

export const ENGINES = { frozen: "Frozen encoder", finetune: "Fine-tune the whole network" };

export const RECIPES = {
  pathal: "EfficientNet-B0, pretrained",
  resnet18: "ResNet-18, from scratch",
  densenet121: "DenseNet-121, from scratch",
};
