import { TextInput } from "@mantine/core";
import { useSetState } from "@mantine/hooks";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api } from "@/api/client";
import { Page } from "@/components/Page";
import type { Scheme } from "@/shell/context";
import { projectPath } from "@/shell/roles";
import { EncoderPicker, type Spec, stated, usePresets } from "../settings/EncoderPicker";
import { HeldOutFields } from "../settings/HeldOutFields";
import { Card } from "../shared/Card";
import { useDefaults } from "../shared/defaults";
import { RadioChoice } from "../shared/fields";
import { Form } from "../shared/forms";
import { refresh } from "../shared/queries";

const KINDS: Record<Scheme["kind"], [string, string]> = {
  isup: ["ISUP grade groups", "For prostate biopsies. Readers type a Gleason score."],
  ordinal: ["Ordered grades", "A near miss counts for less than a wide one."],
  nominal: ["Unordered classes", "Every miss counts alike."],
};

export function NewProjectPage() {
  const navigate = useNavigate();
  const [name, setName] = useState("");
  const [kind, setKind] = useState<Scheme["kind"]>("isup");
  const [classes, setClasses] = useState("");
  const { test_share, sealed_share, max_held_out_slides } = useDefaults().options;
  const [options, changeOptions] = useSetState({ test_share, sealed_share, max_held_out_slides });
  const [chosen, choose] = useSetState<Spec>({});
  const encoding = { encoder: usePresets().data?.[0]?.name, ...chosen };
  const create = api.useMutation("post", "/api/v1/projects", {
    onSuccess: (project) =>
      refresh().then(() => navigate(projectPath(project.name, "admin/import"))),
  });

  function submit() {
    const scheme = { labels: kind === "isup" ? "isup" : classes, ordinal: kind === "ordinal" };
    create.mutate({ body: { name: name.trim(), ...scheme, options, encoding: stated(encoding) } });
  }

  return (
    <Page title="New project" width={760}>
      <Form action="Create the project" request={create} sticky onSubmit={submit}>
        <Card
          title="Name and labels"
          description="Classes can be added, renamed and merged later. The name stays."
        >
          <TextInput
            label="Name"
            required
            maxLength={63}
            value={name}
            onChange={(event) => setName(event.currentTarget.value)}
          />
          <RadioChoice label="Labels" options={KINDS} value={kind} onChange={setKind} />
          {kind !== "isup" && (
            <TextInput
              label={kind === "ordinal" ? "Grades, lowest first" : "Classes"}
              description={`Separate them with commas. ${kind === "nominal" ? "Call the one without disease benign, negative or normal, so that pathal knows it." : ""}`}
              placeholder={
                kind === "ordinal" ? "normal, low grade, high grade" : "benign, carcinoma"
              }
              required
              value={classes}
              onChange={(event) => setClasses(event.currentTarget.value)}
            />
          )}
        </Card>
        <HeldOutFields options={options} onChange={changeOptions} />
        <Card
          title="Encoder"
          description="The network that turns slides into features. It can be changed later."
        >
          <EncoderPicker spec={encoding} onChange={choose} />
        </Card>
      </Form>
    </Page>
  );
}
