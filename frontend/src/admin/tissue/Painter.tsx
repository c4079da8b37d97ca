import { Alert, Button, Group, SegmentedControl, Slider, Stack, Text } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { useState } from "react";
import { useBlocker } from "react-router";
import { api, type Schemas } from "@/api/client";
import { messageOf, statusOf } from "@/api/errors";
import { Loaded } from "@/components/states";
import { useKeys } from "@/keys/useKeys";
import { Viewer } from "@/viewer/Viewer";
import { Dialog, SMALL } from "../shared/actions";
import { notifyDone } from "../shared/forms";
import { refresh } from "../shared/queries";
import { Brushes, type Tool } from "./Brushes";
import { Legend } from "./legend";
import type { Stroke } from "./strokes";
import classes from "./tissue.module.css";

const PATH = "/api/v1/slides/{slide_id}/correction";
const TOOLS = [
  { value: "move", label: "Move" },
  { value: "add", label: "Add tissue" },
  { value: "remove", label: "Leave out" },
];

interface PainterProps {
  slideId: string;
  picture: string;
}

type Saved = Schemas["CorrectionView"];

interface Draft {
  /** Of the saved correction that it began from. */
  version: string;
  strokes: Stroke[];
  /** What the last Clear took away, which Undo brings back. */
  cleared: Stroke[];
}

export function Painter(props: PainterProps) {
  const saved = api.useQuery("get", PATH, { params: { path: { slide_id: props.slideId } } });
  return (
    <Loaded query={saved}>
      {(correction) => <Easel {...props} saved={correction as Saved} />}
    </Loaded>
  );
}

function Easel({ slideId, picture, saved }: PainterProps & { saved: Saved }) {
  const [tool, setTool] = useState<Tool>("move");
  const [brushPx, setBrushPx] = useState(32);
  const [draft, setDraft] = useState<Draft | null>(null);
  const save = api.useMutation("put", PATH, {
    async onSuccess() {
      await refresh();
      setDraft(null);
      notifyDone("Saved. The slide is being encoded again.");
    },
  });
  const present = draft ?? { ...saved, cleared: [] };
  const { strokes, version, cleared } = present;
  const busy = save.isPending;
  const unsaved = JSON.stringify(strokes) !== JSON.stringify(saved.strokes);
  const change = (changes: Partial<Draft>) => setDraft({ ...present, ...changes });

  function undo() {
    if (strokes.length > 0) change({ strokes: strokes.slice(0, -1) });
    else change({ strokes: cleared, cleared: [] });
  }

  function discard() {
    setDraft(null);
    save.reset();
    refresh();
  }

  const canUndo = !busy && strokes.length + cleared.length > 0;
  useKeys("Slide", [{ keys: ["Ctrl+z"], does: "Undo", run: () => canUndo && undo() }]);

  return (
    <div className={classes.painter}>
      <Stack className={classes.bar} gap={6}>
        <Group gap="xs" role="toolbar" aria-label="Correct the tissue">
          <SegmentedControl
            aria-label="Brush"
            size="xs"
            value={tool}
            onChange={(chosen) => setTool(chosen as Tool)}
            data={TOOLS}
          />
          <Text size="xs" c="dimmed">
            Size
          </Text>
          <Slider
            thumbLabel="Brush size"
            w={90}
            size="sm"
            min={6}
            max={120}
            label={null}
            value={brushPx}
            onChange={setBrushPx}
          />
          <Group gap="xs" ml="auto">
            <Button {...SMALL} disabled={!canUndo} onClick={undo}>
              Undo
            </Button>
            <Button
              {...SMALL}
              disabled={busy || strokes.length === 0}
              onClick={() => change({ strokes: [], cleared: strokes })}
            >
              Clear
            </Button>
            <Button
              size="xs"
              disabled={!unsaved}
              loading={busy}
              onClick={() =>
                save.mutate({
                  params: { path: { slide_id: slideId } },
                  body: { strokes, version },
                })
              }
            >
              Save
            </Button>
          </Group>
        </Group>
        {save.error ? (
          <Alert color="red" p="xs">
            {messageOf(save.error)}{" "}
            {statusOf(save.error) === 409 && (
              <Button {...SMALL} size="compact-xs" onClick={discard}>
                Load it again
              </Button>
            )}
          </Alert>
        ) : (
          <Legend />
        )}
      </Stack>
      <div className={classes.canvas}>
        <Viewer
          slideId={slideId}
          controls={(microscope) => (
            <Brushes
              microscope={microscope}
              picture={picture}
              strokes={strokes}
              tool={busy ? "move" : tool}
              brushPx={brushPx}
              onPaint={(stroke) => change({ strokes: [...strokes, stroke] })}
            />
          )}
        />
      </div>
      {unsaved && <AskBeforeLeaving />}
    </div>
  );
}

function AskBeforeLeaving() {
  const blocker = useBlocker(true);
  useWindowEvent("beforeunload", (event) => event.preventDefault());
  return (
    blocker.state === "blocked" && (
      <Dialog
        title="Leave without saving?"
        action="Leave"
        drastic
        onSubmit={blocker.proceed}
        onClose={blocker.reset}
      >
        <Text size="sm">What you have painted since the last save will be lost.</Text>
      </Dialog>
    )
  );
}
