import { Checkbox, SimpleGrid } from "@mantine/core";
import { useState } from "react";
import { api, type Schemas } from "@/api/client";
import { Page } from "@/components/Page";
import { Loaded } from "@/components/states";
import { Card } from "../shared/Card";
import { NumberField, PercentField } from "../shared/fields";
import { Form, notifyDone } from "../shared/forms";
import { refresh, useProjectParams, useSettings } from "../shared/queries";
import { WorkStatus } from "../shared/WorkStatus";
import { EncoderComparisons } from "./EncoderComparisons";
import { EncoderSettings } from "./EncoderSettings";
import { HeldOutFields } from "./HeldOutFields";

type Options = Schemas["Options-Output"];

export function SettingsPage() {
  const settings = useSettings();
  return (
    <Page
      title="Settings"
      description="Changes apply to the slides that are queued, and the patients who are split, from now on."
      width={900}
    >
      <WorkStatus />
      <Loaded query={settings}>
        {({ options, encoding }) => (
          <>
            <OptionsForm saved={options} />
            <EncoderSettings key={JSON.stringify(encoding)} saved={encoding} />
            <EncoderComparisons saved={encoding} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function OptionsForm({ saved }: { saved: Options }) {
  const params = useProjectParams();
  // Only what was touched is sent, so that another admin's change is not undone.
  const [changes, setChanges] = useState<Partial<Options>>({});
  const options = { ...saved, ...changes };
  const change = (more: Partial<Options>) => setChanges({ ...changes, ...more });
  const save = api.useMutation("patch", "/api/v1/projects/{name}/options", {
    async onSuccess() {
      await refresh();
      setChanges({});
      notifyDone("The settings are saved.");
    },
  });
  const ticked = (
    name:
      | "show_model_after_answer"
      | "allow_self_review"
      | "launch_next_round"
      | "queue_cases_together",
  ) => ({
    checked: options[name],
    onChange: () => change({ [name]: !options[name] }),
  });

  return (
    <Form
      action="Save the settings"
      request={save}
      sticky
      disabled={Object.keys(changes).length === 0}
      onSubmit={() => save.mutate({ params, body: changes })}
    >
      <Card title="Grading">
        <SimpleGrid cols={{ base: 1, xs: 2 }}>
          <NumberField
            label="Blind readings of each slide"
            description="Disagreements go to review."
            min={1}
            max={10}
            value={options.readings_per_slide}
            onChange={(readings_per_slide) => change({ readings_per_slide })}
          />
          <PercentField
            label="Share read twice"
            description="Drawn at random, to measure agreement."
            max={100}
            value={options.double_read_share}
            onChange={(double_read_share) => change({ double_read_share })}
          />
        </SimpleGrid>
        <Checkbox
          label="Show the model's label and map after each answer"
          {...ticked("show_model_after_answer")}
        />
        <Checkbox
          label="Queue a case's slides together"
          description="A round queues the rest of a chosen slide's case, and one reader gets them in a row. That takes more readings."
          {...ticked("queue_cases_together")}
        />
        <Checkbox
          label="Launch the next round when the queue is finished"
          description="With the last round's settings."
          {...ticked("launch_next_round")}
        />
      </Card>
      <Card title="Review">
        <SimpleGrid cols={{ base: 1, xs: 2 }}>
          <NumberField
            label="Controls for each flag"
            description="Unflagged labels, to estimate the error rate."
            min={0}
            max={10}
            step="any"
            value={options.controls_per_flag}
            onChange={(controls_per_flag) => change({ controls_per_flag })}
          />
        </SimpleGrid>
        <Checkbox label="Let people review their own readings" {...ticked("allow_self_review")} />
      </Card>
      <HeldOutFields options={options} onChange={change} />
    </Form>
  );
}
