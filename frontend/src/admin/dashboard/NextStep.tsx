import { Button, Divider, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { api } from "@/api/client";
import { projectPath } from "@/shell/roles";
import { DownloadButton, ExportMenu } from "../shared/download";
import { ButtonLink } from "../shared/links";
import { useProjectParams } from "../shared/queries";

interface NextStepProps {
  step: Schemas["NextStep"];
  hasGoal: boolean;
  onSetGoal: () => void;
}

export function NextStep({ step, hasGoal, onSetGoal }: NextStepProps) {
  // Workers and encoding have their own notices, at the top of the page.
  const actions: Partial<Record<typeof step.code, ReactNode>> = {
    import: <ButtonLink to="import">Import slides</ButtonLink>,
    goal: <Button onClick={onSetGoal}>{hasGoal ? "Change the goal" : "Set a goal"}</Button>,
    invite: <ButtonLink to="people">Invite a reader</ButtonLink>,
    rounds: <ButtonLink to="rounds">Open the rounds</ButtonLink>,
    read: (
      <Start queue="queue" screen="grade">
        Start grading
      </Start>
    ),
    review: (
      <Start queue="review" screen="review">
        Start reviewing
      </Start>
    ),
    download: (
      <>
        <DownloadButton address={{ path: "/api/v1/projects/{name}/report" }}>Report</DownloadButton>
        <ExportMenu address={{ path: "/api/v1/projects/{name}/slides" }} variant="filled" />
      </>
    ),
  };
  return (
    <>
      <Divider />
      <Group justify="space-between" wrap="nowrap" role="group" aria-label="Next step">
        <Text>
          <b>Next.</b> {step.text}
        </Text>
        <Group gap="xs" flex="none">
          {actions[step.code]}
        </Group>
      </Group>
    </>
  );
}

interface StartProps {
  queue: "queue" | "review";
  screen: string;
  children: string;
}

/** Absent if no waiting slide could go to this admin, who never gets a goal's sample. */
function Start({ queue, screen, children }: StartProps) {
  const params = useProjectParams();
  const status = api.useQuery("get", `/api/v1/projects/{name}/${queue}/status`, { params }).data;
  return (
    !!status?.available && (
      <Button component={Link} to={projectPath(params.path.name, screen)}>
        {children}
      </Button>
    )
  );
}
