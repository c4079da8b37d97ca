import { Alert, Group, Loader } from "@mantine/core";
import { useState } from "react";
import type { Schemas } from "@/api/client";
import { ActionButton, DialogButton, FormDialog, SMALL } from "../shared/actions";
import { Hint } from "../shared/Card";
import { NumberField } from "../shared/fields";
import { TextLink } from "../shared/links";
import { FileActions, patch } from "./FileActions";
import { Section } from "./Section";

type Slide = Schemas["SlideDetail"];

export function QualityCheck({ slide }: { slide: Slide }) {
  const { findings, problem, override } = slide;
  const overrule = (override: Schemas["Override"] | null) => () => patch(slide, { override });
  const remarks = findings.filter(({ message }) => !problem?.includes(message));
  const isWholeSlide = slide.has_picture || slide.mpp !== null;

  return (
    <Section title="Quality check">
      {slide.stale && (
        <Group gap="xs" role="status">
          <Loader size="xs" />
          <Hint>Waiting for a worker to check it.</Hint>
        </Group>
      )}
      {problem && (
        <Alert color="red" p="xs" role="note" title="Not used">
          {problem}
        </Alert>
      )}
      {remarks.map(({ code, message }) => (
        <Alert key={code} color="yellow" p="xs" role="note">
          {message}
        </Alert>
      ))}
      {!slide.stale && !problem && findings.length === 0 && <Hint>It found nothing wrong.</Hint>}
      {override === "use" && <Hint>An admin has overruled the check.</Hint>}
      {slide.duplicate_of_id && (
        <Hint>
          <TextLink to={`slides/${slide.duplicate_of_id}`}>
            Open the slide that it duplicates
          </TextLink>
        </Hint>
      )}
      <Group gap="xs">
        {problem && override !== "exclude" && slide.width !== null && (
          <ActionButton send={overrule("use")}>Use it anyway</ActionButton>
        )}
        {!problem && <ActionButton send={overrule("exclude")}>Exclude it</ActionButton>}
        {override && (
          <ActionButton send={overrule(null)}>
            {override === "use" ? "Follow the check" : "Include it again"}
          </ActionButton>
        )}
        {isWholeSlide && (
          <DialogButton {...SMALL} dialog={<GiveScale slide={slide} />}>
            {slide.mpp === null ? "Give the scale" : "Correct the scale"}
          </DialogButton>
        )}
      </Group>
      <FileActions slide={slide} />
    </Section>
  );
}

function GiveScale({ slide }: { slide: Slide }) {
  const [mpp, setMpp] = useState(slide.mpp);
  return (
    <FormDialog title="The slide's scale" action="Save" send={() => patch(slide, { mpp })}>
      <NumberField
        label="Microns per pixel"
        description="About 0.5 for a 20× scan and 0.25 for 40×. Leave it empty to go by the file."
        optional
        step="any"
        min={0}
        data-autofocus
        value={mpp}
        onChange={setMpp}
      />
      <Hint>The slide is then checked and encoded again. Its labels stay.</Hint>
    </FormDialog>
  );
}
