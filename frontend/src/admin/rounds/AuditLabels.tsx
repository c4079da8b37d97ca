import { IconListSearch } from "@tabler/icons-react";
import { useState } from "react";
import { client } from "@/api/client";
import { DialogButton, FormDialog } from "../shared/actions";
import { Hint } from "../shared/Card";
import { NumberField } from "../shared/fields";
import { isUnderWay, useOverview, useProjectParams, useRounds } from "../shared/queries";
import { QuestionChoice } from "./QuestionChoice";

/** A round that only flags. */
export function AuditButton() {
  const rounds = useRounds().data;
  const labelled = useOverview().data?.label_states.labelled ?? 0;
  return (
    <DialogButton
      variant="default"
      leftSection={<IconListSearch size={16} />}
      disabled={!rounds || rounds.some(isUnderWay) || labelled === 0}
      dialog={<AuditDialog labelled={labelled} />}
    >
      Audit the labels
    </DialogButton>
  );
}

function AuditDialog({ labelled }: { labelled: number }) {
  const params = useProjectParams();
  const [noisy, setNoisy] = useState(Math.min(Math.ceil(labelled / 20), 100));
  const [heldOut, setHeldOut] = useState(0);
  const [question, setQuestion] = useState<string | null>(null);
  const body = { question, informative: 0, confident: 0, noisy, held_out: heldOut };
  return (
    <FormDialog
      title="Audit the labels"
      action="Start the audit"
      send={() => client.POST("/api/v1/projects/{name}/rounds", { params, body })}
    >
      <Hint>
        A round trains on the labels and sends the most doubtful to review, with random controls. It
        queues nothing for grading, and keeps the pseudo-labels. A model must not sway the labels
        that it is scored against, so those of the test and sealed sets are checked at random.
      </Hint>
      <QuestionChoice label="Question to audit" value={question} onChange={setQuestion} />
      <NumberField label="Labels to flag" min={1} value={noisy} onChange={setNoisy} />
      <NumberField label="Held-out labels to check" min={0} value={heldOut} onChange={setHeldOut} />
    </FormDialog>
  );
}
