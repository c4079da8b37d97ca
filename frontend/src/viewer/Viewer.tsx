import { Center, Loader, Paper } from "@mantine/core";
import { type ReactNode, useEffect, useEffectEvent, useRef, useState } from "react";
import { api, queryClient } from "@/api/client";
import { isPassing } from "@/api/errors";
import { Failed } from "@/components/states";
import { useStore } from "@/store";
import { Controls } from "./Controls";
import { Microscope } from "./Microscope";
import type { Marks } from "./marks";
import { FailedTiles } from "./Overlay";
import { thumbnail } from "./thumbnail";
import classes from "./Viewer.module.css";

const RETRY_MS = 3000;

interface ViewerProps extends Marks {
  slideId: string;
  /** For screen readers, where a page has two. */
  label?: string;
  /** Loads and draws the slide, but shows no controls and takes no keys. */
  standby?: boolean;
  /** Told when the slide can be seen, and when it is gone again. */
  onDrawn?: (drawn: boolean) => void;
  /** Lies over the slide in place of a reader's controls. */
  controls?: (microscope: Microscope) => ReactNode;
}

/** A deep-zoom view of one slide that fills its parent, which must have a height. */
export function Viewer(props: ViewerProps) {
  return <SlideViewer key={props.slideId} {...props} />;
}

function SlideViewer({
  slideId,
  label = "Slide",
  standby,
  onDrawn,
  controls,
  ...marks
}: ViewerProps) {
  const element = useRef<HTMLDivElement>(null);
  const [microscope, setMicroscope] = useState<Microscope>();
  const [drawn, setDrawn] = useState(false);
  const [sharp, setSharp] = useState(false);
  const pyramid = usePyramid(slideId);
  const announceDrawn = useEffectEvent((now: boolean) => {
    setDrawn(now);
    onDrawn?.(now);
  });

  useEffect(() => {
    if (!element.current || !pyramid.data) return;
    const created = new Microscope(element.current, slideId, pyramid.data, () =>
      announceDrawn(true),
    );
    created.tiles.sharp.subscribe(() => setSharp(created.tiles.sharp.get()));
    setMicroscope(created);
    return () => {
      created.destroy();
      announceDrawn(false);
    };
  }, [slideId, pyramid.data]);

  useEffect(() => microscope?.tiles.setStandby(Boolean(standby)), [microscope, standby]);

  return (
    <section
      className={classes.viewer}
      aria-label={label}
      data-slide={slideId}
      data-drawn={drawn}
      data-sharp={sharp}
    >
      <div ref={element} className={classes.layer} />
      {sharp && standby && <img hidden {...thumbnail(slideId)} alt="" />}
      {microscope && !standby && (
        <>
          <FailedTiles microscope={microscope} />
          {controls?.(microscope) ?? (
            <Controls microscope={microscope} slideId={slideId} {...marks} />
          )}
          <TileWarning microscope={microscope} />
        </>
      )}
      {!pyramid.data && pyramid.error ? (
        <Center className={classes.layer}>
          <Paper>
            <Failed error={pyramid.error} retry={pyramid.refetch} />
          </Paper>
        </Center>
      ) : (
        !drawn && (
          <Center className={classes.overlay} role="status" aria-label="Loading the slide">
            <Loader color="gray.4" size="sm" />
          </Center>
        )
      )}
    </section>
  );
}

function usePyramid(slideId: string) {
  return api.useQuery(
    "get",
    "/api/v1/slides/{slide_id}/pyramid",
    { params: { path: { slide_id: slideId } } },
    {
      // The server logs each call as a view.
      staleTime: Number.POSITIVE_INFINITY,
      refetchInterval: ({ state }) => (state.error && isPassing(state.error) ? RETRY_MS : false),
    },
  );
}

function TileWarning({ microscope }: { microscope: Microscope }) {
  const failing = useStore(microscope.tiles.failed).length > 0;
  useEffect(() => {
    // This call finds out whether the sign-in has expired.
    if (failing) void queryClient.invalidateQueries(api.queryOptions("get", "/api/v1/me"));
  }, [failing]);
  if (!failing) return null;
  return (
    <div className={classes.notice} role="alert">
      The hatched part of the slide has not loaded. Trying again…
    </div>
  );
}
