/** Queueing slides for a blind re-read: those that a table lists, or any that are named. */

import { Textarea } from "@mantine/core";
import { IconPlaylistAdd } from "@tabler/icons-react";
import { type ReactNode, useState } from "react";
import { client, type Schemas } from "@/api/client";
import { counted } from "@/components/format";
import { ReaderChoice } from "../readers/ReaderChoice";
import { DialogButton, FormDialog, SMALL } from "../shared/actions";
import { Hint } from "../shared/Card";
import { type Address, useGet } from "../shared/download";
import { NumberField } from "../shared/fields";
import { notifyDone } from "../shared/forms";
import { ALL, useProjectParams } from "../shared/queries";

interface ReReadDialogProps {
  title: string;
  /** Ids or file names. */
  slides: () => string[] | Promise<string[]>;
  children?: ReactNode;
}

export function ReReadDialog({ title, slides, children }: ReReadDialogProps) {
  const params = useProjectParams();
  const [readings, setReadings] = useState(1);
  const [reader, setReader] = useState<string | null>(null);

  async function send() {
    const body = { slides: await slides(), readings, reader };
    return client.POST("/api/v1/projects/{name}/queue", { params, body });
  }

  function report({ queued, already_queued: already, already_read: read }: Schemas["Queued"]) {
    const parts = [
      `Queued ${counted(queued, "slide")}`,
      already > 0 && `${already.toLocaleString()} already in the queue`,
      already > 0 && reader && `these are now kept for ${reader}`,
      read > 0 && `${read.toLocaleString()} left out, which ${reader} has had`,
    ];
    notifyDone(`${parts.filter(Boolean).join("; ")}.`);
  }

  return (
    <FormDialog title={title} action="Queue" send={send} onDone={report}>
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
  const [text, setText] = useState("");
  const dialog = (
    <ReReadDialog
      title="Queue slides for a blind re-read"
      slides={() => text.split("\n").filter((line) => line.trim())}
    >
      <Textarea
        label="Slides"
        description="One file name or slide id a line, as a column pasted from an export."
        rows={6}
        required
        withAsterisk={false}
        value={text}
        onChange={(event) => setText(event.currentTarget.value)}
      />
    </ReReadDialog>
  );
  return (
    <DialogButton leftSection={<IconPlaylistAdd size={16} />} dialog={dialog}>
      Queue a re-read
    </DialogButton>
  );
}

export function ReReadListed({ address, total }: { address: Address; total: number }) {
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

  const title = `Queue ${counted(total, "slide")} for a blind re-read`;
  return (
    <DialogButton
      {...SMALL}
      leftSection={<IconPlaylistAdd size={16} />}
      disabled={total === 0}
      dialog={<ReReadDialog title={title} slides={usableSlides} />}
    >
      Re-read these
    </DialogButton>
  );
}
