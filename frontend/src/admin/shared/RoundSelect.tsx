import { NativeSelect, type NativeSelectProps } from "@mantine/core";
import { useTrainedRounds } from "./queries";
import { useAddressState } from "./useAddressState";

interface RoundSelectProps extends Omit<NativeSelectProps, "onChange"> {
  value: number;
  onChange: (number: number) => void;
}

/** A choice among the rounds that trained a model. */
export function RoundSelect({ onChange, ...props }: RoundSelectProps) {
  const rounds = useTrainedRounds() ?? [];
  return (
    <NativeSelect
      data={rounds.map(({ number, withdrawal }) => ({
        value: String(number),
        label: `Round ${number}${withdrawal ? " (model withdrawn)" : ""}`,
      }))}
      onChange={(event) => onChange(Number(event.currentTarget.value))}
      {...props}
    />
  );
}

/** The round that a screen shows, at first the latest, and a select that changes it. */
export function useRoundChoice() {
  const [state, change] = useAddressState();
  const trained = useTrainedRounds();
  const round = trained?.find(({ number }) => String(number) === state.round) ?? trained?.at(-1);
  const select = round && (
    <RoundSelect
      aria-label="Round"
      size="xs"
      value={round.number}
      onChange={(number) => change({ round: String(number) })}
    />
  );
  return [round, select] as const;
}
