import { NativeSelect } from "@mantine/core";
import { isFinished, type Round } from "./queries";
import { useAddressState } from "./useAddressState";

/** One of the rounds that trained a model, at first the latest, and a select that changes it. */
export function useRoundChoice(rounds: Round[]) {
  const [state, change] = useAddressState();
  const trained = rounds.filter(isFinished).filter((round) => round.has_model);
  const round = trained.find(({ number }) => String(number) === state.round) ?? trained.at(-1);
  const select = round && (
    <NativeSelect
      aria-label="Round"
      size="xs"
      value={round.number}
      data={trained.map(({ number }) => ({ value: String(number), label: `Round ${number}` }))}
      onChange={(event) => change({ round: event.currentTarget.value })}
    />
  );
  return [round, select] as const;
}
