/** A case's other stains and levels, opened beside the slide that is being graded. */

import { Button, CloseButton, Group, Text } from "@mantine/core";
import { useState } from "react";
import { api, type Schemas } from "@/api/client";
import { KeyCap } from "@/keys/KeyHelp";
import { useKeys } from "@/keys/useKeys";
import { ScaleBar, ZoomButtons } from "@/viewer/Toolbar";
import { Viewer } from "@/viewer/Viewer";
import viewerClasses from "@/viewer/Viewer.module.css";
import classes from "./Companions.module.css";

const KEY = "y";

type Companion = Schemas["Companion"] & { name: string };

export function useCompanionsOf(slide_id: string): Companion[] {
  const path = { slide_id };
  const { data = [] } = api.useQuery("get", "/api/v1/slides/{slide_id}/companions", {
    params: { path },
  });
  return data.map((companion) => {
    const alike = data.filter(({ stain }) => stain === companion.stain);
    const number = alike.length > 1 ? ` (${alike.indexOf(companion) + 1})` : "";
    return { ...companion, name: (companion.stain ?? "Another slide") + number };
  });
}

/** One stays open for the next slide only if it is that slide's companion too. */
export function useCompanions(slideId: string, upcomingSlideId: string) {
  const all = useCompanionsOf(slideId);
  useCompanionsOf(upcomingSlideId); // So that the panel does not shift as that slide appears.
  const [openId, choose] = useState<string>();
  return { all, open: all.find(({ id }) => id === openId), choose };
}

type Companions = ReturnType<typeof useCompanions>;

export function CompanionButtons({ all, open, choose }: Companions) {
  const next = { keys: [KEY], does: "The next companion, or none", run: chooseNext };
  useKeys("Slide", all.length > 0 ? [next] : []);

  function chooseNext() {
    choose(all[open ? all.indexOf(open) + 1 : 0]?.id);
  }

  if (all.length === 0) return null;
  return (
    <Group role="group" aria-label="Companions" className={classes.buttons} gap={6}>
      <Text size="xs" c="dimmed">
        Also in this case
      </Text>
      {all.map(({ id, name }) => (
        <Button
          key={id}
          size="compact-xs"
          maw="100%"
          variant={id === open?.id ? "filled" : "default"}
          aria-pressed={id === open?.id}
          onClick={() => choose(id === open?.id ? undefined : id)}
        >
          {name}
        </Button>
      ))}
      <KeyCap name={KEY} />
    </Group>
  );
}

/** The keys and the marks stay with the slide that is being graded. */
export function CompanionViewer({ open, choose }: Companions) {
  if (!open) return null;
  return (
    <div className={classes.beside}>
      <Viewer
        slideId={open.id}
        label="Companion"
        controls={(microscope) => (
          <>
            <div className={viewerClasses.toolbar}>
              <ZoomButtons microscope={microscope} />
            </div>
            <ScaleBar microscope={microscope} />
          </>
        )}
      />
      <div className={classes.caption}>
        <Text size="xs" truncate>
          <b>{open.name}</b> · not graded
        </Text>
        <CloseButton size="sm" aria-label="Close the companion" onClick={() => choose(undefined)} />
      </div>
    </div>
  );
}
