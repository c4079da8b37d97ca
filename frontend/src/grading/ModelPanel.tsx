import { Stack, Text } from "@mantine/core";
import { skipToken, useQuery } from "@tanstack/react-query";
import { useEffect, useEffectEvent } from "react";
import { client } from "@/api/client";
import { AnswerLabel, WithScheme } from "@/components/labels";
import { Probabilities } from "@/components/Probabilities";
import { Loaded } from "@/components/states";
import type { Assignment } from "@/outbox/Outbox";
import { PanelForm, Readout } from "@/reading/Workstation";
import { useOutbox, useQuestion } from "@/shell/context";

/** The server gives it only once it has the answer; null if it has none to give. */
export function useModelOpinion(answered: Assignment | undefined) {
  const outbox = useOutbox();
  return useQuery({
    queryKey: ["model-opinion", answered?.id],
    queryFn: answered
      ? async ({ signal }) => {
          await outbox.drained();
          const call = { params: { path: { assignment_id: answered.id } }, signal };
          return (await client.GET("/api/v1/assignments/{assignment_id}/model", call)).data ?? null;
        }
      : skipToken,
    gcTime: 0,
  });
}

interface ModelPanelProps {
  opinion: ReturnType<typeof useModelOpinion>;
  answer: string;
  saved: boolean;
  onNext: () => void;
}

export function ModelPanel({ opinion, answer, saved, onNext }: ModelPanelProps) {
  const question = useQuestion(opinion.data?.question);
  const skip = useEffectEvent(onNext);
  useEffect(() => {
    if (opinion.data === null) skip();
  }, [opinion.data]);
  return (
    <PanelForm action="Next slide" onSubmit={onNext}>
      <Readout main={answer} detail={saved ? "Your answer" : "Not saved"} complete={saved} />
      {saved && (
        <Loaded query={opinion}>
          {(model) =>
            model && (
              <Stack gap="xs">
                <Text size="sm">
                  The model says <AnswerLabel question={model.question} label={model.prediction} />
                </Text>
                <WithScheme of={question?.choices}>
                  <Probabilities opinion={model} />
                </WithScheme>
                <Text size="xs" c="dimmed">
                  From round {model.round}. If you change your answer now, it no longer counts as
                  blind.
                </Text>
              </Stack>
            )
          }
        </Loaded>
      )}
    </PanelForm>
  );
}
