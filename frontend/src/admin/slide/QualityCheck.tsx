import { Alert, Button, Group, Loader } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { useState } from "react";
import { api, type Schemas } from "@/api/client";
import { notifyError } from "@/components/states";
import { Hint } from "../shared/Card";
import { NumberField } from "../shared/fields";
import { FormDialog } from "../shared/forms";
import { TextLink } from "../shared/links";
import { refresh } from "../shared/queries";
import { FileActions } from "./FileActions";
import { Section } from "./Section";

type Slide = Schemas["SlideDetail"];

const BUTTON = { variant: "default", size: "xs" };

export function QualityCheck({ slide }: { slide: Slide }) {
  const { findings, problem, override } = slide;
  const [givingScale, scaleDialog] = useDisclosure();
  const change = api.useMutation("patch", "/api/v1/slides/{slide_id}", {
    onSuccess: refresh,
    onError: notifyError,
  });
  const overrule = (override: Schemas["Override"] | null) => ({
    ...BUTTON,
    disabled: change.isPending,
    onClick: () => change.mutate({ params: { path: { slide_id: slide.id } }, body: { override } }),
  });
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
          <Button {...overrule("use")}>Use it anyway</Button>
        )}
        {!problem && <Button {...overrule("exclude")}>Exclude it</Button>}
        {override && (
          <Button {...overrule(null)}>
            {override === "use" ? "Follow the check" : "Include it again"}
          </Button>
        )}
        {isWholeSlide && (
          <Button {...BUTTON} onClick={scaleDialog.open}>
            {slide.mpp === null ? "Give the scale" : "Correct the scale"}
          </Button>
        )}
      </Group>
      <FileActions slide={slide} />
      {givingScale && <GiveScale slide={slide} onClose={scaleDialog.close} />}
    </Section>
  );
}

function GiveScale({ slide, onClose }: { slide: Slide; onClose: () => void }) {
  const [mpp, setMpp] = useState(slide.mpp);
  const change = api.useMutation("patch", "/api/v1/slides/{slide_id}", {
    onSuccess: () => refresh().then(onClose),
  });
  return (
    <FormDialog
      title="The slide's scale"
      action="Save"
      request={change}
      onSubmit={() => change.mutate({ params: { path: { slide_id: slide.id } }, body: { mpp } })}
      onClose={onClose}
    >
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
