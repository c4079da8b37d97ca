/** Queueing slides for a blind re-read: those that a table lists, or any that are named. */

import { Button, Textarea } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { IconPlaylistAdd } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { client, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { ReaderChoice } from "../readers/ReaderChoice";
import { Hint } from "../shared/Card";
import { type Address, useGet } from "../shared/download";
import { NumberField } from "../shared/fields";
import { FormDialog, notifyDone } from "../shared/forms";
import { ALL, refresh, useProjectParams } from "../shared/queries";

interface ReReadDialogProps {
  title: string;
  /** Ids or file names. */
  slides: () => string[] | Promise<string[]>;
  onClose: () => void;
  children?: ReactNode;
}

export function ReReadDialog({ title, slides, onClose, children }: ReReadDialogProps) {
  const params = useProjectParams();
  const [readings, setReadings] = useState(1);
  const [reader, setReader] = useState<string | null>(null);
  const queue = useMutation({
    async mutationFn() {
      const body = { slides: await slides(), readings, reader };
      const { data } = await client.POST("/api/v1/projects/{name}/queue", { params, body });
      return data as Schemas["Queued"];
    },
    onSuccess({ queued, already_queued: already, already_read: read }) {
      const parts = [
        `Queued ${counted(queued, "slide")}`,
        already > 0 && `${already.toLocaleString()} already in the queue`,
        already > 0 && reader && `these are now kept for ${reader}`,
        read > 0 && `${read.toLocaleString()} left out, which ${reader} has had`,
      ];
      notifyDone(`${parts.filter(Boolean).join("; ")}.`);
      refresh();
      onClose();
    },
  });
  return (
    <FormDialog
      title={title}
      action="Queue"
      request={queue}
      onSubmit={queue.mutate}
      onClose={onClose}
    >
      <Hint>
        Each goes to people who have not read it, who see no earlier answer. Rounds leave it out of
        training while it waits. Choosing test slides by the model's answer would flatter its score.
      </Hint>
      {children}
      <NumberField
        label="New readings of each"
        min={1}
        max={10}
        value={readings}
        onChange={setReadings}
      />
      <ReaderChoice value={reader} onChange={setReader} />
    </FormDialog>
  );
}

export function ReReadNamed() {
  const [open, dialog] = useDisclosure();
  const [text, setText] = useState("");
  return (
    <>
      <Button leftSection={<IconPlaylistAdd size={16} />} onClick={dialog.open}>
        Queue a re-read
      </Button>
      {open && (
        <ReReadDialog
          title="Queue slides for a blind re-read"
          slides={() => text.split("\n").filter((line) => line.trim())}
          onClose={dialog.close}
        >
          <Textarea
            label="Slides"
            description="One file name or slide id a line, as a column pasted from an export."
            rows={6}
            required
            withAsterisk={false}
            data-autofocus
            value={text}
            onChange={(event) => setText(event.currentTarget.value)}
          />
        </ReReadDialog>
      )}
    </>
  );
}

export function ReReadListed({ address, total }: { address: Address; total: number }) {
  const [open, dialog] = useDisclosure();
  const get = useGet();

  async function usableSlides() {
    if (total > ALL.limit) {
      throw new Error(`Narrow the list to ${counted(ALL.limit, "slide")} or fewer.`);
    }
    const query = { ...address.query, ...ALL };
    const { data } = await get<Schemas["Page_SlideRow_"]>({ ...address, query });
    const usable = data.items.filter(({ state }) => state === "ready");
    if (usable.length === 0) throw new Error("None of these slides is ready to be read.");
    return usable.map(({ id }) => id);
  }

  return (
    <>
      <Button
        variant="default"
        size="xs"
        leftSection={<IconPlaylistAdd size={16} />}
        disabled={total === 0}
        onClick={dialog.open}
      >
        Re-read these
      </Button>
      {open && (
        <ReReadDialog
          title={`Queue ${counted(total, "slide")} for a blind re-read`}
          slides={usableSlides}
          onClose={dialog.close}
        />
      )}
    </>
  );
}
