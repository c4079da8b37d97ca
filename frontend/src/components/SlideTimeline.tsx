import { Group, Text, Timeline } from "@mantine/core";
import {
  IconAlertTriangle,
  IconFileImport,
  IconGavel,
  IconListNumbers,
  IconMicroscope,
  IconRobot,
} from "@tabler/icons-react";
import type { Schemas } from "@/api/client";
import { formatTime } from "./format";
import { AnswerLabel } from "./labels";

const ICONS = {
  imported: IconFileImport,
  queued: IconListNumbers,
  reading: IconMicroscope,
  "pseudo-label": IconRobot,
  pool: IconAlertTriangle,
  verdict: IconGavel,
};

/** All that has happened to a slide's label, oldest first. */
export function SlideTimeline({ events }: { events: Schemas["TimelineEvent"][] }) {
  return (
    <Timeline bulletSize={24} lineWidth={1}>
      {events.map(({ at, kind, text, by, question, label, gleason, comment }, index) => {
        const Picture = ICONS[kind];
        return (
          <Timeline.Item key={at + text + by} bullet={<Picture size={14} />} mt={index && "sm"}>
            <Group gap="0 0.5rem" fz="sm">
              {text}
              <AnswerLabel question={question} label={label} gleason={gleason} />
            </Group>
            {comment && <Comment text={comment} />}
            <Text size="xs" c="dimmed">
              {by ? `${by} · ${formatTime(at)}` : formatTime(at)}
            </Text>
          </Timeline.Item>
        );
      })}
    </Timeline>
  );
}

export function Comment({ text }: { text: string }) {
  return (
    <Text size="sm" fs="italic" style={{ whiteSpace: "pre-wrap", overflowWrap: "anywhere" }}>
      {text}
    </Text>
  );
}
