import { Button, Divider, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Schemas } from "@/api/client";
import { useProject } from "@/shell/context";
import { projectPath } from "@/shell/roles";
import { DownloadButton, ExportMenu } from "../shared/download";
import { ButtonLink } from "../shared/links";

interface NextStepProps {
  step: Schemas["NextStep"];
  hasGoal: boolean;
  onSetGoal: () => void;
}

export function NextStep({ step, hasGoal, onSetGoal }: NextStepProps) {
  const { name } = useProject();
  const workstation = (screen: string, words: string) => (
    <Button component={Link} to={projectPath(name, screen)}>
      {words}
    </Button>
  );
  // Workers and encoding have their own notices, at the top of the page.
  const actions: Partial<Record<typeof step.code, ReactNode>> = {
    import: <ButtonLink to="import">Import slides</ButtonLink>,
    goal: <Button onClick={onSetGoal}>{hasGoal ? "Change the goal" : "Set a goal"}</Button>,
    invite: <ButtonLink to="people">Invite a reader</ButtonLink>,
    rounds: <ButtonLink to="rounds">Open the rounds</ButtonLink>,
    read: workstation("grade", "Start grading"),
    review: workstation("review", "Start reviewing"),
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
