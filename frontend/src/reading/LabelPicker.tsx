import { Group, SimpleGrid, Stack } from "@mantine/core";
import { ClassDot, className, shortClassName } from "@/components/labels";
import type { KeyBinding } from "@/keys/useKeys";
import type { Scheme } from "@/shell/context";
import { useProject } from "@/shell/context";
import { type Choice, choicesOf, choiceTyped, leadsTo, signsAfter, typeKey } from "./choices";
import { ChoiceButton } from "./Workstation";

/** The keys that type a label, for the form that holds `typed`. */
export function labelKeys(scheme: Scheme, typed: string, onType: (typed: string) => void) {
  const choices = choicesOf(scheme);
  const isup = scheme.kind === "isup";
  const codes = choices.map(({ code }) => code).sort();
  const digits: KeyBinding = {
    keys: [..."0123456789", ...signsAfter(choices, typed)],
    shown: isup ? ["3", "4", "5"] : [`${codes[0]}–${codes.at(-1)}`],
    does: isup ? "Gleason patterns, primary then secondary" : "A label, by its number",
    run: (key) => onType(typeKey(choices, typed, key)),
  };
  const benign: KeyBinding = {
    keys: ["b"],
    shown: ["b", "0"],
    does: "Benign",
    run: () => onType("0"),
  };
  const clear: KeyBinding = { keys: ["Backspace"], does: "Clear", run: () => onType("") };
  return isup ? [digits, benign, clear] : [digits, clear];
}

interface LabelPickerProps {
  typed: string;
  onType: (typed: string) => void;
}

export function LabelPicker({ typed, onType }: LabelPickerProps) {
  const { scheme } = useProject();
  const choices = choicesOf(scheme);
  const state = (choice: Choice) => ({
    chosen: choice === choiceTyped(choices, typed),
    near: leadsTo(choice, typed),
    onClick: () => onType(choice.code),
  });
  return (
    <Stack gap={4} role="group" aria-label="Label">
      {choices
        .filter((choice) => !choice.gleason)
        .map((choice) => (
          <ChoiceButton
            key={choice.code}
            {...state(choice)}
            keyName={scheme.kind === "isup" ? "b" : choice.code}
          >
            <Group component="span" gap={8} wrap="nowrap">
              {scheme.kind !== "isup" && <ClassDot label={choice.label} />}
              {className(scheme, choice.label)}
            </Group>
          </ChoiceButton>
        ))}
      {scheme.kind === "isup" && (
        <SimpleGrid cols={3} spacing={4}>
          {choices
            .filter((choice) => choice.gleason)
            .map((choice) => (
              <ChoiceButton key={choice.code} {...state(choice)}>
                {choice.gleason} <small>{shortClassName(scheme, choice.label)}</small>
              </ChoiceButton>
            ))}
        </SimpleGrid>
      )}
    </Stack>
  );
}
