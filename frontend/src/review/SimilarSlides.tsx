import { Box, Image, Modal, SimpleGrid, UnstyledButton } from "@mantine/core";
import { useState } from "react";
import type { Schemas } from "@/api/client";
import { Label } from "@/components/labels";
import { InDialog } from "@/keys/useKeys";
import { thumbnail } from "@/viewer/thumbnail";
import { Viewer } from "@/viewer/Viewer";

export function SimilarSlides({ slides }: { slides: Schemas["SimilarSlide"][] }) {
  const [open, setOpen] = useState<Schemas["SimilarSlide"]>();
  return (
    <>
      <SimpleGrid cols={3} spacing={6}>
        {slides.map((slide) => (
          <UnstyledButton key={slide.slide_id} fz="xs" onClick={() => setOpen(slide)}>
            <Image
              {...thumbnail(slide.slide_id)}
              alt="Similar slide:"
              h={64}
              fit="contain"
              bg="gray.1"
              radius="sm"
              mb={2}
            />
            <Label label={slide.label} />
          </UnstyledButton>
        ))}
      </SimpleGrid>
      {open && (
        <Modal
          opened
          onClose={() => setOpen(undefined)}
          size="min(1100px, 94vw)"
          title={
            <>
              A similar slide, labelled&ensp;
              <Label label={open.label} />
            </>
          }
        >
          <Box h="72dvh">
            <InDialog value>
              <Viewer slideId={open.slide_id} />
            </InDialog>
          </Box>
        </Modal>
      )}
    </>
  );
}
