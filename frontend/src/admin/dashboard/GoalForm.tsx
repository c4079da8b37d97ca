import { useSetState } from "@mantine/hooks";
import { client, type Schemas } from "@/api/client";
import { useProject } from "@/shell/context";
import { FormDialog } from "../shared/actions";
import { Hint } from "../shared/Card";
import { PercentField, RadioChoice } from "../shared/fields";
import { useProjectParams } from "../shared/queries";

type Goal = Schemas["GoalView"];
export type Terms = Pick<Goal, "max_error" | "error">;

const ERRORS: Record<Terms["error"], [label: string, description: string]> = {
  any: ["Any difference from a reading", "As a share of all final labels."],
  far: ["A difference of more than one grade", "As a share of all final labels."],
  missed: ["A positive slide that is labelled negative", "As a share of all positive slides."],
};

interface GoalFormProps {
  /** The goal that this one would replace. */
  present: Goal | null;
  suggested: Terms;
  onClose: () => void;
}

export function GoalForm({ present, suggested, onClose }: GoalFormProps) {
  const params = useProjectParams();
  const { scheme } = useProject();
  const [body, change] = useSetState<Terms>({
    max_error: suggested.max_error,
    error: suggested.error,
  });
  const hasGrades = scheme.kind !== "nominal" && scheme.classes.length > 2;
  const { far: _, ...withoutGrades } = ERRORS;
  return (
    <FormDialog
      title={present ? "Change the goal" : "Set a goal"}
      action={present ? "Change it" : "Start"}
      onClose={onClose}
      send={() => client.PUT("/api/v1/projects/{name}/goal", { params, body })}
    >
      <Hint>
        pathal has slides read until a model can label the rest, then proves with a blind, random
        sample that the errors stay below your limit, at 95% confidence.
      </Hint>
      <PercentField
        label="Errors, at most"
        description="A lower limit takes more readings."
        min={0.1}
        max={50}
        value={body.max_error}
        onChange={(max_error) => change({ max_error })}
        data-autofocus
      />
      <RadioChoice
        label="What counts as an error"
        options={hasGrades ? ERRORS : withoutGrades}
        value={body.error}
        onChange={(error) => change({ error })}
      />
      {present?.sample && <Hint>Every reading is kept, but a new goal needs a new sample.</Hint>}
    </FormDialog>
  );
}

export function EndGoal() {
  const params = useProjectParams();
  return (
    <FormDialog
      title="End the goal?"
      action="End it"
      drastic
      send={() => client.DELETE("/api/v1/projects/{name}/goal", { params })}
    >
      <Hint>
        Every reading is kept. The goal's slides leave the queue, and its bound no longer holds. A
        later goal needs a new sample.
      </Hint>
    </FormDialog>
  );
}
