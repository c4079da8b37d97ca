import { Checkbox, SimpleGrid, Text } from "@mantine/core";
import { useDisclosure, useSetState } from "@mantine/hooks";
import { client } from "@/api/client";
import { counted } from "@/components/format";
import { FormDialog } from "../shared/actions";
import { Card, Hint } from "../shared/Card";
import { Folded, NumberField, PercentField } from "../shared/fields";
import { Form, notifyDone } from "../shared/forms";
import { slideCount, useOverview, useProjectParams } from "../shared/queries";
import { CoverageLine } from "../tissue/Coverage";
import { EncoderPicker, type Spec, stated } from "./EncoderPicker";

/** `saved` is null where the project uses the lab's own features. */
export function EncoderSettings({ saved }: { saved: Spec | null }) {
  const [spec, change] = useSetState<Spec>(saved ?? {});
  const [confirming, dialog] = useDisclosure();

  return (
    <Card
      title="Encoder"
      description="The network that turns slides into features. It matters most for accuracy."
    >
      <Form
        action="Change the encoder"
        disabled={JSON.stringify(spec) === JSON.stringify(saved ?? {})}
        onSubmit={dialog.open}
      >
        {!saved && (
          <Hint>This project uses the lab's own features. An encoder would replace them.</Hint>
        )}
        <EncoderPicker spec={spec} onChange={change} />
        <CoverageLine />
        {saved && (
          <Folded title="How whole slides are cut into patches">
            <Patches spec={spec} onChange={change} />
          </Folded>
        )}
      </Form>
      {confirming && <ConfirmEncoder spec={stated(spec)} onClose={dialog.close} />}
    </Card>
  );
}

function Patches({ spec, onChange }: { spec: Spec; onChange: (changes: Spec) => void }) {
  return (
    <>
      <SimpleGrid cols={{ base: 2, sm: 3 }}>
        <NumberField
          label="Side"
          unit="px"
          optional
          min={64}
          max={1024}
          value={spec.patch_size_px}
          onChange={(patch_size_px) => onChange({ patch_size_px })}
        />
        <NumberField
          label="Most patches a slide"
          placeholder="All tissue"
          optional
          min={1}
          value={spec.max_patches}
          onChange={(max_patches) => onChange({ max_patches })}
        />
        <PercentField
          label="Overlap"
          max={75}
          value={spec.overlap ?? 0}
          onChange={(overlap) => onChange({ overlap })}
        />
      </SimpleGrid>
      <Checkbox
        label="Leave out patches with pen ink"
        checked={spec.drop_ink}
        onChange={(event) => onChange({ drop_ink: event.currentTarget.checked })}
      />
    </>
  );
}

export function ConfirmEncoder({ spec, onClose }: { spec: Spec; onClose?: () => void }) {
  const params = useProjectParams();
  const overview = useOverview().data;
  return (
    <FormDialog
      title="Encode every slide again"
      action="Encode again"
      onClose={onClose}
      send={() => client.PUT("/api/v1/projects/{name}/encoding", { params, body: spec })}
      onDone={() => notifyDone("The encoder is changed.")}
    >
      <Text size="sm">
        The workers will encode {overview ? counted(slideCount(overview), "slide") : "the slides"}{" "}
        with <b>{spec.encoder}</b>. Every label stays and grading goes on, but no round can start
        until they have finished.
      </Text>
    </FormDialog>
  );
}
