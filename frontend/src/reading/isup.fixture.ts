import { choicesOf } from "./choices";

const SCORES = ["3+3", "3+4", "3+5", "4+3", "4+4", "4+5", "5+3", "5+4", "5+5"];

/** As the server describes the scheme. */
export const ISUP = choicesOf({
  kind: "isup",
  classes: [..."012345"],
  gleason_scores: Object.fromEntries(SCORES.map((score, at) => [score, "124345455".charAt(at)])),
});
