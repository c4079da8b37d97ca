import { Alert, NativeSelect, TextInput } from "@mantine/core";
import { IconKey } from "@tabler/icons-react";
import { useState } from "react";
import { api, type Schemas } from "@/api/client";
import { Loaded } from "@/components/states";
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

interface EncoderPickerProps {
  value: string | undefined;
  /** `preset` is given when one was picked from the list. */
  onChange: (encoder: string, preset?: Schemas["Preset"]) => void;
}

export function EncoderPicker({ value = "", onChange }: EncoderPickerProps) {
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
            data={[...all.map(({ name }) => name), { value: "", label: "Another timm model…" }]}
            value={preset?.name ?? ""}
            onChange={({ currentTarget: { value: name } }) => {
              setTyping(false);
              onChange(name, named(name));
            }}
          />
          {preset ? (
            <AboutPreset {...preset} />
          ) : (
            <TextInput
              label="Model name"
              description="A timm name, a Hugging Face id, or a folder on the server. Check its licence yourself."
              placeholder="convnext_tiny.fb_in22k"
              required
              withAsterisk={false}
              value={value}
              onChange={(event) => {
                setTyping(true);
                onChange(event.currentTarget.value);
              }}
            />
          )}
        </>
      )}
    </Loaded>
  );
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
