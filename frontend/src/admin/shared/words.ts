/** The API's codes in plain words. */

import type { Schemas } from "@/api/client";
import { className } from "@/components/labels";
import type { Scheme } from "@/shell/context";

type Words<Name extends keyof Schemas> = Record<Schemas[Name] & string, string>;

export const COMPLEXITIES: Words<"Complexity"> = { easy: "Easy", medium: "Medium", hard: "Hard" };

export const DECISIONS: Words<"Decision"> = {
  informative: "Queued as informative",
  confident: "Pseudo-labelled",
  noisy: "Flagged as noisy",
  "return-original": "Returned with its label",
  "return-pseudo": "Returned with a pseudo-label",
};

export const JOB_KINDS: Words<"JobKind"> = {
  import: "Import",
  encode: "Encoding",
  round: "Round",
  predict: "Prediction",
  compare: "Comparing encoders",
  "sealed-score": "Sealed score",
  erase: "Erasure",
  "clean-up": "Deleting unused files",
};

export const JOB_STATES: Words<"JobState"> = {
  queued: "Waiting",
  running: "Running",
  done: "Done",
  failed: "Failed",
  cancelled: "Cancelled",
};

export const LABEL_SOURCES: Words<"LabelSource"> = {
  review: "Review",
  readers: "Readers",
  imported: "Imported",
};

export const LABEL_STATES: Words<"LabelState"> = {
  unlabelled: "Unlabelled",
  labelled: "Labelled",
  disputed: "Disputed",
  unsuitable: "Unsuitable",
  atypical: "Atypical",
  excluded: "Excluded",
};

export const OUTCOMES: Words<"Outcome"> = {
  graded: "Graded",
  deferred: "Deferred",
  unsuitable: "Unsuitable",
  atypical: "Atypical",
  second_opinion: "Second opinion",
  withdrawn: "Undone",
};

export const POOL_EXITS: Words<"PoolExit"> = {
  "return-original": DECISIONS["return-original"],
  "return-pseudo": DECISIONS["return-pseudo"],
  reviewed: "Reviewed",
  relabelled: "Read again",
};

export const PURPOSES: Words<"Purpose"> = {
  grading: "Grading",
  review: "Review",
  study: "Reader study",
};

export const REVIEW_REASONS = {
  flagged: "Flagged",
  disputed: "Disputed",
  control: "Control",
  "held-out-check": "Held-out check",
};

export const REASONS: Words<"Reason"> = {
  informative: "Informative",
  "held-out": "Held out",
  "re-read": "Re-read",
  ...REVIEW_REASONS,
  study: "Reader study",
  "spot-check": "Spot check",
  doubtful: "Goal: doubtful",
  sample: "Goal: sample",
  spare: "Goal: ahead of its turn",
};

export const ROLES: Words<"Role"> = {
  pathologist: "Pathologist",
  reviewer: "Reviewer",
  admin: "Admin",
};

export const SLIDE_STATES: Words<"SlideState"> = {
  pending: "Not yet checked",
  ready: "Ready",
  unusable: "Unusable",
  companion: "Companion",
};

export const SPLITS: Words<"Split"> = { train: "Training", test: "Test", sealed: "Sealed" };

export const VERDICTS: Words<"Verdict"> = {
  confirm: "Confirmed",
  correct: "Corrected",
  exclude: "Excluded",
};

export const METRICS: Record<Schemas["Score"]["metric"], string> = {
  qwk: "Quadratic weighted kappa",
  accuracy: "Accuracy",
};

/** As a select's options. */
export function choices(words: Record<string, string>) {
  return Object.entries(words).map(([value, label]) => ({ value, label }));
}

export function classWords(scheme: Scheme): Record<string, string> {
  return Object.fromEntries(scheme.classes.map((label) => [label, className(scheme, label)]));
}

export function kappaName(scheme: Scheme): string {
  return scheme.kind === "nominal" ? "Cohen's kappa" : METRICS.qwk;
}
