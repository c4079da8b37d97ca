import { Group, SegmentedControl, Stack, Title } from "@mantine/core";
import { IconPhotoOff } from "@tabler/icons-react";
import { useParams } from "react-router";
import { api, type Schemas } from "@/api/client";
import { formatPercent } from "@/components/format";
import { LossTrace } from "@/components/LossTrace";
import { Label, WithScheme } from "@/components/labels";
import { Probabilities } from "@/components/Probabilities";
import { SlideTimeline } from "@/components/SlideTimeline";
import { Empty, Loaded } from "@/components/states";
import { useProject } from "@/shell/context";
import { Viewer } from "@/viewer/Viewer";
import { ReReadDialog } from "../records/ReRead";
import { DialogButton, SMALL } from "../shared/actions";
import { Note } from "../shared/Card";
import { DownloadButton } from "../shared/download";
import { Facts } from "../shared/figures";
import { CellLink } from "../shared/links";
import { pollEvery, useRefreshWhenDone } from "../shared/queries";
import { useAddressState } from "../shared/useAddressState";
import { COMPLEXITIES, LABEL_SOURCES, SPLITS } from "../shared/words";
import { describeLeftOut, pictureAddress } from "../tissue/legend";
import { Painter } from "../tissue/Painter";
import { CaseSection } from "./CaseSection";
import { QualityCheck } from "./QualityCheck";
import { Section } from "./Section";
import classes from "./SlidePage.module.css";

type Slide = Schemas["SlideDetail"];

export function SlidePage() {
  const { slide_id = "" } = useParams();
  const slide = api.useQuery(
    "get",
    "/api/v1/slides/{slide_id}",
    { params: { path: { slide_id } } },
    { refetchInterval: ({ state }) => state.data?.stale === true && pollEvery(true) },
  );
  useRefreshWhenDone(slide.data?.stale);
  return (
    <Loaded query={slide}>
      {(loaded) => (
        <div className={classes.page}>
          <title>Slide · pathal</title>
          {/* openapi-fetch widens the points of a mark from pairs to lists. */}
          <Stage slide={loaded as Slide} />
          <Panel slide={loaded as Slide} />
        </div>
      )}
    </Loaded>
  );
}

function Stage({ slide }: { slide: Slide }) {
  const [{ view }, change] = useAddressState();
  const picture = view === "tissue" && slide.picture_version;
  if (slide.width === null) {
    return (
      <Empty title="There is no picture to show" icon={IconPhotoOff}>
        {whyNoPicture(slide)}
      </Empty>
    );
  }
  return (
    <div className={classes.stage}>
      {slide.has_picture && (
        <Group className={classes.views} gap="md">
          <SegmentedControl
            aria-label="View"
            size="xs"
            value={picture ? "tissue" : ""}
            onChange={(chosen) => change({ view: chosen })}
            data={[
              { value: "", label: "Slide" },
              { value: "tissue", label: "Tissue and patches" },
            ]}
          />
        </Group>
      )}
      <div className={classes.picture}>
        {picture ? (
          <Painter slideId={slide.id} picture={pictureAddress(slide.id, picture)} />
        ) : (
          <Viewer slideId={slide.id} model={slide.model} fixed={slide.marks} />
        )}
      </div>
    </div>
  );
}

function Panel({ slide }: { slide: Slide }) {
  const { model, training, patient } = slide;
  const answers = useProject().fields.map(({ key, title, choices }) => {
    const answer = slide.answers[key];
    return [
      title,
      answer && (
        <WithScheme key={key} of={choices}>
          <Label {...answer} otherwise={answer.state} />
        </WithScheme>
      ),
    ];
  });
  return (
    <Stack component="aside" aria-label="About this slide" className={classes.panel} gap="lg">
      <Stack gap="sm">
        <Title order={1} fz="md" style={{ overflowWrap: "anywhere" }}>
          {slide.file}
        </Title>
        <Facts
          facts={{
            "People's label": (
              <Label label={slide.label} gleason={slide.gleason} otherwise={slide.label_state} />
            ),
            ...Object.fromEntries(answers),
            Source: slide.source && LABEL_SOURCES[slide.source],
            Patient: patient && (
              <CellLink to={`slides?patient_id=${slide.patient_id}`}>{patient}</CellLink>
            ),
            Set: slide.split && SPLITS[slide.split],
            Site: slide.site,
            Scanner: slide.scanner,
            Complexity: slide.complexity && COMPLEXITIES[slide.complexity],
          }}
        />
        <Group gap="xs">
          <DialogButton
            {...SMALL}
            disabled={slide.state !== "ready"}
            dialog={
              <ReReadDialog
                title="Queue this slide for a blind re-read"
                slides={() => [slide.id]}
              />
            }
          >
            Queue a re-read
          </DialogButton>
          <DownloadButton
            address={{ path: "/api/v1/slides/{slide_id}/geojson" }}
            size="xs"
            disabled={!model && slide.marks.length === 0}
          >
            GeoJSON for QuPath
          </DownloadButton>
        </Group>
      </Stack>
      <QualityCheck slide={slide} />
      <CaseSection slide={slide} />
      {model && (
        <Section title={`Prediction in round ${model.round}`}>
          <Probabilities opinion={model} />
          {slide.unlike_training && (
            <Note>The slide is unlike those that the model was trained on. Trust it less.</Note>
          )}
        </Section>
      )}
      {training && (
        <Section title={`Loss in round ${training.round}`}>
          <LossTrace training={training} />
        </Section>
      )}
      <Section title="Timeline">
        <SlideTimeline events={slide.timeline} />
      </Section>
      <Section title="File">
        <Facts
          facts={{
            Path: slide.has_image && slide.path,
            Size:
              slide.width &&
              `${slide.width.toLocaleString()} × ${slide.height?.toLocaleString()} px`,
            Scale: slide.mpp && `${Number(slide.mpp.toPrecision(4))} µm a pixel`,
            Patches: slide.has_picture && describePatches(slide),
            "Left out": describeLeftOut(slide.left_out) || null,
          }}
        />
      </Section>
    </Stack>
  );
}

function describePatches({ patches, tissue_share: share }: Slide): string {
  return patches && share ? `${patches}, covering ${formatPercent(share)} of the tissue` : "None";
}

function whyNoPicture({ has_image, stale }: Slide): string {
  if (!has_image) return "It has only features. Import the folder that holds its image to link it.";
  return stale ? "A worker has not opened this file yet." : "This file could not be opened.";
}
