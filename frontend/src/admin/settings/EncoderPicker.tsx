import { Alert, NativeSelect, TextInput } from "@mantine/core";
import { IconKey } from "@tabler/icons-react";
import { useState } from "react";
import { api, type Schemas } from "@/api/client";
import { Loaded } from "@/components/states";
import { NumberField } from "../shared/fields";
import { Facts } from "../shared/figures";

/** The default is the first. */
export function usePresets() {
  return api.useQuery(
    "get",
    "/api/v1/encoders",
    {},
    { select: (page) => page.items as Schemas["Preset"][] },
  );
}

export type Spec = Schemas["EncodingSpec"];

interface EncoderPickerProps {
  spec: Spec;
  onChange: (changes: Spec) => void;
}

export function EncoderPicker({ spec, onChange }: EncoderPickerProps) {
  const value = spec.encoder ?? "";
  const presets = usePresets();
  // A name that is being typed can pass through a preset's name on its way.
  const [typing, setTyping] = useState(false);
  const named = (name: string) => presets.data?.find((preset) => preset.name === name);
  const preset = typing ? undefined : named(value);
  return (
    <Loaded query={presets}>
      {(all) => (
        <>
          <NativeSelect
            label="Model"
            data={[...all.map(({ name }) => name), { value: "", label: "Another model…" }]}
            value={preset?.name ?? ""}
            onChange={({ currentTarget: { value: name } }) => {
              setTyping(false);
              const { patch_mpp, patch_size_px } = named(name) ?? {};
              onChange({ encoder: name, patch_mpp, patch_size_px });
            }}
          />
          {preset ? (
            <AboutPreset {...preset} />
          ) : (
            <TextInput
              label="Model name"
              description="A timm name, a Hugging Face id, or a folder on the server, in timm's or transformers' format. Check its licence yourself."
              placeholder="convnext_tiny.fb_in22k"
              required
              value={value}
              onChange={(event) => {
                setTyping(true);
                onChange({ encoder: event.currentTarget.value });
              }}
            />
          )}
          <NumberField
            label="Scale"
            description={
              preset
                ? "The scale at which the model sees the tissue, not your scanner's. Leave it as it is if in doubt."
                : "A Hugging Face id or a folder needs it, unless it is a listed model. Most pathology encoders are trained at 0.5."
            }
            unit="µm/px"
            optional
            step="any"
            min={0.1}
            max={32}
            value={spec.patch_mpp ?? preset?.patch_mpp}
            onChange={(patch_mpp) => onChange({ patch_mpp })}
          />
        </>
      )}
    </Loaded>
  );
}

/** An empty scale or side is left for the server to decide. */
export function stated({ patch_mpp, patch_size_px, ...rest }: Spec): Spec {
  const given = (value?: number) => (Number.isFinite(value) ? value : undefined);
  return { ...rest, patch_mpp: given(patch_mpp), patch_size_px: given(patch_size_px) };
}

function AboutPreset({ description, licence, gated }: Schemas["Preset"]) {
  return (
    <>
      <Facts facts={{ About: description, Licence: licence }} />
      {gated && (
        <Alert color="yellow" p="xs" role="note" icon={<IconKey size={18} />}>
          Its makers have to grant access on Hugging Face, and whoever runs the server has to give
          its workers that account's token.
        </Alert>
      )}
    </>
  );
}
